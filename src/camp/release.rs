//! Taking a camp and a branch from a task whose work is in a snapshot.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::locked_slot::LockedSlot;
use super::{Contents, Pool, Slot, Snapshot, State, include, ledger};
use crate::git::{CommitId, Link, Repo, WorktreeStatus};
use crate::progress::Progress;
use crate::store::TaskId;

#[derive(Debug, Default)]
pub struct Released {
    pub camp: Option<CampOutcome>,
    /// Where the things went that git cannot hold.
    pub salvage: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CampOutcome {
    Pooled,
    Removed,
}

impl<'project> Pool<'project> {
    /// Deletes the task's branch, and cleans its camp for the pool at the commit `idle_at`. The camp
    /// is removed instead if `keep` are idle already. None of the task's processes may be alive.
    pub fn release(
        self,
        contents: &Contents,
        snapshot: Option<&Snapshot>,
        idle_at: Option<CommitId>,
        keep: usize,
        progress: &dyn Progress,
    ) -> Result<Released> {
        let Some(mut locked) = self.lock_slot_of(contents.task, progress)? else {
            self.release_branch(snapshot, progress)?;
            return Ok(Released::default());
        };
        progress.step("Clearing the camp");
        let salvage = locked.begin_clearing(contents.task, snapshot, progress)?;
        let has_room = |slots: &[Slot]| slots.iter().filter(|it| it.is_spare()).count() < keep;
        let pooled = match contents.head {
            Some(head) if has_room(&self.slots()?) => {
                let idle_at = idle_at.unwrap_or(head);
                // One that cannot be cleaned, as for a read-only folder, can still be removed.
                let is_clean =
                    locked.clean(&contents.status, head, idle_at, progress).unwrap_or(false);
                is_clean && locked.return_to_pool(idle_at, keep)?
            }
            _ => false,
        };
        if !pooled {
            locked.remove(progress)?;
        }
        Ok(Released {
            camp: Some(if pooled { CampOutcome::Pooled } else { CampOutcome::Removed }),
            salvage,
        })
    }

    /// Finishes what a command that was killed while it cleared the task's camp had begun.
    pub fn finish_clearing(self, task: TaskId, progress: &dyn Progress) -> Result<()> {
        self.lock_slot_unless_cleared(task, progress).map(drop)
    }

    /// As [`Self::finish_clearing`], and gives the task's camp if it still has one.
    pub(super) fn lock_slot_unless_cleared(
        self,
        task: TaskId,
        progress: &dyn Progress,
    ) -> Result<Option<LockedSlot<'project>>> {
        match self.lock_slot_of(task, progress)? {
            Some(mut locked) if locked.slot.state == State::Clearing => {
                let snapshot = self.pending_snapshot(task)?;
                locked.begin_clearing(task, snapshot.as_ref(), progress)?;
                locked.remove(progress).map(|_| None)
            }
            locked => Ok(locked),
        }
    }

    /// Deletes the branch that `snapshot` holds, unless it has moved or is checked out.
    pub fn release_branch(
        self,
        snapshot: Option<&Snapshot>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let Some((snapshot, tip)) = snapshot.zip(snapshot.and_then(Snapshot::tip)) else {
            return Ok(());
        };
        let branch = &snapshot.manifest.branch;
        let own_camp = self.slot_of(snapshot.task)?.map(|slot| self.path(slot.number));
        let other = self.project.repo.other_worktree_using(branch, own_camp.as_deref())?;
        if branch.task() != Some(snapshot.task) {
            progress.warn(&format!("the branch {branch} stays, since vx did not make it"));
        } else if let Some(other) = other {
            let other = other.display();
            progress.warn(&format!("the branch {branch} stays, since {other} has it checked out"));
        } else if !self.project.repo.delete_ref(&branch.reference(), tip)? {
            progress.warn(&format!("the branch {branch} stays, since it has moved"));
        }
        Ok(())
    }
}

impl LockedSlot<'_> {
    /// After this, nothing in the camp is anybody's work.
    fn begin_clearing(
        &mut self,
        task: TaskId,
        snapshot: Option<&Snapshot>,
        progress: &dyn Progress,
    ) -> Result<Option<PathBuf>> {
        let number = snapshot.map(|snapshot| snapshot.number);
        self.update(|slot| (slot.state, slot.snapshot) = (State::Clearing, number))?;
        let salvage = self.salvage(task, snapshot)?;
        if let (Some(worktree), _) = self.locate()?
            && let Some((snapshot, head)) = snapshot.zip(snapshot.and_then(Snapshot::head))
        {
            worktree.remove_dead_locks(&snapshot.manifest.branch)?;
            worktree.detach(head)?;
        }
        self.pool.release_branch(snapshot, progress)?;
        Ok(salvage)
    }

    /// Leaves nothing but the files of `idle_at` and the ignored ones, and tells whether that worked.
    pub fn clean(
        &self,
        status: &WorktreeStatus,
        head: CommitId,
        idle_at: CommitId,
        progress: &dyn Progress,
    ) -> Result<bool> {
        let (Some(worktree), Link::Sound) = self.locate()? else { return Ok(false) };
        self.clear_sandbox()?;
        // The soldier may have changed the sparse patterns, or the user the filters.
        if Some(Repo::open(worktree.path())?.checkout_recipe()?) != self.slot.recipe {
            return Ok(false);
        }
        self.pool
            .step_history(self.slot.number)
            .keep_valid_during(|| worktree.reset(status, head, idle_at))?;
        worktree.sync_submodules(self.pool.project.checkout().path(), progress)?;
        let left = worktree.refresh()?;
        worktree.accept_unnormalized(&left.unnormalized)?;
        include::remove(self, &left.ignored)?;
        Ok(left.is_clean())
    }

    /// Hands a clean camp to the pool, unless `keep` are idle already.
    pub fn return_to_pool(&mut self, commit: CommitId, keep: usize) -> Result<bool> {
        ledger::update(&self.pool.project.store, |slots| {
            let has_room = slots.iter().filter(|slot| slot.is_spare()).count() < keep;
            if has_room {
                self.slot.assign(None, State::Ready);
                self.slot.commit = Some(commit);
                self.enter(slots);
            }
            Ok(has_room)
        })
    }
}
