//! What a camp holds and a snapshot cannot: it is moved to `salvage/<task>/<snapshot>/`, and back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::locked_slot::LockedSlot;
use super::{Pool, Snapshot, ledger};
use crate::git::{Link, PrivateGit, is_real_folder};
use crate::progress::Progress;
use crate::store::{ProjectKey, ProjectStore, TaskId, atomic};

impl Pool<'_> {
    fn salvage_folder(self, task: TaskId, snapshot: u32) -> PathBuf {
        self.project.store.salvage(task).join(snapshot.to_string())
    }
}

/// Moves the whole camp of a task whose repository is gone, and tells where to if it had one.
pub fn salvage_without_repository(
    store: &ProjectStore,
    key: &ProjectKey,
    task: TaskId,
) -> Result<Option<PathBuf>> {
    ledger::update(store, |slots| {
        let Some(slot) = slots.extract_if(.., |slot| slot.leased_by == Some(task)).next() else {
            return Ok(None);
        };
        let (camp, folder) = (store.camp(slot.number, key.repo()), store.salvage(task).join("0"));
        if camp.symlink_metadata().is_ok() {
            atomic::relocate(&camp, &folder.join(key.repo()))?;
        }
        Ok(folder.exists().then_some(folder))
    })
}

impl LockedSlot<'_> {
    /// Moves out what `snapshot` names, and tells where to if there was anything. What has been
    /// moved already is passed over, so a kill half-way does no harm.
    pub fn salvage(&self, task: TaskId, snapshot: Option<&Snapshot>) -> Result<Option<PathBuf>> {
        let folder = self.pool.salvage_folder(task, snapshot.map_or(0, |taken| taken.number));
        let (worktree, link) = self.locate()?;
        if link == Link::Foreign {
            atomic::relocate(&self.path(), &folder.join(self.pool.project.key.repo()))?;
        }
        if let Some(private) = self.pool.private_git(self.slot.number)?.filter(PrivateGit::is_ahead)
        {
            private.move_to(&folder.join("sandbox.git"))?;
        }
        if let Some((worktree, snapshot)) = worktree.zip(snapshot) {
            for path in snapshot.manifest.nested.iter().map(Path::new) {
                if is_within(worktree.path(), path) && !is_within(&folder, path) {
                    worktree.make_self_contained(path)?;
                    atomic::relocate(&worktree.path().join(path), &folder.join(path))?;
                }
            }
            for path in snapshot.manifest.modules.iter().map(Path::new) {
                if is_within(worktree.git_dir(), path) {
                    worktree.release_module(path, &folder.join(path))?;
                }
            }
        }
        Ok(folder.exists().then_some(folder))
    }

    /// Moves what was salvaged back into a camp that has just been restored.
    pub fn bring_back_salvage(&self, snapshot: &Snapshot, progress: &dyn Progress) -> Result<()> {
        let (camp, folder) =
            (self.path(), self.pool.salvage_folder(snapshot.task, snapshot.number));
        let salvaged = snapshot.manifest.nested.iter().map(Path::new);
        for path in salvaged.filter(|path| is_within(&folder, path)) {
            let parent = path.parent().unwrap_or(Path::new(""));
            fs::create_dir_all(camp.join(parent))?;
            ensure!(is_real_folder(&camp, parent), "a link is in the way of {}", path.display());
            // At most a fresh clone of a submodule is there.
            atomic::remove_all(&camp.join(path))?;
            atomic::relocate(&folder.join(path), &camp.join(path))?;
            // Each goes only if it is empty now.
            let emptied = folder.join(parent);
            let _ = emptied.ancestors().take(path.iter().count() + 1).try_for_each(fs::remove_dir);
        }
        if folder.exists() {
            progress.warn(&format!("what has no place in the camp stays in {}", folder.display()));
        }
        Ok(())
    }
}

/// Whether `path` exists under `root`, with no link on the way to it.
fn is_within(root: &Path, path: &Path) -> bool {
    root.join(path).symlink_metadata().is_ok()
        && path.parent().is_some_and(|parent| is_real_folder(root, parent))
}
