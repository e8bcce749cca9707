//! git's hooks: where they are, running one, and what a pre-commit hook is shown.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::program::{Run, path_on_line};
use super::repo::found;
use super::{CommitId, Git, Repo, Worktree};
use crate::excerpt;
use crate::os::streams;

impl Git {
    /// Where git looks for this hook, which `core.hooksPath` may move.
    pub fn hook_path(&self, name: &str) -> Result<PathBuf> {
        let hooks = self.command(["rev-parse", "--git-path", "hooks"]).path()?;
        Ok(self.folder().join(hooks).join(name))
    }
}

impl Repo {
    /// The folder of hooks that git would use in this worktree.
    fn hooks_folder(&self) -> Result<PathBuf> {
        let chosen = found(self.raw.config()?.get_path("core.hooksPath"))?;
        let top = self.working_tree().unwrap_or(self.common_dir());
        Ok(chosen.map_or_else(|| self.common_dir().join("hooks"), |path| top.join(path)))
    }
}

impl Worktree {
    /// Runs the `post-checkout` hook of `source` here, as `git worktree add` does.
    pub fn run_post_checkout(&self, source: &Repo, commit: CommitId) -> Result<()> {
        let hooks = source.hooks_folder()?;
        if !hooks.join("post-checkout").exists() {
            return Ok(());
        }
        let mut setting = OsString::from("core.hooksPath=");
        setting.push(hooks);
        let mut command = self.git()?.command(["-c".into(), setting]);
        command.args(["hook", "run", "--ignore-missing", "post-checkout", "--"]);
        command.args(["0".repeat(40), commit.to_string(), "1".into()]);
        let (status, said) = streams::capture(&mut command)?;
        let said = excerpt::end(&said, 2000);
        ensure!(status.success(), "the post-checkout hook failed ({status}): {said}");
        Ok(())
    }
}

/// The commit that is being made in the current folder.
///
/// Unlike [`Git`], this keeps the variables that git sets for a hook: under `commit -a` and
/// `commit PATH` they name another index than the usual one.
pub struct NextCommit;

impl NextCommit {
    /// The top of its working tree, if the current folder lies in one.
    pub fn working_tree() -> Result<Option<PathBuf>> {
        let output = Command::new("git").args(["rev-parse", "--show-toplevel"]).attempt()?;
        Ok(output.status.success().then(|| path_on_line(&output.stdout)))
    }

    /// The files that it adds or changes in `folder`, from the top. libgit2 would take several times as
    /// long to read a large index.
    pub fn writes_in(folder: &Path) -> Result<Vec<PathBuf>> {
        Command::new("git")
            .args(["diff", "--cached", "--name-only", "-z", "--no-renames", "--no-relative"])
            .args(["--diff-filter=d", "--", &format!(":(top){}", folder.display())])
            .env_remove("GIT_LITERAL_PATHSPECS")
            .paths()
    }
}
