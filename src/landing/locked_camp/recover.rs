//! Clearing up after a landing whose `vx` or git was killed, or whose new objects were pruned.

use anyhow::{Error, Result};

use super::{LockedCamp, LockedTask};
use crate::context::Context;
use crate::exec::Mark;
use crate::task::work::repair;
use crate::task::{Target, Task};

/// Undoes what a killed landing has left in the task's camp, so that its soldier is not sent into that.
/// Tells whether there was one.
pub fn clear_up_after_kill(target: &Target, context: &Context) -> Result<bool> {
    let locked = LockedTask::take(target, context)?;
    if !is_cut_off(&locked.task) || locked.task.camp_path.is_none() {
        return Ok(false);
    }
    let mut camp = locked.enter_as_it_is(None)?;
    camp.recover().map_err(|error| camp.explain_damage(error))?;
    camp.leave_after(Ok(true))
}

/// As [`clear_up_after_kill`], for a caller that goes on even if that fails. Without it, a snapshot would
/// hold half a rebase, or the commits of other missions.
pub fn try_to_clear_up(target: &Target, context: &Context) {
    if target.task.internal.landing.at_work.is_some()
        && let Err(error) = clear_up_after_kill(target, context)
    {
        context.progress.warn_of(&error);
    }
}

/// Under the task's lock, whether a command began work in its camp and never left.
fn is_cut_off(task: &Task) -> bool {
    task.internal.landing.at_work == Some(task.internal.epoch)
}

impl LockedCamp<'_> {
    /// Ends the checks and the rebase that such a landing has left in the camp. Other changes stay,
    /// since anybody may have made them.
    pub(super) fn recover(&mut self) -> Result<()> {
        if !is_cut_off(&self.task) {
            return self.worktree.forget_put_back();
        }
        self.checked_out = Some(self.task.camp_branch.clone());
        Mark::checks(self.task.id).end_processes()?;
        self.worktree.remove_dead_locks(&self.task.camp_branch)?;
        if self.undo_damaged_rewrite()? {
            return Ok(());
        }
        let tip = self.tip()?;
        if let Some(others) = self.task.internal.landing.batched_on {
            // A put-back that was cut off was to a commit of the batch, which the branch must not get.
            self.worktree.forget_put_back()?;
            if self.worktree.branch().is_none()
                || self.worktree.has_remains_of_rebase(tip, others)?
            {
                self.recover_from_batch(others)?;
            } else if self.repo().has_commit(others) && self.repo().reaches(tip, others)? {
                // Its branch has followed the batch, and only its record has not.
                self.task.internal.landing.onto = Some(others);
            }
            self.worktree.catch_up_submodules(&self.task.checkout, &self.progress)
        } else if let Some(commit) =
            self.worktree.unfinished_put_back().filter(|&commit| self.repo().has_commit(commit))
        {
            self.put_back(commit, "an interrupted landing")?;
            self.worktree.forget_put_back()
        } else if let Some(onto) = self.task.internal.landing.onto
            && self.worktree.has_remains_of_rebase(tip, onto)?
        {
            self.put_back(tip, "an interrupted rebase").map(drop)
        } else if self.worktree.operation().is_none() {
            // git may have finished the rebase alone, and the submodules not have followed.
            self.worktree.catch_up_submodules(&self.task.checkout, &self.progress)
        } else {
            Ok(())
        }
    }

    /// Goes back to the tip from before the rebase or the squash, if that is whole and the camp is not.
    /// Tells whether it did.
    pub fn undo_damaged_rewrite(&self) -> Result<bool> {
        let Some(before) = self.task.internal.landing.rewritten else { return Ok(false) };
        let task_worktree = repair::task_worktree(self.project, &self.task)?;
        if task_worktree.damage()?.is_none()
            || !self.repo().is_whole(&[before], task_worktree.base)?
        {
            return Ok(false);
        }
        task_worktree.repair()?;
        self.put_back(before, "a rebase whose objects were pruned").map(|_| true)
    }

    /// Names the damage to the camp, if there is any, as the likely cause of `error`.
    pub(super) fn explain_damage(&self, error: Error) -> Error {
        repair::explain(self.project, &self.task, error)
    }
}
