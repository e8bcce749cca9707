//! A worktree's files as a tree, for about the price of one `git status`.
//!
//! Writing a large index costs as much again, so git stages the changed files in an index that
//! holds those alone, and they are grafted onto HEAD's tree. This is for looking: an edit that
//! `git status` keeps quiet about is not in it, as it is in a [status](super::WorktreeStatus).

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Index, IndexEntry, IndexTime, Tree};

use super::NO_MONITOR;
use crate::git::program::{Run, path_list, path_of, records};
use crate::git::{CommitId, Repo, TreeId, is_real_folder};

const MODES: [FileMode; 4] =
    [FileMode::Blob, FileMode::BlobExecutable, FileMode::Link, FileMode::Commit];

impl Repo {
    /// The tree of `head`, which is checked out here, with all uncommitted and untracked changes.
    pub fn worktree_tree(&self, head: CommitId) -> Result<TreeId> {
        let git = self.git();
        let mut status = git.command(NO_MONITOR);
        status.args(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]);
        let status = status.arg("--ignore-submodules=dirty").bytes()?;
        let (commit, head) = (head, self.raw.find_commit(head.0)?.tree()?);

        let (mut cleared, mut present) = (TreeUpdateBuilder::new(), Vec::new());
        for record in records(&status) {
            let (code, name) = record.split_at(3);
            let path = path_of(name);
            if code == b" M " && self.is_as_checked_out(commit, path) {
                continue;
            }
            // A name with a slash at its end is a nested repository.
            if code != b"D  " && !name.ends_with(b"/") && self.can_stage(path) {
                present.push(path);
            }
            // A file that was taken out of the index is listed twice.
            if code != b"?? " && head.get_path(path).is_ok_and(|old| mode(old.filemode()).is_some())
            {
                cleared.remove(path);
            }
        }
        // In two steps, since a file may have become a folder, or a folder a file.
        let cleared = self.raw.find_tree(cleared.create_updated(&self.raw, &head)?)?;
        if present.is_empty() {
            return Ok(TreeId(cleared.id()));
        }
        Ok(TreeId(self.stage(&present, &head)?.create_updated(&self.raw, &cleared)?))
    }

    fn can_stage(&self, path: &Path) -> bool {
        let git = self.git();
        let file = git.folder().join(path).symlink_metadata();
        path.parent().is_some_and(|parent| is_real_folder(git.folder(), parent))
            && file.is_ok_and(|file| !file.is_dir() || git.inner(path).is_some())
    }

    fn stage(&self, paths: &[&Path], head: &Tree) -> Result<TreeUpdateBuilder> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let file = folder.path().join("index");
        // How git stages a file may depend on its old mode and line ends.
        let mut index = Index::open(&file)?;
        for path in paths {
            if let Some(old) = head.get_path(path).ok().filter(|old| mode(old.filemode()).is_some())
            {
                index.add(&entry(path, &old))?;
            }
        }
        index.write()?;

        let mut update = self.git().command(NO_MONITOR);
        for setting in ["core.splitIndex", "core.sparseCheckout", "core.safecrlf"] {
            update.args(["-c", &format!("{setting}=false")]);
        }
        update.args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        update.env("GIT_INDEX_FILE", &file).stdin(path_list(paths)?).run()?;

        let mut staged = TreeUpdateBuilder::new();
        for entry in Index::open(&file)?.iter() {
            let mode =
                mode(entry.mode.cast_signed()).context("git staged a file of no known kind")?;
            staged.upsert(path_of(&entry.path), entry.id, mode);
        }
        Ok(staged)
    }
}

/// The kind of anything but a folder.
fn mode(bits: i32) -> Option<FileMode> {
    MODES.into_iter().find(|&mode| i32::from(mode) == bits)
}

/// An entry with no file's times, so that git reads the file.
fn entry(path: &Path, old: &git2::TreeEntry) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode: old.filemode().cast_unsigned(),
        uid: 0,
        gid: 0,
        file_size: 0,
        id: old.id(),
        flags: 0,
        flags_extended: 0,
        path: path.as_os_str().as_bytes().to_vec(),
    }
}
