//! A camp's sandbox. Once a camp has one, what lies in it may be a sandboxed soldier's, its ignored files
//! too. So it serves only sandboxed tasks, until it is made anew.

use anyhow::Result;

use super::Pool;
use super::locked_slot::LockedSlot;
use crate::git::{Link, PrivateGit};
use crate::store::{SandboxDir, TaskId, atomic};

impl<'project> Pool<'project> {
    pub fn sandbox(self, slot: u32) -> Option<SandboxDir> {
        Some(self.project.store.sandbox(slot)).filter(|dir| dir.path().exists())
    }

    /// The git directory of the sandbox of the camp `slot`, if the camp has one and is a worktree.
    pub fn private_git(self, slot: u32) -> Result<Option<PrivateGit<'project>>> {
        let Some(sandbox) = self.sandbox(slot) else { return Ok(None) };
        let branch =
            self.slots()?.into_iter().find(|it| it.number == slot).and_then(|it| it.branch);
        let (worktree, link) = self.locate(slot)?;
        let (repo, worktree) = (&self.project.repo, worktree.filter(|_| link != Link::Foreign));
        Ok(worktree.map(|worktree| PrivateGit { repo, worktree, sandbox, branch }))
    }

    /// The same for the camp of `task`, if that is ready.
    pub fn private_git_of(self, task: TaskId) -> Result<Option<PrivateGit<'project>>> {
        self.ready_camp_of(task)?.map_or(Ok(None), |camp| self.private_git(camp.slot))
    }
}

impl LockedSlot<'_> {
    /// Gives the camp a sandbox, unless it has one.
    pub(super) fn make_sandbox(&self) -> Result<()> {
        let store = &self.pool.project.store;
        if self.pool.sandbox(self.slot.number).is_none() {
            // What a step has put into the user's own caches is not in the sandbox's.
            atomic::remove(&store.step_history(self.slot.number))?;
        }
        let dir = store.sandbox(self.slot.number);
        atomic::make_folder(dir.path()).and_then(|()| PrivateGit::write_link(&dir))
    }

    /// Takes from its sandbox what belongs to one task. The caches stay.
    pub(super) fn clear_sandbox(&self) -> Result<()> {
        let Some(dir) = self.pool.sandbox(self.slot.number) else { return Ok(()) };
        PrivateGit::discard(&dir)?;
        [dir.outbox(), dir.temporary()].iter().try_for_each(|folder| atomic::remove_all(folder))
    }
}
