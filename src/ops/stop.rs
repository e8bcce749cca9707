//! Ending a soldier and every process that it started.

use anyhow::{Result, ensure};

use super::guards::Tasks;
use crate::context::Context;
use crate::exec::Mark;
use crate::task::lifecycle::stop::mark_stopped;
use crate::task::{Status, Task, Transition};

/// Refuses a task that has stopped already, and interrupts one that asks.
pub fn stop(context: &Context, task: &str) -> Result<Task> {
    let tasks = Tasks::to_change(context, "stop")?;
    let (target, _lock) = tasks.lock(task)?;
    context.progress.step(&format!("Stopping {}", target.task.name));
    let records = target.records();
    records.update(target.task.id, |task| {
        let status = task.status();
        ensure!(
            status.is_active() || status == Status::Blocked,
            "{} is {status}, so there is nothing to stop",
            task.name
        );
        Mark::task(task.id).end_processes()?;
        mark_stopped(&records, task, Transition::Stop)
    })
}
