//! A look at a working tree that is taken only where it costs next to nothing.

use std::fs;

use crate::git::Repo;
use crate::git::program::Run;

/// The index of about 5,000 files, whose status takes some tens of milliseconds.
const SMALL_INDEX: u64 = 512 << 10;

impl Repo {
    /// Whether this working tree is small, and has uncommitted or untracked files.
    pub fn quick_dirty_check(&self) -> bool {
        let is_small = fs::metadata(self.own_dir().join("index"))
            .is_ok_and(|index| index.len() <= SMALL_INDEX);
        let status =
            || self.git().command(["status", "--porcelain", "--ignore-submodules=dirty"]).bytes();
        is_small && status().is_ok_and(|changes| !changes.is_empty())
    }
}
