//! Recording drafted tasks, and setting them going.

use std::fs;

use anyhow::{Context as _, Result, bail};

use super::starting_point::StartingPoint;
use crate::context::Context;
use crate::harness;
use crate::project::{Project, Settings};
use crate::refusal::{Refusal, refusal};
use crate::store::{Document, TaskId, atomic, disk};
use crate::task::activity::ActivityFile;
use crate::task::lifecycle::admission::{self, Admission, Merges};
use crate::task::lifecycle::lease::lease_camp;
use crate::task::storage::pointer::TaskPointer;
use crate::task::storage::unstruck::UnstruckTasks;
use crate::task::supervision::SupervisorLock;
use crate::task::{Kind, Records, State, Status, Task, TaskName, Transition, Wait};

/// More small files than a dispatch writes besides those of its camp.
const LEAST_FILES: usize = 48;

pub struct Start<'a> {
    pub context: &'a Context<'a>,
    pub project: &'a Project,
    /// The project that gets the wakes, where that is another.
    pub origin: Option<&'a Project>,
    pub settings: &'a Settings,
    pub point: &'a StartingPoint,
}

impl Start<'_> {
    /// Readies the projects. Where the `drafts` are tries, it gives a name under which all of theirs are free.
    pub fn prepare(&self, drafts: &mut [Task], is_named: bool) -> Result<Option<TaskName>> {
        let project = self.project;
        // With less, there might be no room to take a failed dispatch back.
        for place in [project.home.path(), project.repo.common_dir()] {
            disk::require_room(place, &[1; LEAST_FILES])?;
        }
        project.register()?;
        if let Some(origin) = self.origin {
            origin.register()?;
            for task in &mut *drafts {
                task.origin = Some(origin.checkout().path().to_owned());
                task.internal.origin_key = Some(origin.key.clone());
            }
        }
        let [first, _, ..] = &*drafts else { return Ok(None) };
        let records = Records::of(project);
        let unstruck = records.lock_unstruck()?;
        let refuse_any_taken = |group: &TaskName| {
            refuse_taken(&unstruck, group, first)?;
            (1..=drafts.len()).try_for_each(|at| refuse_taken(&unstruck, &group.of_try(at)?, first))
        };
        // Any other error would come up for every name.
        let is_taken = |name: &_| refuse_any_taken(name).is_err_and(|error| error.is::<Refusal>());
        let group = first.name.clone().first_free(|name| !is_named && is_taken(name));
        refuse_any_taken(&group).map(|()| Some(group))
    }

    pub fn all(&self, drafts: Vec<Task>, is_named: bool) -> Result<Vec<Task>> {
        let records = Records::of(self.project);
        // All at once, by which a try that stops early knows that more are coming.
        let locks = drafts.iter().map(|task| records.lock(task, self.context.progress));
        let _locks = locks.collect::<Result<Vec<_>>>()?;
        let ids: Vec<_> = drafts.iter().map(|task| task.id).collect();
        let mut started = Vec::new();
        for task in drafts {
            match self.one(&records, task, is_named) {
                Ok(task) => started.push(task),
                Err(error) => {
                    ids[started.len()..].iter().for_each(|&id| self.undo(&records, id));
                    let names: Vec<_> = started.iter().map(|task| task.name.as_str()).collect();
                    return Err(match names.join(", ") {
                        names if names.is_empty() => error,
                        names => error.context(format!("of the tries, only {names} could start")),
                    });
                }
            }
        }
        Ok(started)
    }

    fn one(&self, records: &Records, task: Task, is_named: bool) -> Result<Task> {
        let (&Self { context, project, .. }, id) = (self, task.id);
        let supervisor_lock =
            SupervisorLock::take(records, id)?.context("the task has a supervisor already")?;
        let mut task = self.record(records, task, is_named)?;
        if let Some(origin) = self.origin {
            TaskPointer::new(&records.key, id).save(&origin.store.cross_project_task(id))?;
        }
        if task.status() == Status::Running {
            (task, _) = lease_camp(project, &task, context)?;
        }
        ActivityFile::of(records, id).begin_turn(!self.settings.setup.is_empty());
        supervisor_lock.start(&harness::with_login(task.attempt.harness, context))?;
        Ok(task)
    }

    /// Names and records the task, as running if it need not wait.
    fn record(&self, records: &Records, mut task: Task, is_named: bool) -> Result<Task> {
        let unstruck = records.lock_unstruck()?;
        if is_named {
            refuse_taken(&unstruck, &task.name, &task)?;
        } else {
            task.name = unstruck.free_name(&task)?;
        }
        task.attempt.report = (task.kind == Kind::Scout).then(|| task.report_file(&records.store));
        let running = admission::running(records, &unstruck.tasks, task.machine())?;
        match Admission::before(records, &task, running, self.settings, &mut Merges::default())? {
            Admission::Ready => task.apply(Transition::Admit)?,
            Admission::Waiting(what) => task.apply(Transition::Wait(Wait::OtherTasks(what)))?,
            Admission::NeedsUser(what) => {
                task = task.beginning_as(State::Pending(Wait::User(what)))
            }
            Admission::Impossible(reason) => bail!(
                refusal!("{} could never start: {reason}", task.name)
                    .hint("`vx restore` that task, or dispatch this one without it")
            ),
        }
        self.point.secure_for(&task, self.project)?;
        unstruck.add(&task)?;
        Ok(task)
    }

    /// Takes back a dispatch that failed. One that got as far as a camp stays, for `vx strike`.
    fn undo(&self, records: &Records, id: TaskId) {
        if matches!(records.load(id), Ok(Some(task)) if task.camp_path.is_some()) {
            return;
        }
        let Records { store, home, .. } = records;
        let ours = [store.task(id), store.unstruck_entry(id), home.watched(id)];
        for path in ours.into_iter().chain(self.origin.map(|it| it.store.cross_project_task(id))) {
            let _ = atomic::remove(&path);
        }
        let _ = fs::remove_dir_all(store.run(id).path());
        self.point.release(id, &self.project.repo);
    }
}

fn refuse_taken(unstruck: &UnstruckTasks, name: &TaskName, task: &Task) -> Result<()> {
    let Some(other) = unstruck.called(name, task)? else { return Ok(()) };
    let what = if other.name == *name {
        refusal!("a task called {name} exists already, and is {}", other.status())
    } else {
        refusal!("{name} names tries already, of which {} is {}", other.name, other.status())
    };
    let clear = other.command("strike");
    bail!(what.hint(format!("choose another `--name`, or clear that one with `{clear}`")))
}
