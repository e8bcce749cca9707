//! Camps: the pooled worktrees that soldiers work in.
//!
//! A camp is `preparing`, `ready` or `clearing`, and the pool's ledger says so before the work
//! begins. Only a ready camp can hold anybody's work. So whatever a kill leaves in the other two
//! states is thrown away whole, and never guessed at. An idle camp is `preparing` while it is
//! [refreshed](refresh).
//!
//! The ledger's lock covers the bookkeeping alone. Work on a camp is under that camp's own lock,
//! which is never waited for with the ledger's in hand.

mod include;
mod lease;
mod ledger;
mod locked_slot;
mod populate;
mod ports;
mod redirect;
mod refresh;
mod release;
mod repair;
mod runner;
mod salvage;
mod sandbox;
mod snapshot;
mod spare;
mod step_history;
mod warm_and_trim;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use ledger::{Slot, State};
pub use ports::all as ports;
pub use redirect::Redirect;
pub use release::CampOutcome;
pub use runner::{CampRunner, FailedStep, Output, RemoteCamp};
pub use salvage::salvage_without_repository;
pub use snapshot::{Contents, Snapshot};
pub use step_history::StepHistory;
pub use warm_and_trim::Removed;

use crate::git::{BranchName, CommitId, Link, Worktree};
use crate::project::{Project, Settings};
use crate::store::TaskId;

/// A project's camps.
#[derive(Clone, Copy)]
pub struct Pool<'project> {
    project: &'project Project,
}

/// What a task asks of the pool.
pub struct Lease<'a> {
    pub task: TaskId,
    pub branch: &'a BranchName,
    /// Where the branch starts, unless it exists already.
    pub commit: CommitId,
    /// The worktree that gives the camp its sparse patterns, submodules and included files.
    pub checkout: &'a Path,
    /// With these, it gets the camp in which their set-up has least to do.
    pub settings: Option<&'a Settings>,
    /// Whether the camp is to have nothing that an earlier set-up or task made.
    pub is_fresh: bool,
    pub is_sandboxed: bool,
}

#[derive(Clone, Debug)]
pub struct Camp {
    pub slot: u32,
    pub path: PathBuf,
    /// The first of its ten ports.
    pub port: u16,
    pub is_sandboxed: bool,
}

impl Camp {
    pub fn ports(&self) -> Range<u16> {
        self.port..self.port + ports::PER_CAMP
    }
}

impl<'project> Pool<'project> {
    pub fn of(project: &'project Project) -> Self {
        Self { project }
    }

    /// Every camp, by number.
    pub fn slots(self) -> Result<Vec<Slot>> {
        ledger::read(&self.project.store)
    }

    /// The camp that is leased to `task`, whatever the task's record says.
    pub fn slot_of(self, task: TaskId) -> Result<Option<Slot>> {
        Ok(self.slots()?.into_iter().find(|slot| slot.leased_by == Some(task)))
    }

    /// That camp, if it is whole enough to run something in.
    pub fn ready_camp_of(self, task: TaskId) -> Result<Option<Camp>> {
        let slot = self.slot_of(task)?.filter(|slot| slot.state == State::Ready);
        let slot = slot.filter(|slot| self.path(slot.number).is_dir());
        slot.map(|slot| self.camp(slot.number)).transpose()
    }

    /// The number and the worktree of that camp.
    pub fn sound_worktree_of(self, task: TaskId) -> Result<Option<(u32, Worktree)>> {
        let Some(Camp { slot, .. }) = self.ready_camp_of(task)? else { return Ok(None) };
        let (worktree, link) = self.locate(slot)?;
        Ok(worktree.filter(|_| link == Link::Sound).map(|worktree| (slot, worktree)))
    }

    pub fn camp(self, slot: u32) -> Result<Camp> {
        let (path, is_sandboxed) = (self.path(slot), self.sandbox(slot).is_some());
        Ok(Camp { slot, port: ports::claim(&self.project.home, &path)?, path, is_sandboxed })
    }

    pub fn path(self, slot: u32) -> PathBuf {
        self.project.store.camp(slot, self.project.key.repo())
    }
}
