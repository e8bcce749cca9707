//! Commands for the pool and the background processes.

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {}
    }
}
