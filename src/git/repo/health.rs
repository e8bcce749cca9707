//! What `vx doctor` asks about git and the repository.

use anyhow::Result;

use crate::git::program::Run;
use crate::git::{Git, Repo};

impl Git {
    /// Such as `2.39.5 (Apple Git-154)`.
    pub fn version() -> Result<String> {
        Ok(Self::at("/").command(["version"]).text()?.trim_start_matches("git version ").into())
    }

    /// Whether git knows whose name to put on a commit.
    pub fn has_identity(&self) -> bool {
        self.command(["var", "GIT_COMMITTER_IDENT"]).run().is_ok()
    }
}

impl Repo {
    /// How this differs from a plain clone, in a few words each.
    pub fn unusual_traits(&self) -> Vec<&'static str> {
        let is_on = |key| self.config().is_ok_and(|config| config.is_on(key));
        let has = |file| self.working_tree().is_some_and(|tree| tree.join(file).exists());
        let all = [
            (self.raw.is_bare(), "bare"),
            (self.raw.is_worktree(), "seen from a linked worktree"),
            (self.raw.is_shallow(), "shallow"),
            (is_on("core.sparsecheckout"), "sparse"),
            (is_on("remote.origin.promisor"), "a partial clone"),
            (has(".gitmodules"), "with submodules"),
            (self.common_dir().join("lfs").exists(), "with LFS"),
        ];
        all.into_iter().filter_map(|(holds, words)| holds.then_some(words)).collect()
    }
}
