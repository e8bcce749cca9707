//! Moving each child of a stack onto what has become of its parent.
//!
//! A run looks at all of a project's stacks, parents first, and does what is due. So whatever a kill has
//! left undone, the next run makes good. A landing rebases a child itself, and needs none.

mod destination;
mod moving;

use std::fmt;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use self::destination::Destination;
use super::locked_camp::LockedTask;
use super::pull_request;
use crate::context::Context;
use crate::progress::Progress;
use crate::project::Project;
use crate::store::TaskId;
use crate::task::work::stack::Below;
use crate::task::{Records, Target, Task, TaskName};
use crate::words::listed;

/// What has become of a child.
#[derive(Debug, Serialize)]
pub struct Restacked {
    pub id: TaskId,
    pub name: TaskName,
    /// The name of its parent, or of its base.
    pub onto: String,
    /// The files that have kept it from being moved.
    pub conflicts: Vec<String>,
    /// Whether its soldier has been set going on those.
    pub fixing: bool,
    /// Whether its pull request has been brought up to date.
    pub pushed: bool,
    /// What it needs now.
    #[serde(skip)]
    pub next: Option<String>,
}

impl fmt::Display for Restacked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, onto, conflicts, .. } = self;
        if conflicts.is_empty() {
            let pushed = if self.pushed { ", and its pull request with it" } else { "" };
            return write!(f, "Moved {name} onto {onto}{pushed}");
        }
        let sequel =
            if self.fixing { "its soldier is resolving that" } else { "it stays as it was" };
        write!(f, "{name} conflicts with {onto} in {}; {sequel}", listed(conflicts))
    }
}

/// A [`run`] for a command that may have changed `target`. A task that is in no stack costs nothing.
pub fn around(target: &Target, context: &Context) -> Vec<Restacked> {
    if !target.task.is_in_stack() {
        return Vec::new();
    }
    run(&target.project, context)
}

/// As [`around`], once it is known whether the parent's pull request has been merged.
pub fn after_asking_forge(target: &Target, context: &Context) -> Vec<Restacked> {
    if let Ok(Below::Parent(parent)) = Below::of(&target.project, &target.task) {
        pull_request::refresh(&target.project, &parent, context);
    }
    around(target, context)
}

/// A child that cannot be moved is a warning, and stops no other.
pub fn run(project: &Rc<Project>, context: &Context) -> Vec<Restacked> {
    let records = Records::of(project);
    let tasks = records.unstruck().inspect_err(|error| context.progress.warn_of(error));
    let children = tasks.unwrap_or_default().found.into_iter();
    let restack_or_warn = |task: Task| {
        let (log, name) = (records.log(task.id), task.name.clone());
        let outcome = restack(&Target { project: project.clone(), task }, context);
        outcome.unwrap_or_else(|error| {
            let error = error.context(format!("cannot move {name} along with its stack"));
            if context.is_service() {
                log.warn(&format!("{error:#}"));
            } else {
                context.progress.warn_of(&error);
            }
            None
        })
    };
    children.filter(|task| task.internal.stack.is_some()).filter_map(restack_or_warn).collect()
}

fn restack(target: &Target, context: &Context) -> Result<Option<Restacked>> {
    let (project, child) = (&target.project, &target.task);
    if child.camp_path.is_none() {
        return note_only(target).map(|()| None);
    }
    // A busy task is waited for only if it has to be moved.
    let mut locked = match LockedTask::try_take(target, context)? {
        Some(locked) => locked,
        None if Destination::if_due(project, child, context)?.is_none() => return Ok(None),
        None => LockedTask::take(target, context)?,
    };
    let mut destination = Destination::if_due(project, &locked.task, context)?;
    if destination.is_some() && locked.task.open_pull_request().is_some() {
        // It may have been merged or closed there.
        pull_request::refresh(project, &locked.task, context);
        locked.task = target.records().get(child.id)?;
        destination = Destination::if_due(project, &locked.task, context)?;
    }
    destination.map_or(Ok(None), |it| moving::bring_to(locked, &it))
}

/// One that has yet to start has no commit to move.
fn note_only(target @ Target { project, task }: &Target) -> Result<()> {
    let below = Below::of(project, task)?;
    let note = |task: &mut Task| {
        if !task.has_started() {
            below.note_in(task);
        }
    };
    target.records().change(task.id, note).map(drop)
}
