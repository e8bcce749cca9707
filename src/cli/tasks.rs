//! What the commands about tasks share: finding the task, and telling of it.

use anyhow::Result;

use super::Exit;
use crate::landing;
use crate::project::Project;
use crate::store::Lock;
use crate::task::{Status, Target, Task, refuse_soldier};
use crate::ui::{Text, Tone, Ui};

/// The task that `command` is to change, read under its lock.
pub fn lock(ui: &Ui, command: &str, query: &str) -> Result<(Target, Lock)> {
    let here = Project::current()?;
    refuse_soldier(&here.home, command)?;
    let mut target = Target::find(&here, query)?;
    // The others end the soldier, and must work whatever is amiss in its camp.
    if matches!(command, "prompt" | "decide" | "resume") {
        landing::clear_up_after_kill(&target, &ui.spinner())?;
    }
    let records = target.records();
    let lock = records.lock(&target.task, &ui.spinner())?;
    target.task = records.get(target.task.id)?;
    Ok((target, lock))
}

/// Prints the task as JSON, or else `what` has happened to it.
pub fn report(ui: &Ui, json: bool, task: &Task, what: impl Into<Text>) -> Result<Exit> {
    if json {
        ui.json(task)?;
    } else {
        ui.print(what)?;
    }
    Ok(Exit::Done)
}

pub fn name(task: &Task) -> Text {
    Tone::Strong.paint(task.name.as_str())
}

pub fn status(status: Status) -> Text {
    let tone = match status {
        Status::Failed | Status::Interrupted => Tone::Bad,
        Status::Blocked | Status::Unconfirmed => Tone::Attention,
        Status::Done | Status::Shipped | Status::Landed => Tone::Good,
        Status::Running => Tone::Note,
        Status::Pending | Status::Struck => Tone::Faint,
    };
    tone.paint(status.to_string())
}

/// "fix-login is done: 2 commits".
pub fn status_line(task: &Task) -> Text {
    // These reasons begin with a verb: "asks", "waits".
    let joint =
        if matches!(task.status(), Status::Blocked | Status::Pending) { ", and " } else { ": " };
    let reason = task.state().reason().map(|reason| format!("{joint}{reason}")).unwrap_or_default();
    name(task) + " is " + status(task.status()) + reason
}
