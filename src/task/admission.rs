//! When a pending task may start: once the tasks that it comes after are in, and there is a place.

use anyhow::Result;

use super::{Kind, Records, Status, Task, lookup, merged, supervisor};
use crate::project::{Project, Settings};
use crate::store::{Checkout, Home, TaskId};

pub(super) enum Gate {
    Open,
    /// With what it waits for.
    Closed(String),
    /// With why it can never start.
    Barred(String),
}

impl Gate {
    pub(super) fn before(
        home: &Home,
        task: &Task,
        running: usize,
        settings: &Settings,
    ) -> Result<Self> {
        let mut awaited = Vec::new();
        for &id in &task.after {
            match Self::after(home, id)? {
                Self::Open => {}
                Self::Closed(what) => awaited.push(what),
                barred @ Self::Barred(_) => return Ok(barred),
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

    fn after(home: &Home, id: TaskId) -> Result<Self> {
        let Some((records, task)) = lookup::anywhere(home, id)? else {
            return Ok(Self::Barred(format!("task {id}, which it was to follow, is gone")));
        };
        let (status, name) = (task.status(), &task.name);
        let is_in = match (task.kind, status) {
            (_, Status::Pending | Status::Running) => false,
            (Kind::Scout, Status::Struck) => {
                task.report.as_ref().is_some_and(|report| report.exists())
            }
            (Kind::Scout, _) => status == Status::Done,
            (Kind::Mission, Status::Landed) => true,
            (Kind::Mission, _) => merged::is_in(&Project::open(home, &records.key)?, &task)?,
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
}

pub(super) fn running(tasks: &[Task]) -> usize {
    tasks.iter().filter(|task| task.status() == Status::Running).count()
}

/// Lets each pending task of the project start that now can, oldest first.
pub fn admit(records: &Records) -> Result<()> {
    let roster = records.roster()?;
    let mut running = running(&roster.tasks);
    for pending in roster.tasks.iter().filter(|task| task.status() == Status::Pending) {
        let gate = Settings::load(&records.home, &Checkout::at(&pending.checkout))
            .and_then(|settings| Gate::before(&records.home, pending, running, &settings))
            .unwrap_or_else(|error| Gate::Barred(format!("{error:#}")));
        if matches!(&gate, Gate::Closed(reason) if pending.reason.as_ref() == Some(reason)) {
            continue;
        }
        let task = records.change(pending.id, |task| match gate {
            _ if task.status() != Status::Pending => {}
            Gate::Open => task.advance(Status::Running, None),
            Gate::Closed(reason) => task.reason = Some(reason),
            Gate::Barred(reason) => task.stop(Status::Failed, reason),
        })?;
        running += usize::from(task.status() == Status::Running);
        if task.status() != Status::Pending {
            supervisor::ring(records, task.id, None);
        }
    }
    Ok(())
}
