//! Adding a task to those that are not struck, among which a name is unique.

use std::fs;

use anyhow::{Context, Result};

use super::lookup;
use crate::store::{Lock, TaskId, atomic};
use crate::task::{Records, Status, Task, TaskName};

/// The tasks that are not struck, with the right to add one or to let one start.
pub struct UnstruckTasks<'records> {
    records: &'records Records,
    pub tasks: Vec<Task>,
    _lock: Lock,
}

impl Records {
    pub fn lock_unstruck(&self) -> Result<UnstruckTasks<'_>> {
        let lock = Lock::acquire(&self.store.unstruck_lock())?;
        if !self.store.unstruck_index().exists() {
            self.rebuild_index()?;
        }
        Ok(UnstruckTasks { records: self, tasks: self.unstruck()?.found, _lock: lock })
    }

    fn rebuild_index(&self) -> Result<()> {
        let temporary = tempfile::Builder::new().suffix(".tmp").tempdir_in(self.store.path())?;
        for id in self.ids()? {
            if !matches!(self.load(id), Ok(Some(task)) if task.status() == Status::Struck) {
                atomic::touch(&temporary.path().join(id.to_string()))?;
            }
        }
        let unstruck = self.store.unstruck_index();
        fs::rename(temporary.path(), &unstruck)
            .with_context(|| format!("cannot write {}", unstruck.display()))
    }
}

impl UnstruckTasks<'_> {
    /// The task that has `name` already, or whose group has, wherever `task` is to be named from.
    pub fn called(&self, name: &TaskName, task: &Task) -> Result<Option<Task>> {
        let name_scope = lookup::name_scope(self.records, task)?;
        Ok(self.tasks.iter().chain(&name_scope).find(|other| has_name(other, name)).cloned())
    }

    /// The name of `task`, with a number if it has a namesake.
    pub fn free_name(&self, task: &Task) -> Result<TaskName> {
        let name_scope = lookup::name_scope(self.records, task)?;
        let others = || self.tasks.iter().chain(&name_scope);
        Ok(task.name.clone().first_free(|name| others().any(|other| has_name(other, name))))
    }

    /// Records a new task.
    pub fn add(&self, task: &Task) -> Result<()> {
        atomic::touch(&self.records.store.unstruck_entry(task.id))?;
        self.records.save(task)
    }

    /// Changes a struck task into one that is not, under a new name if its own has been taken.
    pub fn revive(&self, id: TaskId, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
        self.records.update(id, |task| {
            atomic::touch(&self.records.store.unstruck_entry(id))?;
            task.name = self.free_name(task)?;
            change(task)
        })
    }
}

fn has_name(task: &Task, name: &TaskName) -> bool {
    task.name == *name || task.group() == Some(name)
}
