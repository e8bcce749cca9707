use anyhow::Result;

use super::opening::Opening;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::forum::ops;
use crate::ui::Ui;

/// Show the board of all tasks in the browser
///
/// It stays current while it is open. Its buttons answer, steer, land and dispatch at once, with the
/// environment of this command.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx muster", "vx muster --no-open"]))]
pub struct Args {
    #[command(flatten)]
    opening: Opening,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        self.opening.show(ui, &call(ui, ops::open_muster)?)
    }
}
