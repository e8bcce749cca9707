//! Ending a task's processes, and finding out that they have ended.
//!
//! Whoever takes or gives up a supervisor's lock does so under the record's. So under the record's
//! lock, a task that needs a supervisor and has none has truly lost it.

use anyhow::{Result, ensure};

use super::{Records, Status, Task};
use crate::os::processes;
use crate::os::variable;
use crate::store::{Lock, TaskId, atomic};

const STOPPED: &str = "stopped on request";

/// Ends every process of the task but the caller. Its pane closes with them.
pub(super) fn end_processes(id: TaskId) -> Result<()> {
    processes::end_marked(variable::TASK, &id.to_string())
}

pub(super) fn has_processes(id: TaskId) -> Result<bool> {
    processes::any_marked(variable::TASK, &id.to_string())
}

/// Ends the task's supervisor, processes and pane. If it was under way it is now interrupted, with
/// no wake. The caller holds its reservation.
pub fn halt(records: &Records, id: TaskId) -> Result<Task> {
    records.update(id, |task| {
        end_processes(id)?;
        if task.needs_supervisor() {
            mark_stopped(records, task);
        }
        Ok(())
    })
}

/// As [`halt`], but refuses a task that has stopped already, and interrupts one that asks.
pub fn stop(records: &Records, id: TaskId) -> Result<Task> {
    records.update(id, |task| {
        let status = task.status();
        ensure!(
            status.is_active() || status == Status::Blocked,
            "{} is {status}, so there is nothing to stop",
            task.name
        );
        end_processes(id)?;
        mark_stopped(records, task);
        Ok(())
    })
}

fn mark_stopped(records: &Records, task: &mut Task) {
    records.log(task.id).note(STOPPED);
    task.advance(Status::Interrupted, Some(STOPPED.into()));
}

pub fn is_supervised(records: &Records, id: TaskId) -> bool {
    Lock::is_held(&records.store.run(id).supervisor_lock())
}

/// The task as it truly stands: interrupted if its supervisor has died, and with any wake that it
/// owes posted.
pub fn refresh(records: &Records, task: Task) -> Result<Task> {
    let orphaned = task.needs_supervisor() && !is_supervised(records, task.id);
    if !orphaned && task.internal.wake_owed.is_none() {
        return Ok(task);
    }
    records.change(task.id, |task| notice_death(records, task))
}

/// As [`refresh`], and takes a task that has no supervisor off the sentinel's list.
pub fn release(records: &Records, id: TaskId) -> Result<Task> {
    // Two steps, so that the entry outlives the wake that a kill might otherwise cut off.
    records.change(id, |task| notice_death(records, task))?;
    records.update(id, |task| {
        if task.needs_supervisor()
            || task.internal.wake_owed.is_some()
            || is_supervised(records, id)
        {
            return Ok(());
        }
        atomic::remove(&records.home.watched(id))
    })
}

/// Call it under the record's lock.
pub(super) fn notice_death(records: &Records, task: &mut Task) {
    if !task.needs_supervisor() || is_supervised(records, task.id) {
        return;
    }
    let restarted = processes::booted_at().is_some_and(|boot| boot > task.updated_at);
    let cause = if restarted { "the machine restarted" } else { "its supervisor was killed" };
    // A process that will not end must not keep the commander from being told.
    let reason = match end_processes(task.id) {
        Ok(()) => cause.to_owned(),
        Err(error) => format!("{cause}, and {error:#}"),
    };
    records.log(task.id).note(&format!("interrupted: {reason}"));
    task.settle(Status::Interrupted, reason);
}
