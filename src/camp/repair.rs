//! The pool's part in finding and repairing a state that has come apart.

use anyhow::Result;

use super::{Pool, Slot, State, ledger};
use crate::git::{BranchName, CommitId, Link, Worktree};
use crate::store::{Lock, TaskId};

impl Pool<'_> {
    /// Whether a command is at work on the camp.
    pub fn is_busy(self, slot: u32) -> bool {
        Lock::is_held(&self.project.store.slot_lock(slot))
    }

    pub fn link(self, slot: u32) -> Result<Link> {
        Ok(self.locate(slot)?.1)
    }

    /// The worktree of the task's camp, if that is ready and so may hold work.
    pub fn worktree_of(self, task: TaskId) -> Result<Option<Worktree>> {
        let slot = self.slot_of(task)?.filter(|slot| slot.state == State::Ready);
        slot.map_or(Ok(None), |slot| Ok(self.locate(slot.number)?.0))
    }

    /// The camps that git knows of and the ledger does not.
    pub fn unlisted(self) -> Result<Vec<(u32, Worktree)>> {
        let numbered = |worktree: Worktree| {
            let number = worktree.path().parent()?.file_name()?.to_str()?.parse().ok()?;
            (self.path(number) == worktree.path()).then_some((number, worktree))
        };
        let mut camps: Vec<_> =
            self.project.repo.own_worktrees()?.into_iter().filter_map(numbered).collect();
        let slots = self.slots()?;
        camps.retain(|&(number, _)| {
            !self.is_busy(number) && slots.iter().all(|slot| slot.number != number)
        });
        Ok(camps)
    }

    /// Moves a damaged ledger out of the way, and tells whether it did. All camps are then unlisted.
    pub fn set_ledger_aside(self) -> Result<bool> {
        ledger::set_aside(&self.project.store)
    }

    /// Enters a camp in the ledger as it stands: leased to `lessee`, or else set aside.
    pub fn add_to_ledger(self, number: u32, lessee: Option<(TaskId, &BranchName)>) -> Result<()> {
        let repo = &self.project.repo;
        let mut slot = Slot { number, ..Slot::default() };
        slot.assign(lessee, if lessee.is_some() { State::Ready } else { State::SetAside });
        // A HEAD that some branch reaches is nobody's work, so the camp may turn out to be idle.
        let branches = repo.refs_under("refs/heads/")?;
        let known: Vec<_> = branches.into_iter().map(|(_, tip)| tip).collect();
        if let Some(head) = self.head(number)?.filter(|_| lessee.is_none()) {
            slot.commit = repo.commits_beyond(head, &known)?.is_empty().then_some(head);
        }
        ledger::update(&self.project.store, |slots| {
            slots.retain(|other| other.number != number);
            slots.push(slot);
            Ok(())
        })
    }

    /// Returns a camp that was set aside to the pool, if the work in it has been taken out.
    pub fn return_set_aside(self, slot: &Slot) -> Result<bool> {
        let Some(mut locked) = self.try_lock_slot(slot.clone())? else { return Ok(false) };
        let is_untouched = self.is_untouched(slot)?;
        if is_untouched {
            locked.update(|slot| slot.state = State::Ready)?;
        }
        Ok(is_untouched)
    }

    /// The branch that the camp has checked out.
    pub fn branch(self, slot: u32) -> Result<Option<BranchName>> {
        Ok(self.locate(slot)?.0.and_then(|worktree| worktree.branch()))
    }

    /// Where the camp's HEAD is, or last was if its branch has been deleted under it.
    pub fn head(self, slot: u32) -> Result<Option<CommitId>> {
        let Some(worktree) = self.locate(slot)?.0 else { return Ok(None) };
        let repo = &self.project.repo;
        let last = || worktree.head_history().into_iter().rfind(|&commit| repo.has_commit(commit));
        Ok(worktree.head(repo)?.or_else(last))
    }

    /// Makes a task's branch at `commit`, and puts the camp's HEAD on it if that is detached there.
    pub fn create_branch(self, slot: u32, branch: &BranchName, commit: CommitId) -> Result<()> {
        let repo = &self.project.repo;
        repo.create_ref(&branch.reference(), commit)?;
        match self.locate(slot)?.0 {
            Some(worktree)
                if worktree.branch().is_none() && worktree.head(repo)? == Some(commit) =>
            {
                worktree.attach(branch)
            }
            _ => Ok(()),
        }
    }
}
