//! Ending a task's processes.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use crate::exec::Mark;
use crate::os::watch::Deadline;
use crate::progress::{self, CANCELLATION_POLL, Progress};
use crate::store::TaskId;
use crate::task::supervision::liveness;
use crate::task::work::sandboxed;
use crate::task::{Interruption, Records, Task, Transition};

const TIME_TO_RECALL: Duration = Duration::from_mins(1);

/// Ends the task's supervisor, processes and pane, on the way to something else. If it was under way it
/// is now interrupted, and its wake held back. The caller holds the task's lock.
pub fn interrupt(records: &Records, id: TaskId, progress: &dyn Progress) -> Result<Task> {
    let task = records.update(id, |task| {
        Mark::task(id).end_processes()?;
        if task.needs_supervisor() || task.resumes_at().is_some() {
            mark_stopped(records, task, Transition::Suspend)?;
        }
        Ok(())
    })?;
    await_recall(records, task, progress)
}

/// Waits until a turn on another machine has been ended and its work is home, or that is not to be had now.
pub fn await_recall(records: &Records, mut task: Task, progress: &dyn Progress) -> Result<Task> {
    let (start, deadline) = (Timestamp::now(), Deadline::after(Some(TIME_TO_RECALL)));
    if let Some(machine) = task.machine().filter(|_| task.needs_relay()) {
        progress.step(&format!("Ending its turn on {machine}, and fetching its work"));
    }
    while task.needs_relay() && deadline.left().is_some() {
        task = liveness::refresh(records, records.get(task.id)?)?;
        let outage = task.internal.remote.as_ref().and_then(|notes| notes.outage.as_ref());
        if outage.is_some_and(|outage| outage.last_tried >= start) {
            break;
        }
        progress::refuse_cancelled(progress)?;
        thread::sleep(CANCELLATION_POLL / 10);
    }
    Ok(task)
}

pub fn mark_stopped(records: &Records, task: &mut Task, transition: Transition) -> Result<()> {
    sandboxed::try_to_catch_up(records, task);
    records.log(task.id).note(&Interruption::Stopped.to_string());
    task.apply(transition)
}
