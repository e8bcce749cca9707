use anyhow::Result;

use crate::cli::{Exit, call};
use crate::store::{ProjectKey, TaskId};
use crate::supervisor;
use crate::ui::Ui;

/// Internal: be a task's supervisor
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    project: ProjectKey,
    task: TaskId,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        call(ui, |context| supervisor::supervise(context, &self.project, self.task))?;
        Ok(Exit::Done)
    }
}
