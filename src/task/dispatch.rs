//! Sending a soldier.

use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::lifecycle::admission::{self, Admission, Merges};
use super::storage::pointer::TaskPointer;
use super::supervisor::SupervisorLock;
use super::{Commander, Kind, Records, State, Status, Task, TaskName, Transition, Wait};
use crate::camp::{Camp, Pool, Snapshot};
use crate::git::{BranchName, CommitId};
use crate::os::variable;
use crate::progress::Progress;
use crate::project::models::Choice;
use crate::project::{Backend, HarnessName, Permissions, Project, Settings};
use crate::refusal::refusal;
use crate::store::{Document, TaskId, atomic, disk};
use crate::{harness, pane};

/// More small files than a dispatch writes besides those of its camp.
const LEAST_FILES: usize = 48;

pub struct Dispatch {
    pub prompt: String,
    pub kind: Kind,
    pub name: Option<TaskName>,
    pub choice: Choice,
    pub backend: Option<Backend>,
    pub permissions: Option<Permissions>,
    pub base: Option<BranchName>,
    pub after: Vec<TaskId>,
}

impl Dispatch {
    /// Records the task in `project`, leases its camp and starts its supervisor. Its wakes go to
    /// `origin`, if that is given. A failure leaves nothing behind.
    pub fn send(
        self,
        project: &Project,
        origin: Option<&Project>,
        progress: &dyn Progress,
    ) -> Result<Task> {
        let settings = project.settings()?;
        let is_named = self.name.is_some();
        let mut task = self.draft(project, &settings)?;
        // With less, there might be no room to take a failed dispatch back.
        for place in [project.home.path(), project.repo.common_dir()] {
            disk::require_room(place, &[1; LEAST_FILES])?;
        }
        project.register()?;
        if let Some(origin) = origin {
            origin.register()?;
            task.origin = Some(origin.checkout().path().to_owned());
            task.internal.origin_key = Some(origin.key.clone());
        }

        let (records, id) = (Records::of(project), task.id);
        let _lock = records.lock(&task, progress)?;
        let start = || {
            let supervisor_lock =
                SupervisorLock::take(&records, id)?.context("the task has a supervisor already")?;
            let mut task = record(&records, task, is_named, &settings)?;
            if let Some(origin) = origin {
                TaskPointer::new(&records.key, id).save(&origin.store.cross_project_task(id))?;
            }
            if task.status() == Status::Running {
                (task, _) = lease_camp(project, &task, progress)?;
            }
            supervisor_lock.start()?;
            Ok(task)
        };
        start().inspect_err(|_| undo(&records, id, origin))
    }

    /// The task, once all that can be known at once has been checked.
    fn draft(self, project: &Project, settings: &Settings) -> Result<Task> {
        let base = base(project, self.base)?;
        base_tip(project, &base)?;
        project.repo.require_task_branches()?;
        let backend = pane::resolve(self.backend.map_or_else(|| default_backend(settings), Ok)?);
        pane::available(backend)?;

        let name = self.name.unwrap_or_else(|| TaskName::from_prompt(&self.prompt));
        let checkout = project.checkout().path().to_owned();
        let mut task = Task::new(TaskId::random(), name, self.prompt, base, checkout);
        assign(&mut task, self.choice)?;
        task.kind = self.kind;
        task.attempt.backend = backend;
        task.after = self.after;
        task.commander = Commander::current();
        task.internal.permissions = self.permissions.unwrap_or(settings.permissions);
        Ok(task)
    }
}

/// Gives the task its harness, model and effort, if they can be used here.
pub(super) fn assign(task: &mut Task, Choice { harness, model, effort }: Choice) -> Result<()> {
    harness::locate(harness)?;
    for value in model.iter().chain(&effort) {
        ensure!(
            harness != HarnessName::Shell,
            "the shell harness has no model, so it cannot take {value:?}"
        );
        let is_word =
            !value.is_empty() && !value.starts_with('-') && !value.contains(char::is_control);
        ensure!(is_word, "{value:?} is not the name of a model or an effort");
    }
    (task.attempt.harness, task.attempt.model, task.attempt.effort) = (harness, model, effort);
    Ok(())
}

fn default_backend(settings: &Settings) -> Result<Backend> {
    let Some(name) = variable::get(variable::BACKEND) else {
        return Ok(settings.backend);
    };
    name.parse().ok().with_context(|| {
        refusal!("{} is {name:?}, which is no backend", variable::BACKEND)
            .hint("choose from auto, headless, tmux, herdr")
    })
}

