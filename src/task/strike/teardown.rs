//! The project's `teardown`, in a camp that is about to be cleared.

use anyhow::Result;

use crate::camp::Pool;
use crate::context::Context;
use crate::exec::Mark;
use crate::project::Project;
use crate::task::activity::{ActivityFile, TaskProgress};
use crate::task::turn::environment;
use crate::task::{Records, Task};

/// The task's work is in a snapshot by now, so nothing here is a reason to stop.
pub fn run(project: &Project, task: &Task, context: &Context) {
    if let Err(error) = try_run(project, task, context) {
        context.progress.warn_of(&error.context("cannot run the teardown"));
    }
}

fn try_run(project: &Project, task: &Task, context: &Context) -> Result<()> {
    let settings = task.settings(&project.home)?;
    if settings.teardown.is_empty() {
        return Ok(());
    }
    let Some(camp) = Pool::of(project).ready_camp_of(task.id)? else { return Ok(()) };
    let activity = ActivityFile::take(&Records::of(project), task.id, None)?;
    let caller = environment::without_session(&context.environment);
    environment::runner((project, task, &camp), &settings, &caller)
        .tear_down(&TaskProgress::new(context.progress, activity));
    Mark::task(task.id).end_processes()
}
