//! Reading and changing a project's task records.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::news::{self, News};
use super::pointer::TaskPointer;
use super::wake;
use crate::progress::Progress;
use crate::project::{Location, Project};
use crate::refusal::refusal;
use crate::store::{
    Document, Home, Listing, Lock, Log, ProjectKey, ProjectStore, TaskId, atomic, disk,
};
use crate::task::record::stored::StoredTask;
use crate::task::{StackNotes, Status, Task, WakeCause};

/// One project's tasks. It needs no repository, so a task can be settled even if that is gone.
#[derive(Clone, Debug)]
pub struct Records {
    pub home: Home,
    pub key: ProjectKey,
    pub store: ProjectStore,
    location: Option<Location>,
}

impl Records {
    pub fn new(home: &Home, key: &ProjectKey) -> Self {
        let store = home.project(key);
        Self { home: home.clone(), key: key.clone(), location: Location::of(&store), store }
    }

    pub fn of(project: &Project) -> Self {
        Self::new(&project.home, &project.key)
    }

    pub fn load(&self, id: TaskId) -> Result<Option<Task>> {
        let mut task = StoredTask::load(&self.store.task(id))?.map(Task::from);
        if let Some((task, location)) = task.as_mut().zip(self.location.as_ref()) {
            location.follow(&mut task.checkout);
        }
        task.map(|task| self.with_real_base(task)).transpose()
    }

    /// Version 0.1.0 gave a mission that was sent from another's branch that branch as its base.
    fn with_real_base(&self, mut task: Task) -> Result<Task> {
        let is_unlanded = task.internal.landing.landed.is_none() && task.internal.stack.is_none();
        let parent = task.camp_base.task().filter(|&id| is_unlanded && id != task.id);
        if let Some(parent) = parent.map(|id| self.load(id)).transpose()?.flatten() {
            let pull_request_base = task.pr_url.is_some().then(|| task.camp_base.clone());
            task.internal.stack =
                Some(StackNotes { pull_request_base, ..StackNotes::on(parent.named(), None) });
            task.camp_base = parent.camp_base;
        }
        Ok(task)
    }

    pub(super) fn save(&self, task: &Task) -> Result<()> {
        StoredTask::from(task.clone()).save(&self.store.task(task.id))
    }

    pub fn get(&self, id: TaskId) -> Result<Task> {
        self.load(id)?.with_context(|| {
            refusal!("the record of task {id} is gone").hint("`vx doctor` finds what it left")
        })
    }

    /// Whether the task's wake is still in the queue.
    pub fn has_waiting_wake(&self, task: &Task) -> bool {
        wake::is_waiting(&self.home, &self.key, task)
    }

    /// Puts the wake of a task that has not changed back in the queue.
    pub fn wake_again(&self, task: &Task, cause: WakeCause) -> Result<()> {
        let _lock = Lock::acquire(&self.store.run(task.id).record_lock())?;
        let is_unchanged = self.get(task.id)?.internal.epoch == task.internal.epoch;
        if is_unchanged { wake::post(&self.home, &self.key, task, cause) } else { Ok(()) }
    }

    /// Puts the task on the sentinel's list.
    pub(in crate::task) fn watch(&self, id: TaskId) -> Result<()> {
        TaskPointer::new(&self.key, id).save(&self.home.watched(id))
    }

    pub fn log(&self, id: TaskId) -> Log {
        Log::of(&self.store.run(id))
    }

    /// The id of every task, struck ones too, without reading any.
    pub fn ids(&self) -> Result<Vec<TaskId>> {
        atomic::parsed_names(&self.store.tasks(), ".json")
    }

    /// Every task, oldest first.
    pub fn all(&self) -> Result<Listing<Task>> {
        Ok(self.read(self.ids()?))
    }

    /// The tasks that are not struck, oldest first.
    pub fn unstruck(&self) -> Result<Listing<Task>> {
        self.unstruck_where(|_| true)
    }

    /// As [`unstruck`](Self::unstruck), without reading those that are not wanted.
    pub fn unstruck_where(&self, is_wanted: impl Fn(TaskId) -> bool) -> Result<Listing<Task>> {
        let mut listing = self.read(self.indexed_ids()?.into_iter().filter(|id| is_wanted(*id)));
        listing.found.retain(|task| task.status() != Status::Struck);
        Ok(listing)
    }