fn base(project: &Project, chosen: Option<BranchName>) -> Result<BranchName> {
    let Some(base) = chosen.map_or_else(|| project.repo.current_branch(), |base| Ok(Some(base)))?
    else {
        bail!(
            refusal!("HEAD is detached, so there is no branch to start from and to land on")
                .hint("name one with `--base BRANCH`")
        );
    };
    Ok(base)
}

pub(super) fn base_tip(project: &Project, base: &BranchName) -> Result<CommitId> {
    match project.repo.tip(base)? {
        Some(tip) => Ok(tip),
        None if project.repo.current_branch()?.as_ref() == Some(base) => bail!(
            refusal!("{base} has no commit yet, so a camp has nothing to start from")
                .hint("make one: `git commit --allow-empty -m 'First commit'`")
        ),
        None => bail!(
            refusal!("there is no local branch called {base}").hint("`git branch` lists them")
        ),
    }
}

/// Names and records the task, as running if it need not wait.
fn record(records: &Records, mut task: Task, is_named: bool, settings: &Settings) -> Result<Task> {
    let unstruck = records.lock_unstruck()?;
    if !is_named {
        task.name = unstruck.free_name(&task)?;
    } else if let Some(other) = unstruck.same_name(&task)? {
        bail!(
            refusal!("a task called {} exists already, and is {}", other.name, other.status())
                .hint(format!(
                    "choose another `--name`, or clear that one with `{}`",
                    other.command("strike")
                ))
        );
    }
    task.attempt.report = (task.kind == Kind::Scout).then(|| task.report_file(&records.store));
    match Admission::before(
        &records.home,
        &task,
        admission::running(&unstruck.tasks),
        settings,
        &mut Merges::default(),
    )? {
        Admission::Ready => task.apply(Transition::Admit)?,
        Admission::Waiting(what) => task.apply(Transition::Wait(Wait::ForOtherTasks(what)))?,
        Admission::NeedsUser(what) => task = task.beginning_as(State::Pending(Wait::ForUser(what))),
        Admission::Impossible(reason) => bail!("{} could never start: {reason}", task.name),
    }
    unstruck.add(&task)?;
    Ok(task)
}

/// Makes sure that the task has its camp. A first one starts from the base as it is now.
pub(super) fn lease_camp(
    project: &Project,
    task: &Task,
    progress: &dyn Progress,
) -> Result<(Task, Camp)> {
    let commit = task.attempt.base_commit.map_or_else(|| base_tip(project, &task.camp_base), Ok)?;
    let (pool, lease) = (Pool::of(project), task.lease(commit));
    let camp = match work_put_away(pool, task, progress)? {
        Some(snapshot) => pool.restore(&lease, &snapshot, progress)?,
        None => pool.lease(&lease, progress)?,
    };
    let task = Records::of(project).change(task.id, |task| {
        task.camp_slot = Some(camp.slot);
        task.camp_path = Some(camp.path.clone());
        task.attempt.base_commit = Some(commit);
        task.internal.put_away = None;
    })?;
    Ok((task, camp))
}

/// The snapshot of a task that a killed `redispatch` or `restore` has left with no camp.
fn work_put_away(pool: Pool, task: &Task, progress: &dyn Progress) -> Result<Option<Snapshot>> {
    let Some(number) = task.internal.put_away else { return Ok(None) };
    pool.finish_clearing(task.id, progress)?;
    pool.slot_of(task.id)?.is_none().then(|| pool.find_snapshot(task.id, number)).transpose()
}

/// Takes back a dispatch that failed. One that got as far as a camp stays, for `vx strike`.
fn undo(records: &Records, id: TaskId, origin: Option<&Project>) {
    if matches!(records.load(id), Ok(Some(task)) if task.camp_path.is_some()) {
        return;
    }
    let ours = [records.store.task(id), records.store.unstruck_entry(id), records.home.watched(id)];
    for path in ours.into_iter().chain(origin.map(|origin| origin.store.cross_project_task(id))) {
        let _ = atomic::remove(&path);
    }
    let _ = fs::remove_dir_all(records.store.run(id).path());
}

/// What the task's camp lacks or shares of the user's environment, unless a set-up may yet see to that.
pub fn environment_warning(project: &Project, task: &Task) -> Option<String> {
    let slot = task.camp_slot.filter(|_| project.settings().is_ok_and(|it| it.setup.is_empty()))?;
    let redirect = Pool::of(project).redirect(slot).ok()?;
    redirect.missing_from_camp_now().or_else(|| redirect.shared_environment())
}

/// Whether the checkout has uncommitted changes to the task's base, as far as that is cheap to know.
pub fn leaves_changes_behind(project: &Project, task: &Task) -> bool {
    let is_on_base =
        project.repo.current_branch().is_ok_and(|branch| branch.as_ref() == Some(&task.camp_base));
    is_on_base && project.repo.quick_dirty_check()
}
