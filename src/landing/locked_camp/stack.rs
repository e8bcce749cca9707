//! A mission in a batch, on top of others that may yet be refused.
//!
//! Its camp is rebased off its branch. So whatever becomes of the batch, the branch never holds
//! another mission's commits before the base does.

use anyhow::{Result, ensure};

use super::LockedCamp;
use crate::git::CommitId;
use crate::task::work::commit_range::CommitRange;

impl LockedCamp<'_> {
    fn is_stacked(&self) -> bool {
        self.lock.is_some() && self.checked_out.is_none()
    }

    /// Takes the camp off its branch, for a rebase of `range` onto `others`.
    pub fn stack(&mut self, range: CommitRange, others: CommitId) -> Result<()> {
        self.begin(|task| {
            task.attempt.base_commit = Some(range.start);
            task.internal.landing.stacked_on = Some(others);
            task.internal.landing.rewritten = Some(range.tip);
        })?;
        self.checked_out = None;
        self.worktree.detach(range.tip)
    }

    /// Moves the branch to `range`, which is checked out, now that the base has what lies under that.
    pub fn adopt(&mut self, range: CommitRange) -> Result<()> {
        if self.is_stacked() {
            let branch = &self.task.camp_branch;
            self.repo().move_branch(branch, self.tip()?, range.tip)?;
            self.worktree.attach(branch)?;
            self.checked_out = Some(branch.clone());
            self.task.internal.landing.onto = Some(range.start);
        }
        Ok(())
    }

    /// Takes the camp back to its branch, which has not moved.
    pub(super) fn unstack(&mut self) -> Result<()> {
        if !self.is_stacked() {
            return Ok(());
        }
        ensure!(self.worktree.operation().is_none(), "its rebase is half done");
        let (branch, tip, head) = (self.task.camp_branch.clone(), self.tip()?, self.head()?);
        if self.refuse_changed().is_err() {
            let saved = self.worktree.save_changes(&self.worktree.status()?, (None, tip))?;
            self.warn(&format!(
                "the soldier of {} began to work while its camp was in a batch; \
                 what it did there is kept as commit {}",
                self.task.name,
                saved.short()
            ));
        }
        let go_back = || self.worktree.return_to((&branch, tip), head, &self.uninterruptible);
        self.step_history().kept_through(go_back)?;
        self.checked_out = Some(branch);
        self.worktree.follow_submodules(&self.task.checkout, &self.progress)
    }

    /// After a kill: the branch follows the camp if that has landed, and else the camp goes back.
    pub(super) fn recover_stacked(&mut self, others: CommitId) -> Result<()> {
        let (repo, head) = (self.repo(), self.head()?);
        let has_landed = self.worktree.operation().is_none()
            && head != others
            && repo.has_commit(others)
            && repo.reaches(head, others)?
            && repo
                .tip(&self.task.camp_base)?
                .map_or(Ok(false), |base| repo.reaches(base, head))?;
        if has_landed {
            let tip = self.tip()?;
            self.task.internal.landing.note_rewrite(tip, head);
            self.checked_out = None;
            self.adopt(CommitRange { start: others, tip: head })
        } else {
            self.put_back(self.tip()?, "an interrupted batch")
        }
    }
}
