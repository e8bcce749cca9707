//! How the commands about tasks tell of one.

use anyhow::Result;

use super::Exit;
use crate::ops::status::ListedTask;
use crate::os::shell;
use crate::task::{ShownTask, Status, Task};
use crate::ui::{Text, Tone, Ui};
use crate::words;

/// Prints the task as JSON, or else `what` has happened to it.
pub fn report(ui: &Ui, json: bool, task: &ShownTask, what: impl Into<Text>) -> Result<Exit> {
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
pub fn status_line(task: &ShownTask) -> Text {
    // These reasons begin with a verb: "asks", "waits".
    let joint =
        if matches!(task.status(), Status::Blocked | Status::Pending) { ", and " } else { ": " };
    let reason = task.state().reason().map(|reason| format!("{joint}{reason}")).unwrap_or_default();
    name(task) + " is " + status(task.status()) + reason + checks(task)
}

/// "; checks passed", or nothing.
fn checks(task: &ShownTask) -> Text {
    let tone = if task.fails_checks() { Tone::Bad } else { Tone::Plain };
    task.checks_in_brief().map(|brief| Text::from("; ") + tone.paint(brief)).unwrap_or_default()
}

/// A task's name and its next command, as they must be where projects are mixed.
pub fn name_and_next(
    ListedTask { task, project, .. }: &ListedTask,
    all_projects: bool,
) -> (Text, Option<String>) {
    let (mut name, mut next) = (name(task), task.next_command());
    if all_projects || task.origin.is_some() {
        name = Tone::Faint.paint(format!("{}/", project.repo())) + name;
    }
    if all_projects {
        let there = format!("vx -C {} ", shell::quote(&task.checkout));
        next = next.map(|command| command.replacen("vx ", &there, 1));
    }
    (name, next)
}

pub fn resuming(task: &Task) -> Option<String> {
    task.resumes_at().map(|time| format!("goes on at {}", words::local_time(time)))
}
