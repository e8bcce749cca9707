//! Making idle camps ahead of need, and removing those that are not needed.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::Serialize;
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::locked_slot::delete_trash;
use super::{FailedStep, Output, Pool, Slot, State};
use crate::context::Context;
use crate::progress::Progress;
use crate::project::Settings;
use crate::refusal::refusal;
use crate::store::{Lock, atomic};

/// A camp that was removed, or would be.
#[derive(Debug, Serialize)]
pub struct Removed {
    pub path: PathBuf,
    /// What it took up on the disk.
    pub bytes: u64,
}

impl Pool<'_> {
    /// Brings the idle camps to the checkout's HEAD, makes more until there are `count`, and tells
    /// how many it made.
    pub fn warm(self, count: usize, settings: &Settings, context: &Context) -> Result<usize> {
        let source = self.source(self.project.checkout().path())?;
        let commit = source.head()?.with_context(|| {
            refusal!("the repository has no commit yet").hint("make one with `git commit`")
        })?;
        self.project.register()?;
        let spare = || anyhow::Ok(self.slots()?.into_iter().filter(Slot::is_spare));
        if settings.setup.iter().any(|step| step.inputs.is_some()) {
            let lock = self.project.store.refresh_lock();
            let _lock = Lock::acquire_waiting(&lock, "idle camps to be set up", context.progress)?;
            spare()?.try_for_each(|it| {
                self.refresh(it, commit, (settings, Output::Nowhere), context)
            })?;
        }
        let wanted = count.saturating_sub(spare()?.count());
        for _ in 0..wanted {
            let (state, recipe) = (State::Preparing, Some(source.recipe.clone()));
            let mut locked = self.new_locked_slot(Slot { state, recipe, ..Slot::default() })?;
            let (files, how) = ((&source, None, commit), (settings, Output::Nowhere));
            let made = locked.prepare_spare(files, how, context, |runner| {
                let ran = runner.set_up(&settings.setup, context.progress);
                runner.tear_down(context.progress);
                ran.map_err(FailedStep::with_output)
            });
            if let Err(error) = made {
                return locked.remove(context.progress).and(Err(error));
            }
        }
        Ok(wanted)
    }

    /// Removes the idle camps beyond the first `keep`, and what killed commands have left. One in which
    /// somebody has worked is set aside instead.
    pub fn trim(self, keep: usize, dry_run: bool, progress: &dyn Progress) -> Result<Vec<Removed>> {
        let (idle, others): (Vec<_>, Vec<_>) = self.slots()?.into_iter().partition(Slot::is_spare);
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
            let is_taken = slot.is_spare() && !dry_run;
            let locked = if is_taken { self.claim_spare(slot) } else { self.try_lock_slot(slot) };
            let Some(mut locked) = locked? else { continue };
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
