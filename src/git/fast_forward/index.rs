//! A worktree of the user's, while `vx` holds the lock on its index.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::git::concurrency::locks::{HeldLock, lock_of};
use crate::git::program::Run;
use crate::git::status::scratch_index::copy_index;
use crate::git::{CommitId, Repo};
use crate::refusal::refusal;
use crate::store::{GitDir, atomic};
use crate::words::{listed, names};

/// What the lock file holds, by which it is known as ours.
const MARK: &[u8] = b"vx land\n";

/// git works on a draft of the index, which then takes the place of the real one.
pub struct LockedIndex<'a> {
    pub repo: &'a Repo,
    /// The journal's lock, which each git holds for as long as it may write.
    journal: &'a File,
    _lock: HeldLock,
}

impl<'a> LockedIndex<'a> {
    /// Locks the index, unless another git has.
    pub fn try_take(repo: &'a Repo, journal: &'a File) -> Result<Option<Self>> {
        let lock = HeldLock::try_take(&repo.own_dir().join("index"))?;
        lock.map(|lock| Self::with(repo, journal, lock)).transpose()
    }

    pub fn with(repo: &'a Repo, journal: &'a File, mut lock: HeldLock) -> Result<Self> {
        lock.write(MARK)?;
        Ok(Self { repo, journal, _lock: lock })
    }

    /// Removes what a killed holder has left in `git_dir`. The caller holds the journal's lock.
    pub fn remove_remains(git_dir: &Path) -> Result<()> {
        let (draft, lock) = (GitDir::at(git_dir).draft_index(), git_dir.join("index.lock"));
        atomic::remove(&lock_of(&draft))?;
        atomic::remove(&draft)?;
        let is_ours = lock.metadata().is_ok_and(|lock| lock.len() == MARK.len() as u64)
            && fs::read(&lock).is_ok_and(|content| content == MARK);
        if is_ours { atomic::remove(&lock) } else { Ok(()) }
    }

    pub fn path(&self) -> PathBuf {
        self.repo.own_dir().join("index")
    }

    fn draft(&self) -> PathBuf {
        GitDir::at(self.repo.own_dir()).draft_index()
    }

    /// A git command on the draft.
    pub fn command<const N: usize>(&self, args: [&str; N]) -> Result<Command> {
        let mut command = self.repo.git().command(args);
        command.env("GIT_INDEX_FILE", self.draft()).stdin(self.journal.try_clone()?);
        Ok(command)
    }

    /// Makes a draft, and the index of that if `change` succeeds.
    pub fn edit(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let (index, draft) = (self.path(), self.draft());
        let edited = copy_index(&index, &draft).and_then(|()| change()).and_then(|()| {
            fs::rename(&draft, &index).with_context(|| format!("cannot write {}", index.display()))
        });
        edited.and(atomic::remove(&lock_of(&draft))).and(atomic::remove(&draft))
    }

    /// Brings the files and the index from one commit to another. The user's other edits stay, and
    /// one that is in the way is refused before any file is written.
    pub fn switch(&self, from: CommitId, to: CommitId) -> Result<()> {
        let repo = self.repo;
        let changed = repo.changed_between(from, to)?;
        repo.require_room(&changed, to)?;
        // `read-tree` would overwrite an ignored file.
        self.refuse(&repo.untracked_in_the_way(&changed, to)?)?;

        let (from, to) = (from.to_string(), to.to_string());
        let read_tree = || {
            let mut command =
                self.command(["read-tree", "-m", "-u", "--no-recurse-submodules", &from, &to])?;
            // In any other language, git's words could not be told apart.
            command.env("LANGUAGE", "en").run()
        };
        let is_refusal = |outcome: &Result<()>| {
            outcome.as_ref().is_err_and(|error| error.to_string().contains("Cannot merge."))
        };
        self.edit(|| {
            let mut outcome = read_tree();
            if is_refusal(&outcome) {
                // A file that was only touched looks edited until the index is refreshed.
                self.command(["update-index", "-q", "--refresh"])?.attempt()?;
                outcome = read_tree();
            }
            if is_refusal(&outcome) {
                self.refuse(&repo.in_the_way(&changed.all().cloned().collect::<Vec<_>>())?)?;
            }
            outcome
        })
    }

    fn refuse(&self, obstacles: &[PathBuf]) -> Result<()> {
        let (files, git) = (listed(&names(obstacles)), self.repo.git());
        ensure!(
            obstacles.is_empty(),
            refusal!("{files} in {} would be overwritten", git.folder().display())
                .hint("commit what is there or move it away, and land again")
        );
        Ok(())
    }
}
