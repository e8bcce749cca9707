//! Stacks: missions that were sent from another's work, and where their commits belong.
//!
//! A child's base is the real one, on which its parent lands too. So nothing lands on a task's branch
//! unasked, and the child's own commits are those after its parent's. A parent is always the older task.

use anyhow::{Context, Result};

use super::{merged, proof};
use crate::git::CommitId;
use crate::project::Project;
use crate::store::TaskId;
use crate::task::{Records, Status, Task};

/// What a mission belongs on top of.
pub enum Below {
    /// A mission whose work is not in.
    Parent(Task),
    /// One whose work is in its base, or in the upstream of that.
    Merged(Task),
    /// It is in no stack, or nothing under it is left to wait for.
    Base,
}

impl Below {
    pub fn of(project: &Project, child: &Task) -> Result<Self> {
        if child.internal.stack.is_none() {
            return Ok(Self::Base);
        }
        for task in ancestors(&Records::of(project), child)? {
            if is_in(project, &task)? {
                return Ok(Self::Merged(task));
            } else if has_gone_on_since_landing(&task, child) {
                break;
            } else if task.status() != Status::Struck {
                return Ok(Self::Parent(task));
            }
        }
        Ok(Self::Base)
    }

    pub fn parent(&self) -> Option<&Task> {
        if let Self::Parent(parent) = self { Some(parent) } else { None }
    }

    /// Notes that `child` lies on this now.
    pub fn note_in(&self, child: &mut Task) {
        if let Self::Parent(task) | Self::Merged(task) = self {
            child.camp_base = task.camp_base.clone();
        }
        if let Some(notes) = &mut child.internal.stack {
            (notes.parent, notes.conflict_with) = (self.parent().map(Task::named), None);
        }
    }
}

/// The mission that `child` was sent from, and so on down to the first that is not struck.
fn ancestors(records: &Records, child: &Task) -> Result<Vec<Task>> {
    let mut ancestors = Vec::new();
    let sent_from = |task: &Task| {
        let Some(notes) = &task.internal.stack else { return Ok(None) };
        // `vx camp gc` may have forgotten a struck one.
        let mut ids = [notes.sent_from].into_iter().chain(notes.parent.as_ref().map(|it| it.id));
        ids.find_map(|id| records.load(id).transpose()).transpose()
    };
    let mut next = sent_from(child)?;
    while let Some(task) = next {
        next = if task.status() == Status::Struck { sent_from(&task)? } else { None };
        ancestors.push(task);
    }
    Ok(ancestors)
}

/// A follow-up to a parent that has landed is no concern of the children that it had before.
fn has_gone_on_since_landing(parent: &Task, child: &Task) -> bool {
    let landed = parent.internal.landing.landed;
    child.internal.stack.iter().any(|it| it.sent_from == parent.id && it.landed_before != landed)
}

/// git is asked only of the lowest in a stack, since no other's work can be in before that one's.
fn is_in(project: &Project, task: &Task) -> Result<bool> {
    Ok(match task.state_before_strike().status() {
        Status::Landed => true,
        status => {
            let may_be = task.parent().is_none() || task.internal.landing.merged.is_some();
            status.is_success() && may_be && merged::is_in(project, task)?
        }
    })
}

/// The end of a parent's work.
pub fn tip_of(project: &Project, parent: &Task) -> Result<CommitId> {
    proof::tip(&project.repo, parent)?.with_context(|| format!("{} has no branch", parent.name))
}

/// The missions that lie right on top of `parent`.
pub fn children(records: &Records, parent: &Task) -> Result<Vec<Task>> {
    if !parent.internal.is_parent {
        return Ok(Vec::new());
    }
    let mut tasks = records.unstruck()?.found;
    tasks.retain(|task| task.parent().is_some_and(|it| it.id == parent.id));
    Ok(tasks)
}

/// Call it before the branch of `parent` goes, by which its children tell its commits from their own.
pub fn note_tip_in_children(records: &Records, parent: &Task, tip: CommitId) -> Result<()> {
    let note = |child: &mut Task| {
        child.internal.stack.iter_mut().for_each(|notes| notes.former_parent_tip = Some(tip));
    };
    children(records, parent)?.iter().try_for_each(|it| records.change(it.id, note).map(drop))
}

/// Whether the task `upper` lies on top of `lower`, however far up.
pub fn lies_on(records: &Records, upper: TaskId, lower: TaskId) -> Result<bool> {
    let parent = records.load(upper)?.and_then(|task| Some(task.parent()?.id));
    parent.map_or(Ok(false), |id| Ok(id == lower || lies_on(records, id, lower)?))
}
