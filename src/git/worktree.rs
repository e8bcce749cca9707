//! Linked worktrees.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::program::Run;
use super::{BranchName, CommitId, Git, Repo};

impl Repo {
    pub fn add_worktree(&self, path: &Path, branch: &BranchName, start: CommitId) -> Result<()> {
        let name = branch.to_string();
        if self.tip(branch)?.is_none() {
            self.raw.branch(&name, &self.raw.find_commit(start.0)?, false)?;
        }
        self.git().command(["worktree", "add", "--lock", "-f", "-f"]).arg(path).arg(name).run()
    }
}

impl Git {
    pub fn untracked_matching(&self, patterns: &Path) -> Result<Vec<PathBuf>> {
        let listed = self.command(["ls-files", "-zoi", "-X"]).arg(patterns).bytes()?;
        let paths = listed.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }
}
