use anyhow::Result;

use crate::cli::Exit;
use crate::context::Context;
use crate::sentinel::notify;
use crate::store::ProjectKey;
use crate::ui::Ui;

/// Internal: tell the general of one piece of news
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    project: ProjectKey,
    news: String,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let news = serde_json::from_str(&self.news)?;
        notify::tell(&Context::of_process(&ui.progress_log())?, &self.project, &news)?;
        Ok(Exit::Done)
    }
}
