use anyhow::Result;

use super::opening::Opening;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::forum::ops;
use crate::ui::Ui;

/// Show a task's change in the browser, for comments line by line
///
/// For a scout, it shows the report, and for tries how they differ. The page says when there are new commits. From there, comments go
/// to the commander or straight to the soldier, and approving lands the commit that is shown.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx review fix-login"]))]
pub struct Args {
    /// The task, by its name, its id, or the start of its id; or the name of a group of tries
    task: String,

    #[command(flatten)]
    opening: Opening,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        self.opening.show(ui, &call(ui, |context| ops::open_change(context, &self.task))?)
    }
}
