//! Commands that bring work in and clear up.

pub(super) mod land;
mod outcome;
pub(super) mod pick;
pub(super) mod restore;
pub(super) mod ship;
pub(super) mod strike;
mod verify;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Verify(verify::Args),
    Pick(pick::Args),
    Land(land::Args),
    Ship(ship::Args),
    Strike(strike::Args),
    Restore(restore::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Verify(args) => args.run(ui),
            Self::Pick(args) => args.run(ui),
            Self::Land(args) => args.run(ui),
            Self::Ship(args) => args.run(ui),
            Self::Strike(args) => args.run(ui),
            Self::Restore(args) => args.run(ui),
        }
    }
}
