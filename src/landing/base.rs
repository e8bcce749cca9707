//! What every way of moving a base shares: the lock, the result, and the mark in the record.

use anyhow::Result;
use serde::Serialize;

use crate::git::{BranchName, CommitId};
use crate::progress::Progress;
use crate::project::Project;
use crate::store::Lock;
use crate::task::work::commit_range::CommitRange;
use crate::task::{Task, Transition};

#[derive(Clone, Debug, Serialize)]
pub struct Landed {
    pub base: BranchName,
    /// Where the base is now.
    pub commit: Option<CommitId>,
    /// How many commits it gained. Zero, if it had the work already.
    pub commits: usize,
    pub rebased: bool,
    /// How many checks passed.
    pub checks: usize,
    /// Whether one of them passed only on a retry.
    pub flaky: bool,
    /// Whether the same files had passed them before, so that they did not run now.
    pub checked_earlier: bool,
}

impl Landed {
    pub(super) fn nothing(base: BranchName) -> Self {
        Self {
            base,
            commit: None,
            commits: 0,
            rebased: false,
            checks: 0,
            flaky: false,
            checked_earlier: false,
        }
    }

    pub(super) fn already(project: &Project, base: &BranchName) -> Result<Self> {
        Ok(Self { commit: project.repo.tip(base)?, ..Self::nothing(base.clone()) })
    }
}

/// The project's turn to move a base.
pub(super) struct LandingLock {
    _lock: Lock,
}

impl LandingLock {
    pub fn take(project: &Project, progress: &dyn Progress) -> Result<Self> {
        let path = project.store.landing_lock();
        let lock = Lock::acquire_saying(&path, "another landing to finish", progress)?;
        if let Some(folder) = project.repo.undo_cut_off_landing(progress)? {
            progress
                .warn(&format!("took back what a killed landing had left in {}", folder.display()));
        }
        Ok(Self { _lock: lock })
    }

    /// Undoes a killed landing now, since its files would otherwise seem to be in the way.
    pub fn undo_cut_off(project: &Project, progress: &dyn Progress) -> Result<()> {
        if project.repo.has_cut_off_landing() {
            Self::take(project, progress).map(drop)
        } else {
            Ok(())
        }
    }
}

pub(super) fn mark_landed(
    task: &mut Task,
    range: CommitRange,
    base: &BranchName,
    summary: String,
) -> Result<()> {
    task.apply(Transition::Land { summary })?;
    (task.camp_base, task.internal.stack) = (base.clone(), None);
    task.attempt.base_commit = Some(range.start);
    let landing = &mut task.internal.landing;
    (landing.landed, landing.onto) = (Some(range.tip), None);
    (landing.at_work, landing.batched_on) = (None, None);
    Ok(())
}
