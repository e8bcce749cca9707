//! A mission that no other command can touch, with its camp clean and on its branch.

mod branch;
mod files;
mod recover;

use anyhow::{Context as _, Error, Result, ensure};

pub use files::Uncommitted;
pub use recover::clear_up_after_kill;

use super::FixableFailure;
use crate::camp::{Camp, Pool, Redirect};
use crate::context::Context;
use crate::exec::Mark;
use crate::git::{Repo, Uninterruptible, Worktree};
use crate::os::environment::Environment;
use crate::os::variable;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::Lock;
use crate::store::Log;
use crate::task::lifecycle::stop;
use crate::task::{Kind, Records, Status, Target, Task, Transition};

/// A task under its lock, as it stands now.
pub struct LockedTask<'a> {
    pub project: &'a Project,
    pub task: Task,
    pub context: &'a Context<'a>,
    lock: Lock,
}

pub struct LockedCamp<'a> {
    pub project: &'a Project,
    pub task: Task,
    pub context: &'a Context<'a>,
    pub progress: &'a dyn Progress,
    pub lease: Camp,
    pub worktree: Worktree,
    pub uninterruptible: Uninterruptible,
    pub redirect: Redirect,
    _lock: Lock,
}

impl<'a> LockedTask<'a> {
    pub fn take(target: &'a Target, context: &'a Context) -> Result<Self> {
        let records = target.records();
        let lock = records.lock(&target.task, context.progress)?;
        let task = stop::refresh(&records, records.get(target.task.id)?)?;
        Ok(Self { project: &target.project, task, context, lock })
    }

    pub fn refuse_busy(&self) -> Result<()> {
        let task = &self.task;
        let next = task.next_command().unwrap_or_else(|| task.command("wait"));
        ensure!(
            !task.needs_supervisor(),
            refusal!("it is still {}", task.status()).hint(format!("try again after `{next}`"))
        );
        Ok(())
    }

    /// Enters the camp, and puts it on the task's branch.
    pub fn enter(self) -> Result<LockedCamp<'a>> {
        let camp = self.enter_as_it_is()?;
        let entered = camp
            .refuse_shared_branch()
            .and_then(|()| camp.recover())
            .and_then(|()| camp.take_branch());
        entered.map_err(|error| camp.explain_damage(error))?;
        Ok(camp)
    }

    fn enter_as_it_is(self) -> Result<LockedCamp<'a>> {
        self.refuse_busy()?;
        let Self { project, task, context, mut lock } = self;
        ensure!(
            task.kind == Kind::Mission,
            refusal!("it is a scout, which ends in a report and not in commits")
                .hint(format!("read that, then `{}`", task.command("strike")))
        );
        task.camp()?;
        let commit = task.attempt.base_commit.context("it has never started")?;
        let camp = Pool::of(project).lease(&task.lease(commit), context)?;
        let mut worktrees = project.repo.own_worktrees()?.into_iter();
        let worktree = worktrees.find(|worktree| worktree.path() == camp.path);
        let worktree = worktree.context("its camp is not a worktree that vx made")?;
        let redirect = Pool::of(project).redirect(camp.slot, &context.environment)?;
        let uninterruptible = Uninterruptible::holding(&mut lock, redirect.changes())?;
        Ok(LockedCamp {
            project,
            task,
            context,
            progress: context.progress,
            lease: camp,
            worktree,
            uninterruptible,
            redirect,
            _lock: lock,
        })
    }
}

impl<'a> LockedCamp<'a> {
    pub fn repo(&self) -> &'a Repo {
        &self.project.repo
    }

    pub fn log(&self) -> Log {
        Log::of(self.project.store.run(self.task.id))
    }

    /// What the `caller`'s environment becomes for one of the task's processes, with a soldier's rights.
    pub fn environment(&self, caller: &Environment) -> Result<Environment> {
        let mut environment = Pool::of(self.project).environment(&self.lease, caller)?;
        environment.set(variable::PROJECT, &self.task.checkout);
        for mark in [Mark::task(self.task.id), Mark::checks(self.task.id)] {
            mark.put_on(&mut environment);
        }
        Ok(environment)
    }

    /// Changes the record, unless the soldier has been set going in its pane meanwhile.
    pub fn update(&mut self, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<()> {
        self.task = Records::of(self.project).update(self.task.id, |task| {
            self.refuse_changed(task)?;
            change(task)
        })?;
        Ok(())
    }

    fn refuse_changed(&self, now: &Task) -> Result<()> {
        ensure!(
            now.internal.epoch == self.task.internal.epoch,
            refusal!("its soldier was set going meanwhile, and is {}", now.status())
                .hint(format!("try again after `{}`", now.command("wait")))
        );
        Ok(())
    }

    /// Notes that from here on all that changes in the camp is our doing, until [`Self::leave_after`].
    pub fn begin(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.update(|task| {
            task.internal.landing.at_work = Some(task.internal.epoch);
            task.internal.landing.rewritten = None;
            change(task);
            Ok(())
        })
    }

    /// Records what has kept it out, if that is a fixable failure.
    pub fn note_failure<T>(&mut self, outcome: &Result<T>) -> Result<()> {
        let failure = outcome.as_ref().err().and_then(Error::downcast_ref::<FixableFailure>);
        let Some(failure) = failure.filter(|_| self.task.status() == Status::Done) else {
            return Ok(());
        };
        self.update(|task| task.apply(Transition::HoldBack { why: failure.headline() }))
    }

    /// Ends what [`Self::begin`] began, once the work has come to `outcome`. If what a failure has left
    /// cannot be cleared up now, as on a full disk, the next command does that as after a kill.
    pub fn leave_after<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let is_orderly = outcome.as_ref().err().is_none_or(Error::is::<FixableFailure>);
        if is_orderly || self.recover().is_ok() {
            let records = Records::of(self.project);
            let left = records.change(self.task.id, |task| task.internal.landing.at_work = None);
            match left {
                Ok(task) => self.task = task,
                Err(error) if is_orderly => return Err(error),
                Err(_) => {}
            }
        }
        outcome.map_err(|error| if is_orderly { error } else { self.explain_damage(error) })
    }
}
