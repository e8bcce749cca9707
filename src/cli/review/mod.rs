//! Commands that show the general something in the browser.

mod change;
mod forum;
mod muster;
mod opening;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Forum(forum::Args),
    Muster(muster::Args),
    Review(change::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Forum(args) => args.run(ui),
            Self::Muster(args) => args.run(ui),
            Self::Review(args) => args.run(ui),
        }
    }
}
