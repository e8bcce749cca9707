//! One camp, under its lock.
//!
//! Its path comes from its number and from no stored text, and nothing is cleaned or deleted unless
//! git's own registration agrees. So no damaged record can turn `vx` on a folder of the user's.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Camp, Pool, Slot, State, ledger};
use crate::git::{Link, Worktree, WorktreeStatus};
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::store::{Lock, TaskId, atomic};

pub struct LockedSlot<'project> {
    pub pool: Pool<'project>,
    pub slot: Slot,
    _lock: Lock,
}

impl<'project> Pool<'project> {
    /// The camp of `task`, once no other command is at work on it.
    pub(super) fn lock_slot_of(
        self,
        task: TaskId,
        progress: &dyn Progress,
    ) -> Result<Option<LockedSlot<'project>>> {
        while let Some(seen) = self.slot_of(task)? {
            let path = self.project.store.slot_lock(seen.number);
            let lock = Lock::acquire_waiting(&path, "another command to leave the camp", progress)?;
            if let Some(slot) = self.slot_of(task)?.filter(|slot| slot.number == seen.number) {
                return Ok(Some(LockedSlot { pool: self, slot, _lock: lock }));
            }
        }
        Ok(None)
    }

    /// The camp that `seen` describes, unless it is busy or has changed since.
    pub(super) fn try_lock_slot(self, seen: Slot) -> Result<Option<LockedSlot<'project>>> {
        let Some(lock) = Lock::try_acquire(&self.project.store.slot_lock(seen.number))? else {
            return Ok(None);
        };
        Ok(self.slots()?.contains(&seen).then_some(LockedSlot {
            pool: self,
            slot: seen,
            _lock: lock,
        }))
    }

    /// Enters `slot` in the ledger under the lowest number that nothing has a claim to.
    pub(super) fn new_locked_slot(self, mut slot: Slot) -> Result<LockedSlot<'project>> {
        let store = &self.project.store;
        ledger::update(store, |slots| {
            let registered = self.project.repo.own_worktrees()?;
            loop {
                slot.number += 1;
                let path = self.path(slot.number);
                let taken = slots.iter().any(|other| other.number == slot.number)
                    || path.symlink_metadata().is_ok()
                    || registered.iter().any(|worktree| worktree.path() == path);
                if !taken && let Some(lock) = Lock::try_acquire(&store.slot_lock(slot.number))? {
                    slots.push(slot.clone());
                    return Ok(LockedSlot { pool: self, slot, _lock: lock });
                }
            }
        })
    }

    /// A camp's registration, and how its folder stands to that. A broken link is repaired.
    pub(super) fn locate(self, slot: u32) -> Result<(Option<Worktree>, Link)> {
        let path = self.path(slot);
        if let Some(folder) = path.parent() {
            ensure!(
                !folder.is_symlink(),
                refusal!("{} is a link, and vx follows none", folder.display()).hint("remove it")
            );
        }
        let worktree = self.project.repo.own_worktree_at(&path)?;
        let link = match (Link::of(&path, worktree.as_ref()), &worktree) {
            (Link::Broken, Some(worktree)) => worktree.relink().map(|()| Link::Sound)?,
            (link, _) => link,
        };
        Ok((worktree, link))
    }

    /// Whether an idle camp is as it was left, so that nothing is lost by reusing or removing it.
    pub(super) fn is_untouched(self, slot: &Slot) -> Result<bool> {
        let (worktree, link) = self.locate(slot.number)?;
        let Some(worktree) = worktree else { return Ok(link == Link::Missing) };
        if link == Link::Foreign
            || worktree.branch().is_some()
            || worktree.head(&self.project.repo)? != slot.commit
            // It was left with no reflog, so an entry there is somebody's commit or checkout.
            || worktree.remembered_commits().iter().any(|&commit| Some(commit) != slot.commit)
            || worktree.autostash().is_some()
            || !worktree.modules_with_work().is_empty()
        {
            return Ok(false);
        }
        let is_clean =
            |status: WorktreeStatus| status.is_clean() && worktree.nested_work(&status).is_empty();
        Ok(worktree.status().is_ok_and(is_clean))
    }
}

