//! The note by which a fast-forward that was cut off is undone.
//!
//! It exists while a fast-forward runs, whose processes hold a lock on it. So one that exists and is
//! not locked has lost them. It is empty except while the files are ahead of the branch.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::index::LockedIndex;
use crate::git::program::{Run, path_list};
use crate::git::trees::Scratch;
use crate::git::{CommitId, Repo, is_real_folder};
use crate::progress::Progress;
use crate::store::{Document, GitDir, Lock, atomic};

pub struct Journal {
    path: PathBuf,
    shared: File,
    _lock: Lock,
}

/// The files of `worktree` are being brought from one commit to another.
#[derive(Serialize, Deserialize)]
struct Move {
    worktree: OsString,
    from: CommitId,
    to: CommitId,
}

impl Document for Move {}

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

    pub fn clear(&self) -> Result<()> {
        self.write(b"")
    }

    /// In place, since the lock is on this very file.
    fn write(&self, bytes: &[u8]) -> Result<()> {
        fs::write(&self.path, bytes)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Undoes the move that is noted, if any, and removes the journal.
    pub fn close(self, repo: &Repo) -> Result<Option<PathBuf>> {
        let undone = self.undo(repo)?;
        atomic::remove(&self.path).map(|()| undone)
    }

    fn undo(&self, repo: &Repo) -> Result<Option<PathBuf>> {
        let mut git_dirs = atomic::entries(&GitDir::at(repo.common_dir()).registrations())?;
        git_dirs.push(repo.common_dir().to_owned());
        git_dirs
            .iter()
            .filter(|it| it.is_dir())
            .try_for_each(|it| LockedIndex::remove_remains(it))?;
        // One that is cut short was never acted on.
        let Ok(Some(noted)) = Move::load(&self.path) else { return Ok(None) };
        let since = self.path.metadata()?;
        let mut undone = None;
        if let Ok(worktree) = Repo::open(noted.worktree.as_ref()) {
            let lock = repo.locks().take(&worktree.own_dir().join("index"))?;
            let index = LockedIndex::with(&worktree, &self.shared, lock)?;
            let undo =
                Undo { index: &index, noted: &noted, since: (since.mtime(), since.mtime_nsec()) };
            undone = undo.run()?.then(|| noted.worktree.clone().into());
        }
        self.clear().map(|()| undone)
    }
}

/// Takes back only what is recognisably the move's own. The user may have worked there since.
struct Undo<'a> {
    index: &'a LockedIndex<'a>,
    noted: &'a Move,
    /// When the move began.
    since: (i64, i64),
}

impl Undo<'_> {
    /// Tells whether there was anything to undo.
    fn run(&self) -> Result<bool> {
        let (repo, Move { from, to, .. }) = (self.index.repo, self.noted);
        let Some(head) = repo.head()? else { return Ok(false) };
        let old = repo.tree_of(*from)?;
        let settled = repo.changed_paths(old, repo.tree_of(head)?)?;
        let settled: HashSet<_> = settled.all().collect();
        let moved = repo.changed_paths(old, repo.tree_of(*to)?)?;
        let paths: Vec<_> = moved.all().filter(|path| !settled.contains(path)).collect();

        let (written, staged) = (self.written(&paths)?, self.staged(&paths)?);
        if written.is_empty() && staged.is_empty() {
            return Ok(false);
        }
        self.index.edit(|| {
            if !staged.is_empty() {
                let reset = ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-"];
                let mut reset = self.index.command(reset)?;
                reset.args(["--pathspec-file-nul", "HEAD"]).stdin(path_list(&staged)?).run()?;
            }
            written.iter().try_for_each(|path| self.remove(path))?;
            let mut missing = self.index.command(["ls-files", "-z", "--deleted"])?.paths()?;
            missing.retain(|path| written.contains(path));
            let mut write = self.index.command(["checkout-index", "-uz", "--stdin"])?;
            write.stdin(path_list(missing)?).run()
        })?;
        Ok(true)
    }

    fn has_changed(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|file| (file.ctime(), file.ctime_nsec()) >= self.since)
    }

    /// Those of `paths` whose entry in the index the move has replaced.
    fn staged(&self, paths: &[&PathBuf]) -> Result<Vec<PathBuf>> {
        if !self.has_changed(&self.index.path()) {
            return Ok(Vec::new());
        }
        let unlike = ["diff-index", "--cached", "--name-only", "--no-renames", "-z"];
        let unlike =
            self.index.repo.git().command(unlike).arg(self.noted.to.to_string()).paths()?;
        let unlike: HashSet<_> = unlike.iter().collect();
        Ok(paths
            .iter()
            .filter(|path| !unlike.contains(*path))
            .map(|path| (*path).clone())
            .collect())
    }

    /// Those of `paths` that have changed since the move began, to be gone, to be the new file, or to
    /// be the start of either file.
    fn written(&self, paths: &[&PathBuf]) -> Result<HashSet<PathBuf>> {
        let git = self.index.repo.git();
        let (top, mut written, mut present) = (git.folder(), HashSet::new(), Vec::new());
        for &path in paths {
            let file = top.join(path);
            let has_place = path.parent().is_some_and(|folder| is_real_folder(top, folder));
            if has_place && file.symlink_metadata().is_ok_and(|file| !file.is_dir()) {
                present.extend(self.has_changed(&file).then_some(path));
            } else if file.ancestors().find(|it| it.exists()).is_some_and(|it| self.has_changed(it))
            {
                written.insert(path.clone());
            }
        }
        if present.is_empty() {
            return Ok(written);
        }

        let new = Scratch::of_commit(&git, self.noted.to)?;
        new.command(["update-index", "-q", "--refresh"]).attempt()?;
        let unlike = new.command(["diff-files", "-z", "--name-only"]).paths()?;
        let (unlike, tree): (HashSet<_>, _) =
            (unlike.iter().collect(), self.index.repo.tree_of(self.noted.to)?);
        for path in present {
            let is_new = self.index.repo.has_path(tree, path) && !unlike.contains(path);
            if is_new
                || [self.noted.to, self.noted.from].iter().any(|&it| git.is_cut_short(path, it))
            {
                written.insert(path.clone());
            }
        }
        Ok(written)
    }

    /// Removes a file, and the folders that this leaves empty.
    fn remove(&self, path: &Path) -> Result<()> {
        let git = self.index.repo.git();
        let (top, mut steps) =
            (git.folder(), path.ancestors().filter(|it| it.file_name().is_some()));
        if path.parent().is_some_and(|folder| is_real_folder(top, folder)) {
            if top.join(path).symlink_metadata().is_ok_and(|file| !file.is_dir()) {
                atomic::remove(&top.join(path))?;
            }
            let _ = fs::remove_dir(top.join(path));
            steps.next();
            let _ = steps.try_for_each(|folder| fs::remove_dir(top.join(folder)));
        }
        Ok(())
    }
}
