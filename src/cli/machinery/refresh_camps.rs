use anyhow::Result;

use crate::cli::Exit;
use crate::context::Context;
use crate::ops::warm::serve_refreshes;
use crate::store::ProjectKey;
use crate::ui::Ui;

/// Internal: bring a project's idle camps to their base, and set them up
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    project: ProjectKey,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        serve_refreshes(&Context::of_process(&ui.progress_log())?, &self.project)?;
        Ok(Exit::Done)
    }
}
