//! A mission that no other command can touch, with its camp clean and on its branch.

mod branch;
mod files;
mod run;

use anyhow::{Context, Error, Result, ensure};

pub use files::Uncommitted;
pub use run::Ran;

use super::Setback;
use crate::camp::{Camp, Pool};
use crate::git::{Repo, Shelter, Worktree};
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::Lock;
use crate::task::log::Log;
use crate::task::{Kind, Records, Status, Target, Task, halt};

/// A task under its reservation, as it stands now.
pub struct Reserved<'a> {
    pub project: &'a Project,
    pub task: Task,
    pub progress: &'a dyn Progress,
    lock: Lock,
}

pub struct Hold<'a> {
    pub project: &'a Project,
    pub task: Task,
    pub progress: &'a dyn Progress,
    pub camp: Camp,
    pub worktree: Worktree,
    pub shelter: Shelter,
    _lock: Lock,
}

impl<'a> Reserved<'a> {
    pub fn take(target: &'a Target, progress: &'a dyn Progress) -> Result<Self> {
        let records = target.records();
        let lock = records.reserve(&target.task, progress)?;
        let task = halt::refresh(&records, records.get(target.task.id)?)?;
        Ok(Self { project: &target.project, task, progress, lock })
    }

    pub fn refuse_busy(&self) -> Result<()> {
        let task = &self.task;
        let next = task.next_command().unwrap_or_else(|| task.command("wait"));
        ensure!(
            !task.needs_supervisor(),
            refusal!("it is still {}", task.status()).mend(format!("try again after `{next}`"))
        );
        Ok(())
    }

    /// Enters the camp, and puts it on the task's branch.
    pub fn enter(self) -> Result<Hold<'a>> {
        self.refuse_busy()?;
        let Self { project, task, progress, mut lock } = self;
        ensure!(
            task.kind == Kind::Mission,
            refusal!("it is a scout, which ends in a report and not in commits")
                .mend(format!("read that, then `{}`", task.command("strike")))
        );
        task.camp()?;
        let commit = task.base_commit.context("it has never started")?;
        let camp = Pool::of(project).lease(&task.lease(commit), progress)?;
        let mut worktrees = project.repo.own_worktrees()?.into_iter();
        let worktree = worktrees.find(|worktree| worktree.path() == camp.path);
        let worktree = worktree.context("its camp is not a worktree that vx made")?;
        let shelter = Shelter::holding(&mut lock)?;
        let hold = Hold { project, task, progress, camp, worktree, shelter, _lock: lock };
        hold.refuse_shared_branch()?;
        if hold.task.internal.landing.at_work == Some(hold.task.internal.epoch) {
            hold.recover()?;
        }
        hold.take_branch()?;
        Ok(hold)
    }
}

impl<'a> Hold<'a> {
    pub fn repo(&self) -> &'a Repo {
        &self.project.repo
    }

    pub fn log(&self) -> Log {
        Log::of(self.project.store.run(self.task.id))
    }

    /// Changes the record, unless the soldier has been set going in its pane meanwhile.
    pub fn update(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.task = Records::of(self.project).update(self.task.id, |task| {
            self.refuse_changed(task)?;
            change(task);
            Ok(())
        })?;
        Ok(())
    }

    fn refuse_changed(&self, now: &Task) -> Result<()> {
        ensure!(
            now.internal.epoch == self.task.internal.epoch,
            refusal!("its soldier was set going meanwhile, and is {}", now.status())
                .mend(format!("try again after `{}`", now.command("wait")))
        );
        Ok(())
    }

    /// Ends the checks and the rebase that a killed command has left in the camp. Other changes stay,
    /// since anybody may have made them.
    fn recover(&self) -> Result<()> {
        self.end_strays()?;
        self.worktree.break_locks(self.repo(), &self.task.camp_branch)?;
        let tip = self.tip()?;
        if let Some(onto) = self.task.internal.landing.onto
            && self.worktree.has_remains_of_rebase(self.repo(), tip, onto)?
        {
            self.put_back(tip, "an interrupted rebase")?;
        } else if self.worktree.operation().is_none() {
            // git may have finished the rebase alone, and the submodules not have followed.
            self.worktree.catch_up_submodules(&self.task.checkout, self.progress)?;
        }
        Ok(())
    }

    /// Notes that from here on all that changes in the camp is our doing, until [`Self::leave`].
    pub fn begin(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.update(|task| {
            task.internal.landing.at_work = Some(task.internal.epoch);
            change(task);
        })
    }

    /// Keeps in the task's reason what has kept it out, if that is a setback.
    pub fn note_setback<T>(&mut self, outcome: &Result<T>) -> Result<()> {
        let setback = outcome.as_ref().err().and_then(Error::downcast_ref::<Setback>);
        let Some(setback) = setback.filter(|_| self.task.status() == Status::Done) else {
            return Ok(());
        };
        self.update(|task| task.reason = Some(format!("held back, as {}", setback.headline())))
    }

    pub fn leave(&mut self) -> Result<()> {
        let records = Records::of(self.project);
        self.task = records.change(self.task.id, |task| task.internal.landing.at_work = None)?;
        Ok(())
    }
}
