//! A mission that no other command can touch, with its camp clean and on its branch.

mod branch;
mod files;
mod in_batch;
mod recover;
mod sandbox;

use anyhow::{Context as _, Error, Result, ensure};

pub use files::Uncommitted;
pub use recover::{clear_up_after_kill, try_to_clear_up};

use super::{FixableFailure, fix_request, refusals};
use crate::camp::{Camp, CampRunner, Pool, Redirect, StepHistory};
use crate::context::Context;
use crate::exec::Mark;
use crate::git::{BranchName, Repo, Uninterruptible, Worktree};
use crate::os::environment::{Changes, Environment};
use crate::progress::{Cancelled, Phase, Progress};
use crate::project::{Project, Settings};
use crate::refusal::refusal;
use crate::store::{Lock, Log};
use crate::task::activity::{ActivityFile, TaskProgress};
use crate::task::supervision::liveness;
use crate::task::turn::environment;
use crate::task::work::sandboxed;
use crate::task::{HeldBack, Records, Status, Target, Task, Transition, remote};

/// A task under its lock, as it stands now.
pub struct LockedTask<'a> {
    pub project: &'a Project,
    pub task: Task,
    pub context: &'a Context<'a>,
    lock: Lock,
}

pub struct LockedCamp<'a> {
    pub project: &'a Project,
    /// What is noted in it of checks and rebases goes into the record with the next change to that.
    pub task: Task,
    pub context: &'a Context<'a>,
    /// Shows as the task's activity, and hears `vx stop`.
    pub progress: TaskProgress<'a>,
    pub lease: Camp,
    pub worktree: Worktree,
    pub uninterruptible: Uninterruptible,
    pub redirect: Redirect,
    /// The branch that HEAD is meant to be on.
    checked_out: Option<BranchName>,
    /// A supervisor has none, since commands keep off a running task.
    lock: Option<Lock>,
}

impl<'a> LockedTask<'a> {
    pub fn take(target: &'a Target, context: &'a Context) -> Result<Self> {
        Self::with(target.records().lock(&target.task, context.progress)?, target, context)
    }

    /// None, if another command has the task.
    pub fn try_take(target: &'a Target, context: &'a Context) -> Result<Option<Self>> {
        let lock = target.records().try_lock(&target.task)?;
        lock.map(|lock| Self::with(lock, target, context)).transpose()
    }

    fn with(lock: Lock, target: &'a Target, context: &'a Context) -> Result<Self> {
        let records = target.records();
        let task = liveness::refresh(&records, records.get(target.task.id)?)?;
        Ok(Self { project: &target.project, task, context, lock })
    }

    /// Enters the camp, and puts it on the task's branch.
    pub fn enter(self, phase: Phase) -> Result<LockedCamp<'a>> {
        let mut camp = self.enter_as_it_is(Some(phase))?;
        let entered = camp
            .refuse_shared_branch()
            .and_then(|()| {
                remote::arrival::require_finished(camp.project, &camp.task, camp.context)
            })
            .and_then(|()| camp.recover())
            .and_then(|()| camp.take_branch());
        entered.map_err(|error| camp.explain_damage(error))?;
        Ok(camp)
    }

    fn enter_as_it_is(self, phase: Option<Phase>) -> Result<LockedCamp<'a>> {
        let Self { project, task, context, lock } = self;
        refusals::require_idle_mission(&task)?;
        // What a `vx exec` has left there is no commit of the mission's, and a check keeps it.
        if task.remote_turn().is_some() {
            remote::refuse_work_over_there(&task)?;
        }
        let task = remote::arrival::try_to_finish(project, task, context.progress)?;
        let activity = ActivityFile::take(&Records::of(project), task.id, phase)?;
        let progress = TaskProgress::new(context.progress, activity);
        LockedCamp::new(project, task, context, progress, Some(lock))
    }
}

impl<'a> LockedCamp<'a> {
    /// The camp as the soldier has left it, on whichever branch.
    pub fn of_supervisor(
        project: &'a Project,
        task: &Task,
        context: &'a Context,
        progress: TaskProgress<'a>,
    ) -> Result<Self> {
        let camp = Self::new(project, task.clone(), context, progress, None)?;
        Ok(Self { checked_out: camp.worktree.branch(), ..camp })
    }

    fn new(
        project: &'a Project,
        task: Task,
        context: &'a Context,
        progress: TaskProgress<'a>,
        mut lock: Option<Lock>,
    ) -> Result<Self> {
        let commit = task.attempt.base_commit.context("it has never started")?;
        let lease = Pool::of(project).lease(&task.lease(commit), context)?;
        let mut worktrees = project.repo.own_worktrees()?.into_iter();
        let worktree = worktrees.find(|worktree| worktree.path() == lease.path);
        let worktree = worktree.context("its camp is not a worktree that vx made")?;
        let redirect = Pool::of(project).redirect(lease.slot, &context.environment)?;
        sandboxed::catch_up(project, &task)?;
        // They are for hooks, and would have git look for its own programs among the soldier's.
        let variables = if lease.is_sandboxed { Changes::default() } else { redirect.changes() };
        let variables = Mark::checks(task.id).add_to(variables);
        let uninterruptible = Uninterruptible::holding(lock.as_mut(), variables)?;
        let checked_out = Some(task.camp_branch.clone());
        Ok(Self {
            project,
            task,
            context,
            progress,
            lease,
            worktree,
            uninterruptible,
            redirect,
            checked_out,
            lock,
        })
    }

