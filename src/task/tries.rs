//! Rival tries: tasks with one prompt, of which one is to be kept.

use anyhow::{Context, Result};

use super::storage::lookup;
use super::supervision::liveness;
use super::{Records, Status, Task, TaskName};
use crate::refusal::{ErrorKind, refusal};
use crate::store::Lock;

pub struct Group {
    pub name: TaskName,
    pub records: Records,
    /// In order, struck ones too.
    pub tries: Vec<Task>,
    /// Whether the dispatch has yet to record some.
    is_incomplete: bool,
}

impl Group {
    pub fn of(records: &Records, task: &Task) -> Result<Option<Self>> {
        let Some(notes) = &task.internal.as_try else { return Ok(None) };
        let (mut tries, mut is_incomplete) = (Vec::new(), false);
        for &id in &notes.tries {
            // Asked first, since the dispatch lets go of it once the record is there.
            let is_locked = Lock::is_held(&records.store.run(id).operation_lock());
            match records.load(id)? {
                Some(task) => tries.push(task),
                None => is_incomplete |= is_locked,
            }
        }
        Ok(Some(Self { name: notes.group.clone(), records: records.clone(), tries, is_incomplete }))
    }

    /// The one of this name, unless all its tries are struck.
    pub fn named(here: &Records, name: &str) -> Result<Option<Self>> {
        Self::newest_named(here, name, false)
    }

    /// By its name, or by one of its tries.
    pub fn find(here: &Records, query: &str) -> Result<Self> {
        let named = Self::named(here, query)?;
        let found = match (named, lookup::find(here, query)) {
            (Some(group), _) => Some(group),
            (None, Ok((records, task))) if task.group().is_some() => Self::of(&records, &task)?,
            (None, _) => Self::newest_named(here, query, true)?,
        };
        found.with_context(|| {
            refusal!("there are no tries called {query:?}")
                .hint("`vx dispatch --tries 3` sends some")
                .of_kind(ErrorKind::NotFound)
        })
    }

    fn newest_named(here: &Records, name: &str, with_struck: bool) -> Result<Option<Self>> {
        let tasks = lookup::list_tasks(here, with_struck)?.found;
        let is_in_it = |task: &Task| task.group().is_some_and(|group| group.as_str() == name);
        let newest = tasks.iter().rfind(|(_, task)| is_in_it(task));
        newest.map_or(Ok(None), |(records, task)| Self::of(records, task))
    }

    /// Reads each try again, as it truly stands.
    pub fn refresh(&mut self) -> Result<()> {
        for task in &mut self.tries {
            *task = liveness::refresh(&self.records, self.records.get(task.id)?)?;
        }
        Ok(())
    }

    pub fn unstruck(&self) -> impl Iterator<Item = &Task> {
        self.tries.iter().filter(|task| task.status() != Status::Struck)
    }

    /// Whether some try has yet to stop. One that has asked a question has, since nobody may answer for hours.
    pub fn goes_on(&self) -> bool {
        let goes_on = |task: &Task| {
            task.soldier_goes_on()
                || task.needs_supervisor()
                || (task.internal.unposted_wake.is_some() && !self.records.has_waiting_wake(task))
        };
        self.is_incomplete || self.tries.iter().any(goes_on)
    }

    pub fn landed(&self) -> Option<&Task> {
        self.tries.iter().find(|task| task.outward_status() == Status::Landed)
    }

    /// Whether more than one is still there or has landed, so that none counts as picked.
    pub fn is_undecided(&self) -> bool {
        let counts = |task: &&Task| task.outward_status() != Status::Struck;
        self.is_incomplete || self.tries.iter().filter(counts).count() > 1
    }
}
