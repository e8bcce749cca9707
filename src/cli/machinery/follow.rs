use anyhow::Result;
use jiff::Timestamp;

use crate::cli::{Exit, call};
use crate::follower;
use crate::store::{ProjectKey, TaskId};
use crate::ui::Ui;

/// Internal: follow a task's pull request, or stand by to
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    project: ProjectKey,
    task: TaskId,
    since: Timestamp,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        call(ui, |context| follower::follow(context, &self.project, self.task, self.since))?;
        Ok(Exit::Done)
    }
}
