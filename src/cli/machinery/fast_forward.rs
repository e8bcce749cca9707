use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
use crate::git::{BranchName, CommitId, FastForward};
use crate::ui::Ui;

/// Internal: move a branch and its checkout for `vx land`
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    root: PathBuf,
    branch: BranchName,
    from: CommitId,
    to: CommitId,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let Self { root, branch, from, to } = self;
        let report = FastForward { root, branch, from, to }.perform();
        ui.data(&serde_json::to_vec(&report)?)?;
        Ok(Exit::Done)
    }
}
