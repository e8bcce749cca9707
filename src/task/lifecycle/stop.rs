//! Ending a task's processes.

use anyhow::Result;

use crate::exec::Mark;
use crate::store::TaskId;
use crate::task::work::sandboxed;
use crate::task::{Interruption, Records, Task, Transition};

/// Ends the task's supervisor, processes and pane, on the way to something else. If it was under way it
/// is now interrupted, and its wake held back. The caller holds the task's lock.
pub fn interrupt(records: &Records, id: TaskId) -> Result<Task> {
    records.update(id, |task| {
        Mark::task(id).end_processes()?;
        if task.needs_supervisor() || task.resumes_at().is_some() {
            mark_stopped(records, task, Transition::Suspend)?;
        }
        Ok(())
    })
}

pub fn mark_stopped(records: &Records, task: &mut Task, transition: Transition) -> Result<()> {
    sandboxed::try_to_catch_up(records, task);
    records.log(task.id).note(&Interruption::Stopped.to_string());
    task.apply(transition)
}
