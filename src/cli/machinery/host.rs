use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
use crate::exec::pane_host;
use crate::os::environment::Environment;
use crate::ui::Ui;

/// Internal: run a soldier in this pane, for its supervisor
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    socket: PathBuf,
}

impl Args {
    pub(super) fn run(self, _ui: &Ui) -> Result<Exit> {
        pane_host::serve(&self.socket, &Environment::of_process())?;
        Ok(Exit::Done)
    }
}
