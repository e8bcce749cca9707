//! Keeping a task's camp here in step with the one on its machine.
//!
//! Whichever side has changed since they last agreed moves the other. If both have, one gives way, and
//! what it had is kept in a commit.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::camp::Pool;
use crate::git::{WorkState, Worktree};
use crate::machine::Attachment;
use crate::progress::Progress;
use crate::project::Project;
use crate::store::{Document, Lock, TaskId};
use crate::task::Task;

#[derive(Serialize, Deserialize)]
pub struct Agreement {
    /// The two differ where a filter or a rule to ignore holds on one side alone.
    pub here: WorkState,
    pub there: WorkState,
    /// Set while the camp here is being brought to `there`, so that a kill is made good.
    pub is_arriving: bool,
    pub at: Timestamp,
}

impl Document for Agreement {}

/// Who keeps their state, when work arrives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Winner {
    /// The soldier, whatever has changed here.
    There,
    /// That over there, unless something has changed here.
    WhoeverChanged,
    /// As for a check or a snapshot, which rely on the camp here to stay as it is.
    Here,
}

/// The camp here, which no other process brings work into meanwhile.
pub struct HomeCamp<'a> {
    project: &'a Project,
    task: &'a Task,
    pub slot: u32,
    pub worktree: Worktree,
    pub agreement: Option<Agreement>,
    _lock: Lock,
}

impl Agreement {
    /// A damaged one is as good as none.
    pub fn of(project: &Project, task: TaskId) -> Option<Self> {
        Self::load(&project.store.run(task).remote_agreement()).ok()?
    }
}

impl<'a> HomeCamp<'a> {
    pub fn lock(project: &'a Project, task: &'a Task) -> Result<Self> {
        let lock = Lock::acquire(&project.store.run(task.id).remote_agreement_lock())?;
        Self::with(lock, project, task)
    }

    /// None, if another process is at work in it.
    pub fn try_lock(project: &'a Project, task: &'a Task) -> Result<Option<Self>> {
        let lock = Lock::try_acquire(&project.store.run(task.id).remote_agreement_lock())?;
        lock.map(|lock| Self::with(lock, project, task)).transpose()
    }

    fn with(lock: Lock, project: &'a Project, task: &'a Task) -> Result<Self> {
        let (slot, worktree) =
            Pool::of(project).sound_worktree_of(task.id)?.context("its camp here is gone")?;
        let agreement = Agreement::of(project, task.id);
        Ok(Self { project, task, slot, worktree, agreement, _lock: lock })
    }

    /// Finishes what a kill has cut off, without asking the camp over there again.
    pub fn finish_arrival(&mut self, progress: &dyn Progress) -> Result<()> {
        let Some(cut_off) = self.take_cut_off() else { return Ok(()) };
        self.follow_after_kill(&cut_off, cut_off.there.clone(), progress)
    }

    pub fn give_up_arrival(&mut self, progress: &dyn Progress) -> Result<()> {
        self.take_cut_off().map_or(Ok(()), |cut_off| self.set_aside(cut_off.there, progress))
    }

    pub fn state(&self) -> Result<WorkState> {
        self.worktree.work_state(&self.project.repo, &self.task.camp_branch)
    }

    /// Takes in the `state` of the camp over there.
    pub fn receive(
        &mut self,
        (state, pack): (WorkState, Attachment),
        winner: Winner,
        progress: &dyn Progress,
    ) -> Result<()> {
        let repo = &self.project.repo;
        repo.add_strangers_work(&state, pack.into_file()?)?;
        if winner != Winner::Here
            && let Some(cut_off) = self.take_cut_off()
        {
            return self.follow_after_kill(&cut_off, state, progress);
        }
        if self.agreement.as_ref().is_some_and(|it| !it.is_arriving && it.there == state) {
            return Ok(());
        }
        let now = self.state()?;
        if now.has_work_of(&state) {
            return self.agree(now, state);
        }
        let has_changed_here = self.agreement.as_ref().is_none_or(|it| it.here != now);
        if winner == Winner::Here || (winner == Winner::WhoeverChanged && has_changed_here) {
            return self.set_aside(state, progress);
        }
        if has_changed_here {
            self.keep_and_warn(&now, "here", progress)?;
        }
        self.follow(&now, state)
    }

    pub fn agree(&mut self, here: WorkState, there: WorkState) -> Result<()> {
        self.save(Agreement { here, there, is_arriving: false, at: Timestamp::now() })
    }

    fn take_cut_off(&mut self) -> Option<Agreement> {
        self.agreement.take_if(|it| it.is_arriving)
    }

    /// Keeps `there` in a commit, and has the next handover replace it with the camp here.
    fn set_aside(&mut self, there: WorkState, progress: &dyn Progress) -> Result<()> {
        self.keep_and_warn(&there, "on its machine", progress)?;
        self.agree(there.clone(), there)
    }

    fn keep_and_warn(&self, loser: &WorkState, place: &str, progress: &dyn Progress) -> Result<()> {
        let kept = self.project.repo.keep_work_state(loser, &self.task.camp_base)?.short();
        progress.warn(&format!(
            "what had changed in its camp {place} has given way, and is kept as commit {kept}"
        ));
        Ok(())
    }

    /// Somebody may have worked in the half-written camp since.
    fn follow_after_kill(
        &mut self,
        cut_off: &Agreement,
        there: WorkState,
        progress: &dyn Progress,
    ) -> Result<()> {
        let (now, ends) = (self.state()?, [&cut_off.here, &cut_off.there]);
        let is_unedited = ends.iter().any(|end| end.tip == now.tip)
            && ends.iter().any(|end| end.head == now.head)
            && ends.iter().any(|end| end.files == now.files);
        if !now.has_work_of(&there) {
            let kept = self.project.repo.keep_work_state(&now, &self.task.camp_base)?.short();
            if !is_unedited {
                progress.warn(&format!(
                    "its camp here was half-written, and what it held is kept as commit {kept}"
                ));
            }
        }
        self.follow(&now, there)
    }

    fn follow(&mut self, now: &WorkState, there: WorkState) -> Result<()> {
        let (here, at) = (now.clone(), Timestamp::now());
        self.save(Agreement { here, there: there.clone(), is_arriving: true, at })?;
        self.worktree.set_work_state(&self.project.repo, &self.task.camp_branch, [now, &there])?;
        self.agree(self.state()?, there)
    }

    fn save(&mut self, agreement: Agreement) -> Result<()> {
        self.agreement
            .insert(agreement)
            .save(&self.project.store.run(self.task.id).remote_agreement())
    }
}
