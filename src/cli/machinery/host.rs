use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
use crate::task::supervisor;
use crate::ui::Ui;

/// Internal: run a soldier in this pane, for its supervisor
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    socket: PathBuf,
}

impl Args {
    pub(super) fn run(self, _ui: &Ui) -> Result<Exit> {
        supervisor::host(&self.socket)?;
        Ok(Exit::Done)
    }
}