    pub fn repo(&self) -> &'a Repo {
        &self.project.repo
    }

    pub fn log(&self) -> Log {
        Log::of(&self.project.store.run(self.task.id))
    }

    /// Tells the caller, and the task's log.
    pub fn warn(&self, warning: &str) {
        self.log().warn(warning);
        self.progress.warn(warning);
    }

    /// The way to run something here for a `caller` with these variables.
    pub fn runner<'s>(&self, settings: &'s Settings, caller: &Environment) -> CampRunner<'s>
    where
        'a: 's,
    {
        let mut runner =
            environment::runner((self.project, &self.task, &self.lease), settings, caller);
        Mark::checks(self.task.id).put_on(&mut runner.own);
        runner
    }

    fn step_history(&self) -> StepHistory {
        Pool::of(self.project).step_history(self.lease.slot)
    }

    /// Changes the record, unless the soldier has been set going in its pane meanwhile.
    pub fn update(&mut self, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<()> {
        self.task = Records::of(self.project).update(self.task.id, |task| {
            self.refuse_other_than(task)?;
            self.copy_notes_to(task);
            change(task)
        })?;
        Ok(())
    }

    fn copy_notes_to(&self, record: &mut Task) {
        let (ours, its) = (&self.task.internal, &mut record.internal);
        its.checks.result.clone_from(&ours.checks.result);
        its.checks.set_up_on = ours.checks.set_up_on;
        its.checks.set_up_with.clone_from(&ours.checks.set_up_with);
        its.landing.same_work.clone_from(&ours.landing.same_work);
        its.landing.onto = ours.landing.onto;
    }

    /// Refuses to go on if the soldier has been set going in its pane meanwhile.
    pub fn refuse_changed(&self) -> Result<()> {
        self.refuse_other_than(&Records::of(self.project).get(self.task.id)?)
    }

    fn refuse_other_than(&self, now: &Task) -> Result<()> {
        ensure!(
            self.lock.is_none() || now.internal.epoch == self.task.internal.epoch,
            refusal!("its soldier was set going meanwhile, and is {}", now.status())
                .hint(format!("try again after `{}`", now.command("wait")))
        );
        Ok(())
    }

    /// Notes that from here on all that changes in the camp is our doing, until [`Self::leave_after`].
    pub fn begin(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.update(|task| {
            let landing = &mut task.internal.landing;
            (landing.at_work, landing.rewritten, landing.batched_on) =
                (Some(task.internal.epoch), None, None);
            change(task);
            Ok(())
        })
    }

    /// Records what has kept it out, if that is a fixable failure. With `flags`, the command `verb`
    /// would have that fixed.
    pub fn note_failure<T>(
        &mut self,
        outcome: &Result<T>,
        verb: &str,
        flags: Vec<String>,
    ) -> Result<()> {
        let failure = outcome.as_ref().err().and_then(Error::downcast_ref::<FixableFailure>);
        let Some(failure) = failure.filter(|_| self.task.status() == Status::Done) else {
            return Ok(());
        };
        let held_back = HeldBack {
            why: failure.headline(),
            is_by_checks: matches!(failure, FixableFailure::Check { .. }),
            fix: fix_request::is_possible(&self.task).then(|| (verb.to_owned(), flags)),
        };
        self.update(|task| task.apply(Transition::HoldBack(held_back)))
    }

    /// Ends what [`Self::begin`] began, once the work has come to `outcome`. If what a failure has left
    /// cannot be cleared up now, as on a full disk, the next command does that as after a kill.
    pub fn leave_after<T>(&mut self, outcome: Result<T>) -> Result<T> {
        // `vx stop` ends git and its hooks too, whose errors then say nothing of the mission.
        let outcome = outcome
            .map_err(|error| if self.progress.is_cancelled() { Cancelled.into() } else { error });
        let is_orderly = self.leave_batch().is_ok()
            && outcome.as_ref().err().is_none_or(Error::is::<FixableFailure>);
        if is_orderly || self.recover().is_ok() {
            let left = Records::of(self.project).change(self.task.id, |task| {
                if self.refuse_other_than(task).is_ok() {
                    self.copy_notes_to(task);
                }
                (task.internal.landing.at_work, task.internal.landing.batched_on) = (None, None);
            });
            match left {
                Ok(task) => self.task = task,
                Err(error) if is_orderly => return Err(error),
                Err(_) => {}
            }
        }
        outcome.map_err(|error| if is_orderly { error } else { self.explain_damage(error) })
    }
}