impl LockedSlot<'_> {
    pub fn path(&self) -> PathBuf {
        self.pool.path(self.slot.number)
    }

    pub fn camp(&self) -> Result<Camp> {
        self.pool.camp(self.slot.number)
    }

    pub fn locate(&self) -> Result<(Option<Worktree>, Link)> {
        self.pool.locate(self.slot.number)
    }

    /// The list of the files that were [included](super::include) for its task.
    pub fn included_list(&self) -> PathBuf {
        self.pool.project.store.included(self.slot.number)
    }

    pub fn forget_included(&self) -> Result<()> {
        atomic::remove(&self.included_list())
    }

    /// Changes the camp's entry in the ledger.
    pub fn update(&mut self, change: impl FnOnce(&mut Slot)) -> Result<()> {
        change(&mut self.slot);
        ledger::update(&self.pool.project.store, |slots| {
            self.enter(slots);
            Ok(())
        })
    }

    pub fn enter(&self, slots: &mut Vec<Slot>) {
        slots.retain(|slot| slot.number != self.slot.number);
        slots.push(self.slot.clone());
    }

    /// Sets an idle camp aside if somebody has worked in it, and tells whether it is still idle.
    pub fn confirm_idle(&mut self, progress: &dyn Progress) -> Result<bool> {
        let untouched = self.pool.is_untouched(&self.slot)?;
        if !untouched {
            self.update(|slot| slot.state = State::SetAside)?;
            let path = self.path();
            progress.warn(&format!(
                "somebody has worked in the idle camp {}, so it is set aside; see `vx doctor`",
                path.display()
            ));
        }
        Ok(untouched)
    }

    /// Deletes the camp's folder and registration, and leaves its entry in the ledger.
    pub fn delete_folder(&self, progress: &dyn Progress) -> Result<()> {
        delete_trash(&self.move_to_trash()?, progress);
        Ok(())
    }

    /// Deletes the camp and its entry, and gives the folder of any files that would not go.
    pub fn remove(self, progress: &dyn Progress) -> Result<Option<PathBuf>> {
        let trash = self.move_to_trash()?;
        let delist = || {
            ledger::update(&self.pool.project.store, |slots| {
                slots.retain(|slot| slot.number != self.slot.number);
                Ok(())
            })
        };
        let delisted = delist();
        let left = (!delete_trash(&trash, progress)).then_some(trash);
        // On a full disk, there may be room only now.
        delisted.or_else(|_| delist()).map(|()| left)
    }

    /// Unregisters the camp, and moves its folder out of the way to be deleted. A rename cannot be
    /// cut in half, and a git that outlived a killed `vx` goes along with the folder.
    fn move_to_trash(&self) -> Result<PathBuf> {
        let (project, path) = (self.pool.project, self.path());
        let (worktree, link) = self.locate()?;
        ensure!(
            link != Link::Foreign,
            refusal!("{} is not a worktree that vx made, so it stays", path.display())
                .hint("move it away, and run `vx doctor --fix`")
        );
        // A restore that was cut off may have brought some of its salvage back already.
        if let Some((task, number)) = self.slot.leased_by.zip(self.slot.snapshot) {
            self.salvage(task, self.pool.try_snapshot(task, number)?.as_ref())?;
        }
        let trash = project.store.removed_camp(&format!("{:08x}", fastrand::u32(..)));
        if atomic::make_parent(&trash)
            .and_then(|()| Ok(atomic::if_present(atomic::rename(&path, &trash))?))
            .is_err()
        {
            // Even a rename may need room on the disk.
            atomic::remove_all(&path)?;
        }
        atomic::remove_all(&project.store.cargo_output(self.slot.number))?;
        atomic::remove_all(project.store.sandbox(self.slot.number).path())?;
        atomic::remove(&project.store.step_history(self.slot.number))?;
        if let Some(worktree) = worktree {
            worktree.unregister(&project.repo)?;
        }
        self.forget_included()?;
        // It stays if a soldier has put something beside its camp.
        let _ = path.parent().map(fs::remove_dir);
        Ok(trash)
    }
}

/// The camp has left the pool by now, so files that will not go are no reason to stop.
/// Tells whether they went.
pub fn delete_trash(trash: &Path, progress: &dyn Progress) -> bool {
    let removed = atomic::remove_all(trash);
    removed.inspect_err(|error| progress.warn(&format!("{error:#}; delete it yourself"))).is_ok()
}