    fn read(&self, ids: impl IntoIterator<Item = TaskId>) -> Listing<Task> {
        let mut listing: Listing<Task> = ids.into_iter().map(|id| self.load(id)).collect();
        listing.found.sort_by_cached_key(|task| task.created_at);
        listing
    }

    /// An entry is made before its task is recorded and removed after it is struck, so the folder
    /// may name too many tasks but never too few.
    fn indexed_ids(&self) -> Result<Vec<TaskId>> {
        let index = self.store.unstruck_index();
        if index.exists() { atomic::parsed_names(&index, "") } else { self.ids() }
    }

    /// Changes a record under its lock, and brings its wake in line. An error from `change` leaves
    /// the record as it was.
    pub fn update(&self, id: TaskId, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
        let _lock = Lock::acquire(&self.store.run(id).record_lock())?;
        let (before, task) = self.rewrite(id, change)?;
        self.sync_wake_and_index(&before, task)
    }

    /// As [`update`](Self::update), but waits out a disk that is full or read-only, and leaves the
    /// lock free meanwhile. `change` takes effect once. `then` runs under the lock, when all is written.
    pub fn update_retrying(
        &self,
        id: TaskId,
        mut change: impl FnMut(&mut Task) -> Result<()>,
        then: impl FnOnce(&Task) -> Result<()>,
    ) -> Result<Task> {
        let mut is_changed = false;
        let attempt = || {
            let lock = Lock::acquire(&self.store.run(id).record_lock())?;
            let (before, task) =
                self.rewrite(id, |task| if is_changed { Ok(()) } else { change(task) })?;
            is_changed = true;
            Ok((lock, self.sync_wake_and_index(&before, task)?))
        };
        let (_lock, task) = disk::retry_while_unwritable(|| true, attempt)?;
        then(&task).map(|()| task)
    }

    /// Gives the record as it was, and as it is now.
    fn rewrite(
        &self,
        id: TaskId,
        change: impl FnOnce(&mut Task) -> Result<()>,
    ) -> Result<(Task, Task)> {
        let before = self.get(id)?;
        let mut task = before.clone();
        change(&mut task)?;
        let news = before.pull_request_news();
        if task.internal.epoch != before.internal.epoch
            && !news.is_empty()
            && self.has_waiting_wake(&before)
        {
            task.mark_untold(news);
        }
        if task != before {
            task.updated_at = Timestamp::now();
            if task.internal.wake_held_back && task.internal.epoch != before.internal.epoch {
                // First, so that the sentinel notices if this command is killed.
                self.watch(id)?;
            }
            self.save(&task)?;
        }
        Ok((before, task))
    }

    /// Brings the wake and the index of unstruck tasks in line with a record.
    fn sync_wake_and_index(&self, before: &Task, mut task: Task) -> Result<Task> {
        let id = task.id;
        if let Some(cause) = task.internal.unposted_wake.take() {
            wake::post(&self.home, &self.key, &task, cause)?;
            news::announce(&self.home, &self.key, &News::of_task(&task));
            self.save(&task)?;
        } else if task.internal.epoch != before.internal.epoch {
            wake::withdraw(&self.home, &self.key, &task)?;
        }
        if task.status() == Status::Struck {
            atomic::remove(&self.store.unstruck_entry(id))?;
        }
        Ok(task)
    }

    /// As [`update`](Self::update), for a change that cannot fail.
    pub fn change(&self, id: TaskId, change: impl FnOnce(&mut Task)) -> Result<Task> {
        self.update(id, |task| {
            change(task);
            Ok(())
        })
    }

    /// Keeps other commands from landing, shipping, striking or steering the task. Read the record
    /// again once this returns.
    pub fn lock(&self, task: &Task, progress: &dyn Progress) -> Result<Lock> {
        let holder = format!("another command to finish with {}", task.name);
        Lock::acquire_saying(&self.store.run(task.id).operation_lock(), &holder, progress)
    }

    /// As [`lock`](Self::lock), unless another command has it.
    pub fn try_lock(&self, task: &Task) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.store.run(task.id).operation_lock())
    }
}
