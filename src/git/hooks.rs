//! git's hooks: where they are, running one, and what a pre-commit hook is shown.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::program::{Run, path_on_line, trace};
use super::{CommitId, Git, Repo, Worktree};
use crate::excerpt;
use crate::os::environment::Changes;
use crate::os::streams;
use crate::progress::{self, Progress};
use crate::store::atomic;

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
        if self.config()?.get("core.hookspath").is_none() {
            return Ok(self.common_dir().join("hooks"));
        }
        self.git().hook_path("")
    }

    /// Since git 2.54, a hook may also be a command in the config.
    fn has_hook(&self, folder: &Path, name: &str) -> Result<bool> {
        let is_it = |(key, value): (&str, _)| key.starts_with("hook.") && value == Some(name);
        Ok(folder.join(name).exists() || self.config()?.entries().any(is_it))
    }

    /// The folder of hooks, where `core.hooksPath` gives it from the top of each worktree.
    pub fn hooks_in_worktree(&self) -> Result<Option<&Path>> {
        let chosen = self.config()?.get("core.hookspath");
        Ok(chosen.filter(|path| !path.starts_with(['/', '~', '%'])).map(Path::new))
    }

    /// The hooks that git runs in this worktree, and would not find in the one at `other`.
    pub fn hooks_missing_in(&self, other: &Path) -> Result<Vec<PathBuf>> {
        let (Some(top), Some(folder)) = (self.working_tree(), self.hooks_in_worktree()?) else {
            return Ok(Vec::new());
        };
        let runs =
            |hook: &Path| hook.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o100 != 0);
        let hooks = atomic::entries(&top.join(folder)).unwrap_or_default();
        let hooks = hooks.iter().filter(|hook| runs(hook) && hook.extension().is_none());
        let hooks = hooks.filter_map(|hook| Some(folder.join(hook.file_name()?)));
        Ok(hooks.filter(|hook| !runs(&other.join(hook))).collect())
    }

    pub(super) fn has_any_hook(&self, names: &[&str]) -> Result<bool> {
        let folder = self.hooks_folder()?;
        names.iter().try_fold(false, |any, name| Ok(any || self.has_hook(&folder, name)?))
    }

    pub(super) fn has_post_merge_hook(&self) -> Result<bool> {
        self.has_any_hook(&["post-merge"])
    }

    /// Runs the `post-merge` hook here, as `git merge` does. Ctrl-C ends it along with `vx`.
    pub fn run_post_merge(&self, variables: &Changes, progress: &dyn Progress) -> Result<()> {
        if !self.has_post_merge_hook()? {
            return Ok(());
        }
        let mut git = self.git().command(None::<&str>);
        variables.apply(&mut git).env("GIT_REFLOG_ACTION", "vx land");
        let run = || run_hook(&mut git, "post-merge", &["0"]);
        progress::waiting(progress, "Waiting for your post-merge hook", run)
    }
}

impl Worktree {
    /// Runs the `post-checkout` hook of `source` here, as `git worktree add` does, unless this is a
    /// sandboxed camp.
    pub fn run_post_checkout(
        &self,
        source: &Repo,
        commit: CommitId,
        variables: impl FnOnce() -> Changes,
    ) -> Result<()> {
        let hooks = source.hooks_folder()?;
        if self.is_sandboxed() || !source.has_hook(&hooks, "post-checkout")? {
            return Ok(());
        }
        let mut setting = OsString::from("core.hooksPath=");
        setting.push(hooks);
        let mut git = self.git()?.command(["-c".into(), setting]);
        run_hook(
            variables().apply(&mut git),
            "post-checkout",
            &[&"0".repeat(40), &commit.to_string(), "1"],
        )
    }
}

fn run_hook(git: &mut Command, name: &str, args: &[&str]) -> Result<()> {
    trace(git.args(["hook", "run", "--ignore-missing", name, "--"]).args(args));
    let (status, said) = streams::capture(git)?;
    ensure!(status.success(), "the {name} hook failed ({status}): {}", excerpt::end(&said, 2000));
    Ok(())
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
