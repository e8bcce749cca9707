//! Commands that set a project up and check on it.

mod check;
mod init;
mod patching;
mod preview;
mod upgrade;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Init(init::Args),
    Upgrade(upgrade::Args),
    Check(check::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Init(args) => args.run(ui),
            Self::Upgrade(args) => args.run(ui),
            Self::Check(args) => args.run(ui),
        }
    }
}
