//! Commands that show tasks.

mod path;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Path(path::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Path(args) => args.run(ui),
        }
    }
}
