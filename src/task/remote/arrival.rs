//! Work that a kill or a failure has left half-way into the camp here.

use anyhow::{Context as _, Result, ensure};

use super::steps::fetch_or_warn;
use super::work::{Agreement, HomeCamp};
use crate::context::Context;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::{Records, Task};

fn is_unfinished(project: &Project, task: &Task) -> bool {
    task.machine().is_some() && Agreement::of(project, task.id).is_some_and(|it| it.is_arriving)
}

/// A failure is only a warning: the machine still has that work, so it is left to a fetch.
pub fn try_to_finish(project: &Project, task: Task, progress: &dyn Progress) -> Result<Task> {
    if !is_unfinished(project, &task) {
        return Ok(task);
    }
    // A stalled relay may hold the lock, and a strike must get as far as ending that relay.
    let finished = HomeCamp::try_lock(project, &task)
        .and_then(|camp| camp.map_or(Ok(()), |mut camp| camp.finish_arrival(progress)));
    let Err(error) = finished.context("cannot finish bringing its work home") else {
        return Ok(task);
    };
    progress.warn_of(&error);
    Records::of(project).change(task.id, |task| task.note_unfetched_changes(true))
}

/// Fetches what [`try_to_finish`] has left, and refuses if the camp is still half-written.
pub fn require_finished(project: &Project, task: &Task, context: &Context) -> Result<()> {
    if !is_unfinished(project, task) {
        return Ok(());
    }
    fetch_or_warn(project, task.id, context);
    let discard = task.command("strike --discard");
    ensure!(
        !is_unfinished(project, task),
        refusal!("the work of {} has only partly come home", task.name).hint("try again").hint(
            format!(
                "`{discard}` gives the rest up, and `vx restore` then brings back what is here"
            )
        )
    );
    Ok(())
}

/// For a camp that is about to be put back, and must then stay so.
pub fn give_up(project: &Project, task: &Task, progress: &dyn Progress) -> Result<()> {
    if !is_unfinished(project, task) {
        return Ok(());
    }
    HomeCamp::lock(project, task)?.give_up_arrival(progress)
}
