//! Camps: the pooled worktrees that soldiers work in.

mod include;
mod ledger;
mod ports;
pub mod setup;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::{BranchName, CommitId};
use crate::progress::Progress;
use crate::project::Project;
use crate::store::{TaskId, atomic};
use ledger::Ledger;

/// A project's camps.
pub struct Pool<'project> {
    project: &'project Project,
}

/// What a task asks of the pool.
pub struct Lease<'a> {
    pub task: TaskId,
    pub branch: &'a BranchName,
    /// Where the branch starts, unless it exists already.
    pub commit: CommitId,
    /// The worktree that `.worktreeinclude` copies from.
    pub checkout: &'a Path,
}

#[derive(Clone, Debug)]
pub struct Camp {
    pub slot: u32,
    pub path: PathBuf,
    /// The first of its ten ports.
    pub port: u16,
}

impl<'project> Pool<'project> {
    pub fn of(project: &'project Project) -> Self {
        Self { project }
    }

    /// Gives the task a camp on its branch. One that it has already is left as it is.
    pub fn lease(&self, lease: &Lease, progress: &dyn Progress) -> Result<Camp> {
        let Project { home, store, key, repo, .. } = self.project;
        self.project.register()?;
        let mut ledger = Ledger::open(store)?;
        let slot = ledger.slot_for(lease.task, lease.branch);
        ledger.save()?;
        let path = store.camp(slot, key.repo());
        atomic::make_parent(&path)?;
        if !path.exists() {
            progress.step("Making a camp");
            repo.add_worktree(&path, lease.branch, lease.commit)?;
            include::copy(lease.checkout, &path)?;
        }
        Ok(Camp { slot, port: ports::claim(home, &path)?, path })
    }
}
