use anyhow::Result;

use crate::cli::Exit;
use crate::store::{Home, ProjectKey, TaskId};
use crate::task::{Records, supervisor};
use crate::ui::Ui;

/// Internal: be a task's supervisor
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    project: ProjectKey,
    task: TaskId,
}

impl Args {
    pub(super) fn run(self, _ui: &Ui) -> Result<Exit> {
        supervisor::supervise(Records::new(&Home::locate()?, &self.project), self.task)?;
        Ok(Exit::Done)
    }
}
