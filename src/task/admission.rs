//! When a pending task may start: once the tasks that it comes after are in, and there is a place.

use anyhow::{Result, bail};

use super::merged::Merged;
pub use super::merged::Merges;
use super::{Kind, Records, Status, Task, lookup, supervisor};
use crate::project::{Project, Settings};
use crate::refusal::refusal;
use crate::store::{Checkout, Home, TaskId};

pub(super) enum Gate {
    Open,
    /// With what it waits for.
    Closed(String),
    /// With what somebody must mend first, such as a typo in the settings.
    Jammed(String),
    /// With why it can never start.
    Barred(String),
}

impl Gate {
    pub(super) fn before(
        home: &Home,
        task: &Task,
        running: usize,
        settings: &Settings,
        merges: &mut Merges,
    ) -> Result<Self> {
        let mut awaited = Vec::new();
        for &id in &task.after {
            match Self::after(home, id, merges)? {
                Self::Open => {}
                Self::Closed(what) => awaited.push(what),
                stuck @ (Self::Jammed(_) | Self::Barred(_)) => return Ok(stuck),
            }
        }
        Ok(if !awaited.is_empty() {
            Self::Closed(format!("waits for {}", awaited.join(" and ")))
        } else if running >= settings.max_soldiers {
            Self::Closed(format!("waits for a place (max_soldiers is {})", settings.max_soldiers))
        } else {
            Self::Open
        })
    }

    fn after(home: &Home, id: TaskId, merges: &mut Merges) -> Result<Self> {
        let Some((records, task)) = lookup::anywhere(home, id)? else {
            return Ok(Self::Barred(format!("task {id}, which it was to follow, is gone")));
        };
        let (status, name) = (task.status(), &task.name);
        let is_in = match (task.kind, task.last_standing()) {
            (_, Status::Pending | Status::Running) => false,
            (Kind::Scout, standing) => standing == Status::Done,
            (Kind::Mission, Status::Landed) => true,
            (Kind::Mission, _) => match merges.of(&Project::open(home, &records.key)?, &task)? {
                Merged::Upstream => return Ok(Self::until_pulled(&task)),
                Merged::Locally => true,
                Merged::Nowhere => false,
            },
        };
        Ok(match (is_in, task.kind) {
            (true, _) => Self::Open,
            _ if status == Status::Struck => Self::Barred(format!(
                "{name}, which it was to follow, was struck before its work was in"
            )),
            (_, Kind::Mission) => Self::Closed(format!("{name} to land")),
            (_, Kind::Scout) => Self::Closed(format!("{name} to report")),
        })
    }

    /// A camp starts from the local base. Once `merged` is struck, no landing will bring that up.
    fn until_pulled(merged: &Task) -> Self {
        let (base, name) = (&merged.camp_base, &merged.name);
        if merged.status() == Status::Struck {
            Self::Jammed(format!(
                "cannot start until {base} is pulled, as {name} was merged upstream"
            ))
        } else {
            Self::Closed(format!("{name} to be pulled into {base}"))
        }
    }
}

/// Refuses to set a task going that would only fail again, for want of one that it comes after.
pub(super) fn refuse_barred(home: &Home, task: &Task) -> Result<()> {
    for &id in task.after.iter().filter(|_| !task.has_started()) {
        if let Gate::Barred(reason) = Gate::after(home, id, &mut Merges::default())? {
            bail!(
                refusal!("{} cannot start: {reason}", task.name)
                    .mend("`vx restore` that task, or strike this one and dispatch it anew")
            );
        }
    }
    Ok(())
}

pub(super) fn running(tasks: &[Task]) -> usize {
    tasks.iter().filter(|task| task.status() == Status::Running).count()
}

/// Lets each pending task of the project start that now can, oldest first.
pub fn admit(records: &Records, merges: &mut Merges) -> Result<()> {
    let roster = records.roster()?;
    let mut running = running(&roster.tasks);
    for pending in roster.tasks.iter().filter(|task| task.status() == Status::Pending) {
        let gate = Settings::load(&records.home, &Checkout::at(&pending.checkout))
            .and_then(|settings| Gate::before(&records.home, pending, running, &settings, merges))
            .unwrap_or_else(|error| {
                Gate::Jammed(format!("cannot start until this is mended: {error:#}"))
            });
        if matches!(&gate, Gate::Closed(reason) | Gate::Jammed(reason) if pending.reason.as_ref() == Some(reason))
        {
            continue;
        }
        let task = records.change(pending.id, |task| match gate {
            _ if task.status() != Status::Pending => {}
            Gate::Open => task.advance(Status::Running, None),
            Gate::Closed(reason) => task.advance(Status::Pending, Some(reason)),
            Gate::Jammed(reason) => task.settle(Status::Pending, reason),
            Gate::Barred(reason) => task.settle(Status::Failed, reason),
        })?;
        running += usize::from(task.status() == Status::Running);
        if task.status() != Status::Pending {
            supervisor::ring(records, task.id, None);
        }
    }
    Ok(())
}
