//! A worktree's uncommitted state as trees, made without touching its index or any ref.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{Changed, NO_MONITOR};
use crate::git::program::{Run, path_list};
use crate::git::{CommitId, Git, TreeId, WorktreeStatus, is_real_folder};
use crate::store::atomic::if_present;

impl Git {
    /// The index and the files. In the index, a conflict is settled as its file stands.
    pub fn trees_of_index_and_files(&self, status: &WorktreeStatus) -> Result<(TreeId, TreeId)> {
        let scratch = IndexCopy::of(self, status)?;
        let index = scratch.tree_with(Changed::is_conflict)?;
        Ok((index, scratch.tree_with(Changed::differs_from_index)?))
    }

    /// Takes the flags off the index that `command` uses.
    pub(in crate::git) fn unflag(
        status: &WorktreeStatus,
        command: impl Fn() -> Command,
    ) -> Result<()> {
        if !status.flagged.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                let paths = path_list(&status.flagged)?;
                command().args(["update-index", flag, "-z", "--stdin"]).stdin(paths).run()?;
            }
        }
        Ok(())
    }
}

/// Copies an index, if there is one.
pub(in crate::git) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    if let Some(found) = if_present(fs::metadata(from))? {
        // git replaces an index and never writes into one, so a second name is as good as a copy.
        if fs::hard_link(from, to).is_ok() {
            return Ok(());
        }
        fs::copy(from, to).context("cannot copy the index")?;
        // By the index's age git knows which files may have changed within the same second.
        File::open(to)?.set_modified(found.modified()?)?;
    }
    Ok(())
}

/// An index for a worktree's files that is not the worktree's own.
pub(in crate::git) struct ScratchIndex<'a> {
    git: &'a Git,
    folder: TempDir,
}

impl<'a> ScratchIndex<'a> {
    pub fn empty(git: &'a Git) -> Result<Self> {
        Ok(Self { git, folder: tempfile::tempdir().context("cannot make a temporary folder")? })
    }

    pub fn of_commit(git: &'a Git, commit: CommitId) -> Result<Self> {
        let scratch = Self::empty(git)?;
        scratch.command(["read-tree", &commit.to_string()]).run().map(|()| scratch)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub fn used_by(&self, mut command: Command) -> Command {
        command.env("GIT_INDEX_FILE", self.path());
        command
    }

    pub fn command<const N: usize>(&self, args: [&str; N]) -> Command {
        let mut command = self.used_by(self.git.command(NO_MONITOR));
        command.args(["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]).args(args);
        command
    }
}

/// A copy of a worktree's index, with no flag that hides an edit.
pub(in crate::git) struct IndexCopy<'a> {
    pub scratch: ScratchIndex<'a>,
    status: &'a WorktreeStatus,
}

impl<'a> IndexCopy<'a> {
    pub fn of(git: &'a Git, status: &'a WorktreeStatus) -> Result<Self> {
        let scratch = ScratchIndex::empty(git)?;
        let real = git.command(["rev-parse", "--absolute-git-dir"]).path()?.join("index");
        copy_index(&real, &scratch.path())?;
        Git::unflag(status, || scratch.command([]))?;
        Ok(Self { scratch, status })
    }

    /// Stages the chosen changes, and writes the tree.
    fn tree_with(&self, chosen: fn(&Changed) -> bool) -> Result<TreeId> {
        self.stage(chosen, None)?;
        Ok(TreeId(self.scratch.command(["write-tree"]).text()?.parse()?))
    }

    /// Has git read every changed file, through its filters, and store none.
    pub fn try_reading(&self) -> Result<()> {
        self.stage(Changed::differs_from_index, Some("--info-only"))
    }

    fn stage(&self, chosen: fn(&Changed) -> bool, option: Option<&str>) -> Result<()> {
        let changes = self.status.changes.iter().filter(|change| chosen(change));
        let (present, gone): (Vec<_>, Vec<_>) =
            changes.map(|change| &change.path).partition(|path| self.can_stage(path));
        for (paths, how) in [(gone, "--force-remove"), (present, "--remove")] {
            if !paths.is_empty() {
                let mut update = self.scratch.command(["update-index", "--add", "--replace", how]);
                update.args(option).args(["-z", "--stdin"]).stdin(path_list(paths)?).run()?;
            }
        }
        Ok(())
    }

    fn can_stage(&self, path: &Path) -> bool {
        let top = self.scratch.git.folder();
        let is_submodule = || self.status.submodules.iter().any(|submodule| submodule == path);
        path.parent().is_some_and(|parent| is_real_folder(top, parent))
            && top.join(path).symlink_metadata().is_ok_and(|file| !file.is_dir() || is_submodule())
    }
}
