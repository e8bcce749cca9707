use std::io;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
use crate::git::FastForwarder;
use crate::ui::Ui;

/// Internal: move a branch and its checkout for `vx land`
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    root: PathBuf,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        FastForwarder::serve(&self.root, io::stdin().lock(), |report| ui.data(report))?;
        Ok(Exit::Done)
    }
}
