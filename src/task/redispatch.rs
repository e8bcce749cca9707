//! Starting a task over from its base.

use anyhow::Result;

use super::lifecycle::{admission, steer};
use super::{Records, Target, Task, dispatch, strike};
use crate::pane;
use crate::progress::Progress;
use crate::project::Backend;
use crate::project::models::Choice;

/// Snapshots the attempt so far, and sends a new soldier with the prompt and its amendments. The
/// caller holds the task's lock.
pub fn redispatch(
    Target { project, task }: &Target,
    choice: Choice,
    backend: Option<Backend>,
    progress: &dyn Progress,
) -> Result<Task> {
    // All that can be refused is, before the running attempt is touched.
    steer::refuse_struck(task)?;
    admission::refuse_impossible(&project.home, task)?;
    dispatch::assign(&mut task.clone(), choice.clone())?;
    let start = dispatch::base_tip(project, &task.camp_base)?;
    let backend = pane::resolve(backend.unwrap_or(task.attempt.backend));
    pane::available(backend)?;

    strike::shelve(project, task.id, progress)?;
    let records = Records::of(project);
    steer::start_turn(&records, task, |task| {
        dispatch::assign(task, choice)?;
        task.forget_conversation();
        task.attempt.orders.open_fix_request = None;
        task.internal.put_away = None;
        task.attempt.backend = backend;
        task.redispatches += 1;
        // One that never started still waits for its place, and takes the base as it is by then.
        task.attempt.base_commit = task.attempt.base_commit.and(Some(start));
        (task.attempt.output, task.attempt.decision) = (None, None);
        // Each attempt has a report of its own, so that none passes for another's.
        if task.attempt.report.is_some() {
            task.attempt.report = Some(
                records
                    .store
                    .report(&format!("{}-{}", task.agent(), task.redispatches + 1), task.id),
            );
        }
        Ok(())
    })
}
