//! Making idle camps ahead of need, and removing those that are not needed.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use serde::Serialize;
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::locked_slot::{LockedSlot, delete_trash};
use super::{Pool, Slot, State, setup};
use crate::context::Context;
use crate::git::CommitId;
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::store::atomic;

/// A camp that was removed, or would be.
#[derive(Debug, Serialize)]
pub struct Removed {
    pub path: PathBuf,
    /// What it took up on the disk.
    pub bytes: u64,
}

impl Pool<'_> {
    /// Makes camps at the checkout's HEAD until `count` are idle, and tells how many it made.
    pub fn warm(self, count: usize, scripts: &[String], context: &Context) -> Result<usize> {
        let checkout = self.project.checkout();
        let source = self.source(checkout.path())?;
        let commit = source.head()?.with_context(|| {
            refusal!("the repository has no commit yet").hint("make one with `git commit`")
        })?;
        self.project.register()?;
        let wanted = count.saturating_sub(self.slots()?.iter().filter(|s| s.is_idle()).count());
        for _ in 0..wanted {
            self.make_spare(&source, commit, context, |locked| {
                setup::run(self, &locked.camp()?, scripts, context)?;
                locked.tidy_after_setup(commit, context.progress)
            })?;
        }
        Ok(wanted)
    }

    /// Removes the idle camps beyond the first `keep`, and what killed commands have left. One in which
    /// somebody has worked is set aside instead.
    pub fn trim(self, keep: usize, dry_run: bool, progress: &dyn Progress) -> Result<Vec<Removed>> {
        let (idle, others): (Vec<_>, Vec<_>) = self.slots()?.into_iter().partition(Slot::is_idle);
        let is_abandoned = |slot: &Slot| slot.leased_by.is_none() && slot.state != State::SetAside;
        let (present, deleted): (Vec<_>, Vec<_>) =
            idle.into_iter().partition(|slot| self.path(slot.number).exists());
        let spare = present.into_iter().skip(keep).chain(deleted);
        let spare: Vec<_> = spare.chain(others.into_iter().filter(is_abandoned)).collect();

        let mut removed = Vec::new();
        let total = spare.len() as u64;
        progress.step("Removing idle camps");
        for trash in atomic::entries(&self.project.store.removed_camps())? {
            let before = Removed::measure(trash.clone());
            let left = (!dry_run && !delete_trash(&trash, progress)).then_some(trash);
            removed.push(before.less(left));
        }
        for (done, slot) in (0..).zip(spare) {
            progress.count(done, total);
            let Some(mut locked) = self.try_lock_slot(slot)? else { continue };
            let may_go = match (locked.slot.is_idle(), dry_run) {
                (false, _) => true,
                (true, true) => self.is_untouched(&locked.slot)?,
                (true, false) => locked.confirm_idle(progress)?,
            };
            if may_go {
                let before = Removed::measure(locked.path());
                removed.push(before.less(if dry_run { None } else { locked.remove(progress)? }));
            }
        }
        Ok(removed)
    }
}

impl LockedSlot<'_> {
    /// Takes out what set-up changed beyond ignored files, and hands the camp to the pool.
    fn tidy_after_setup(&mut self, commit: CommitId, progress: &dyn Progress) -> Result<()> {
        progress.step("Tidying the camp");
        // git reads a file again at every look, until it has written the index in a later second.
        let into_second = Timestamp::now().subsec_nanosecond().unsigned_abs();
        thread::sleep(Duration::from_millis(1020).saturating_sub(Duration::new(0, into_second)));
        let worktree = self.locate()?.0.context("set-up has removed the camp")?;
        let head = worktree.head(&self.pool.project.repo)?.unwrap_or(commit);
        ensure!(
            self.clean(&worktree.status()?, head, commit, progress)?,
            "a new camp does not stay clean after set-up, so none can be kept idle"
        );
        self.return_to_pool(commit, usize::MAX).map(drop)
    }
}

impl Removed {
    fn measure(path: PathBuf) -> Self {
        Self { bytes: disk_usage(&path), path }
    }

    /// What would not go has freed nothing.
    fn less(self, left: Option<PathBuf>) -> Self {
        Self { bytes: self.bytes.saturating_sub(left.map_or(0, |left| disk_usage(&left))), ..self }
    }
}

fn disk_usage(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten().filter_map(|file| file.metadata().ok());
    files.map(|file| file.blocks() * 512).sum()
}
