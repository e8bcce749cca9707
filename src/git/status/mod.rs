//! What a worktree holds beyond its HEAD.
//!
//! The answer guards work, so it is git's own. It also covers what `git status` keeps quiet about:
//! edits behind an index flag, and a repository or files where git does not look.

pub(super) mod ignored;
pub(super) mod quick_dirty_check;
mod read;
pub(super) mod scratch_index;
pub(super) mod unnormalized;
pub(super) mod worktree_tree;

use std::path::{Path, PathBuf};

/// A file-system monitor could be behind, and would leave a daemon in the worktree.
pub(super) const NO_MONITOR: [&str; 2] = ["-c", "core.fsmonitor=false"];

#[derive(Debug, Default)]
pub struct WorktreeStatus {
    pub(super) changes: Vec<Changed>,
    /// Entries that are marked `assume-unchanged` or `skip-worktree` by hand.
    pub(super) flagged: Vec<PathBuf>,
    /// Ignored files, and ignored folders without their contents.
    pub ignored: Vec<PathBuf>,
    /// Every submodule in the index, checked out or not.
    pub submodules: Vec<PathBuf>,
    /// Every link in the index.
    pub links: Vec<PathBuf>,
    /// Files that git calls modified, though they are just as it wrote them.
    pub unnormalized: Vec<PathBuf>,
    /// What no tree can hold: a nested repository, loose files in a submodule's folder, or a folder
    /// that git may not read.
    pub(super) strays: Vec<PathBuf>,
}

/// A line of `git status`.
#[derive(Debug)]
pub(super) struct Changed {
    staged: u8,
    unstaged: u8,
    pub path: PathBuf,
}

impl Changed {
    pub fn is_conflict(&self) -> bool {
        matches!((self.staged, self.unstaged), (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D'))
    }

    fn is_only_edited(&self) -> bool {
        (self.staged, self.unstaged) == (b' ', b'M')
    }

    pub fn differs_from_index(&self) -> bool {
        self.unstaged != b' '
    }
}

impl WorktreeStatus {
    /// Whether anything is uncommitted, or may be inside a submodule.
    pub fn may_have_work(&self) -> bool {
        !self.is_clean() || !self.submodules.is_empty()
    }

    /// The uncommitted and untracked files, each once.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.changes.iter().map(|change| change.path.clone()).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    pub fn is_clean(&self) -> bool {
        self.changes.is_empty() && self.strays.is_empty()
    }
}

/// Whether `path` is a folder under `root` with no link on the way to it.
pub fn is_real_folder(root: &Path, path: &Path) -> bool {
    let mut steps = path.ancestors().filter(|step| !step.as_os_str().is_empty());
    steps.all(|step| root.join(step).symlink_metadata().is_ok_and(|found| found.is_dir()))
}
