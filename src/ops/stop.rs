//! Ending what is at work in a task's camp: its soldier and every process that it started, or else a
//! check, a hook or a landing.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::guards::Tasks;
use crate::context::Context;
use crate::exec::Mark;
use crate::landing;
use crate::refusal::refusal;
use crate::task::lifecycle::stop::{await_recall, mark_stopped};
use crate::task::{ShownTask, Status, Task, Transition, activity};

#[derive(Serialize)]
pub struct Response {
    #[serde(flatten)]
    pub task: ShownTask,
    #[serde(skip)]
    pub stopped: Stopped,
    #[serde(skip)]
    pub was_followed: bool,
}

pub enum Stopped {
    Soldier,
    /// A command, with the step that it was at.
    Command(Option<String>),
    /// What a killed command had left running.
    Remains,
    /// Its landing, which had yet to begin.
    Queued,
    /// The following of its pull request, and nothing else.
    Following,
}

/// Refuses a task for which nothing is at work, and interrupts one that asks.
pub fn stop(context: &Context, task: &str) -> Result<Response> {
    let tasks = Tasks::to_change(context, "stop")?;
    let target = tasks.find(task)?;
    let (records, id) = (target.records(), target.task.id);
    let was_followed = target.task.following().is_some();
    let respond =
        |stopped| Ok(Response { task: records.show(records.get(id)?), stopped, was_followed });
    if was_followed {
        records.change(id, Task::end_following)?;
    }
    if target.task.is_in_merge_queue() {
        context.progress.warn(
            "its pull request stays in the merge queue, and is merged unless you take it out there",
        );
    }
    let was_queued = landing::withdraw(&context.home, id)?;
    if let Some(doing) = activity::stop_command(&records, &target.task, context.progress)? {
        return respond(Stopped::Command(doing.activity));
    }
    if landing::clear_up_after_kill(&target, context)? {
        return respond(Stopped::Remains);
    }

    let _lock = records.lock(&target.task, context.progress)?;
    let is_at_work = |task: &Task| task.goes_on() || task.status() == Status::Blocked;
    if (was_queued || was_followed) && !is_at_work(&records.get(id)?) {
        return respond(if was_queued { Stopped::Queued } else { Stopped::Following });
    }
    context.progress.step(&format!("Stopping {}", target.task.name));
    let task = records.update(id, |task| {
        let status = task.status();
        ensure!(
            is_at_work(task),
            refusal!("{} is {status}, so there is nothing to stop", task.name)
                .hint(format!("`{}` shows what is next for it", task.command("status")))
        );
        Mark::task(task.id).end_processes()?;
        mark_stopped(&records, task, Transition::Stop)
    })?;
    let task = await_recall(&records, task, context.progress)?;
    if let Some(machine) = task.machine().filter(|_| task.remote_turn().is_some()) {
        let end = if task.needs_relay() {
            "it is ended once that can be reached"
        } else {
            "its log says why"
        };
        context.progress.warn(&format!("its soldier may still be at work on {machine}; {end}"));
    }
    respond(Stopped::Soldier)
}
