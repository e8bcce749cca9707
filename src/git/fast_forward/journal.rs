//! The note by which a fast-forward that was cut off is undone.
//!
//! It exists while a fast-forward runs, whose processes hold a lock on it. So one that exists and is
//! not locked has lost them. It is empty until the files are about to be written.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::index::LockedIndex;
use super::undo::{Move, Undo};
use crate::git::program::is_transient;
use crate::git::repo::git_dirs;
use crate::git::worktree::is_camp;
use crate::git::{CommitId, Repo};
use crate::os::shell;
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::store::{Document, GitDir, Lock, atomic};

pub struct Journal {
    path: PathBuf,
    shared: File,
    _lock: Lock,
}

impl Repo {
    fn journal_path(&self) -> PathBuf {
        GitDir::at(self.common_dir()).landing_journal()
    }

    /// Whether a landing was killed while it moved its base.
    pub fn has_cut_off_landing(&self) -> bool {
        let path = self.journal_path();
        // One that ends in between has taken it along.
        path.exists() && !Lock::is_held(&path) && path.exists()
    }

    /// Takes back what such a landing has left in the user's worktree, and names that if it had
    /// written to it.
    pub fn undo_cut_off_landing(&self, progress: &dyn Progress) -> Result<Option<PathBuf>> {
        let path = self.journal_path();
        if !path.exists() {
            return Ok(None);
        }
        let lock = Lock::acquire_waiting(&path, "the git of another landing to end", progress)?;
        Journal::with(path, lock)?.close(self).context("cannot undo a landing that was cut off")
    }
}

impl Journal {
    pub fn open(repo: &Repo) -> Result<Self> {
        let path = repo.journal_path();
        let is_left_over = path.exists();
        let journal = Self::with(path.clone(), Lock::acquire(&path)?)?;
        if is_left_over {
            journal.undo(repo)?;
        }
        Ok(journal)
    }

    fn with(path: PathBuf, mut lock: Lock) -> Result<Self> {
        Ok(Self { path, shared: lock.share()?, _lock: lock })
    }

    /// A handle that keeps the journal locked.
    pub fn lock(&self) -> &File {
        &self.shared
    }

    pub fn note(&self, worktree: &Repo, from: CommitId, to: CommitId) -> Result<()> {
        self.write(&Move { worktree: worktree.git().folder().into(), from, to }.to_bytes()?)
    }

    /// In place, since the lock is on this very file.
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let written = self
            .shared
            .write_all_at(bytes, 0)
            .and_then(|()| self.shared.set_len(bytes.len() as u64));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Undoes the move that is noted, if any, and removes the journal.
    pub fn close(self, repo: &Repo) -> Result<Option<PathBuf>> {
        let undone = self.undo(repo)?;
        self.remove().map(|()| undone)
    }

    pub fn remove(self) -> Result<()> {
        atomic::remove(&self.path)
    }

    fn undo(&self, repo: &Repo) -> Result<Option<PathBuf>> {
        git_dirs(repo.common_dir())?
            .iter()
            .filter(|it| it.is_dir())
            .try_for_each(|it| LockedIndex::remove_remains(it))?;
        // Those of a killed `git update-ref` would stop the user's next commit.
        let is_of_a_ref = |lock: &PathBuf| {
            !lock.ends_with("index.lock")
                && !lock.ends_with("config.lock")
                && !lock.parent().is_some_and(is_camp)
        };
        repo.locks().remove_dead(repo.locks().all()?.into_iter().filter(is_of_a_ref))?;
        // One that is cut short was never acted on.
        let Ok(Some(noted)) = Move::load(&self.path) else { return Ok(None) };
        let since = self.path.metadata()?;
        let mut undone = None;
        if let Ok(worktree) = Repo::open(noted.worktree.as_ref()) {
            let lock = repo.locks().take(&worktree.own_dir().join("index"))?;
            let index = LockedIndex::with(&worktree, &self.shared, lock)?;
            let undo =
                Undo { index: &index, noted: &noted, since: (since.mtime(), since.mtime_nsec()) };
            match undo.run() {
                Ok(has_undone) => undone = has_undone.then(|| noted.worktree.clone().into()),
                Err(error) if is_transient(&error) => return Err(error),
                // It would fail again, and so stop every landing.
                Err(error) => {
                    let place = Path::new(&noted.worktree);
                    return atomic::remove(&self.path).and(Err(error.context(
                        refusal!("some files in {} could not be put back", place.display()).hint(
                            format!(
                                "`git -C {} status` shows them, and `git restore` brings them back",
                                shell::quote(place)
                            ),
                        ),
                    )));
                }
            }
        }
        self.write(b"").map(|()| undone)
    }
}
