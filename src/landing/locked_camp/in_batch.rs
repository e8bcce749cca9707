//! A mission in a batch, on top of others that may yet be refused.
//!
//! Its camp is rebased off its branch. So whatever becomes of the batch, the branch never holds
//! another mission's commits before the base does.

use anyhow::{Context, Result, ensure};

use super::LockedCamp;
use crate::git::CommitId;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;

impl LockedCamp<'_> {
    fn is_in_batch(&self) -> bool {
        self.lock.is_some() && self.checked_out.is_none()
    }

    /// Takes the camp off its branch, for a rebase of `range` onto `others`.
    pub fn join_batch(&mut self, range: CommitRange, others: CommitId) -> Result<()> {
        self.begin(|task| {
            task.attempt.base_commit = Some(range.start);
            task.internal.landing.batched_on = Some(others);
            task.internal.landing.rewritten = Some(range.tip);
        })?;
        self.checked_out = None;
        self.worktree.detach(range.tip)
    }

    /// Where the branch was when the camp left it.
    pub fn tip_before_batch(&self) -> Result<CommitId> {
        self.task.internal.landing.rewritten.context("its record does not say where its branch was")
    }

    /// Refuses if somebody has committed, or taken its branch, since `range` was made of it.
    pub fn refuse_moved(&self, range: CommitRange) -> Result<()> {
        let tip = if self.is_in_batch() { self.tip_before_batch()? } else { range.tip };
        ensure!(
            (self.tip()?, self.head()?) == (tip, range.tip),
            refusal!("its branch or its camp has moved meanwhile").hint("try again")
        );
        if self.is_in_batch() { self.refuse_shared_branch() } else { Ok(()) }
    }

    /// Off its branch, nothing else would keep what somebody has committed in the camp.
    fn save_foreign_commits(&self) -> Result<()> {
        let ours = self.task.internal.landing.same_work_as(self.tip_before_batch()?);
        if !ours.contains(&self.head()?) {
            let saved =
                self.worktree.save_changes(&self.worktree.status()?, (None, self.tip()?))?;
            self.warn(&format!(
                "somebody has committed in the camp of {} while that was in a batch; \
                 this is not on its branch, and is kept as commit {}",
                self.task.name,
                saved.short()
            ));
        }
        Ok(())
    }

    /// Moves the branch to `range`, which is checked out, now that the base has what lies under that.
    pub fn adopt(&mut self, range: CommitRange) -> Result<()> {
        if self.is_in_batch() {
            let branch = &self.task.camp_branch;
            if self.tip()? != range.tip {
                self.repo().move_branch(branch, self.tip_before_batch()?, range.tip)?;
            }
            self.save_foreign_commits()?;
            self.worktree.attach(branch)?;
            self.checked_out = Some(branch.clone());
            self.task.internal.landing.onto = Some(range.start);
        }
        Ok(())
    }

    /// Takes the camp back to its branch, which has not moved.
    pub(super) fn leave_batch(&mut self) -> Result<()> {
        if !self.is_in_batch() {
            return Ok(());
        }
        ensure!(self.worktree.operation().is_none(), "its rebase is half done");
        let (branch, tip, head) = (self.task.camp_branch.clone(), self.tip()?, self.head()?);
        self.save_foreign_commits()?;
        let go_back = || self.worktree.return_to((&branch, tip), head, &self.uninterruptible);
        self.step_history().keep_valid_during(go_back)?;
        self.checked_out = Some(branch);
        self.worktree.follow_submodules(&self.task.checkout, &self.progress)
    }

    /// After a kill: the branch follows the camp if that has landed, and else the camp goes back.
    pub(super) fn recover_from_batch(&mut self, others: CommitId) -> Result<()> {
        let (repo, head) = (self.repo(), self.head()?);
        let has_landed = self.worktree.operation().is_none()
            && head != others
            && [head, self.tip_before_batch()?].contains(&self.tip()?)
            && repo.has_commit(others)
            && repo.reaches(head, others)?
            && repo.branch_reaches(&self.task.camp_base, head)?;
        if has_landed {
            let before = self.tip_before_batch()?;
            self.task.internal.landing.note_rewrite(before, head);
            self.checked_out = None;
            self.adopt(CommitRange { start: others, tip: head })
        } else {
            self.put_back(self.tip()?, "an interrupted batch").map(drop)
        }
    }
}
