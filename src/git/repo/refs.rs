//! The refs that `vx` writes for itself: task branches and snapshots.
//!
//! The git program lists and writes refs. Beside a `git pack-refs`, libgit2 may miss one in a list,
//! and in deleting one writes back a stale `packed-refs`, which undoes changes to the user's own.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::git::program::{Run, is_killed};
use crate::git::{BranchName, CommitId, Repo};
use crate::os::streams;
use crate::refusal::refusal;

impl Repo {
    /// The full name and the commit of each ref whose name starts with `prefix`, a folder.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, CommitId)>> {
        let listed = self
            .git()
            .command(["for-each-ref", "--format=%(refname) %(objectname)", prefix])
            .text();
        let listed = listed.with_context(|| format!("cannot list {prefix}"))?;
        let refs = listed.lines().filter_map(|line| line.split_once(' '));
        refs.map(|(name, id)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    /// Refuses where a branch of the user's has the name of the folder of the tasks' branches.
    pub fn require_task_branches(&self) -> Result<()> {
        let name = BranchName::TASKS.trim_end_matches('/');
        ensure!(
            self.tip(&name.parse()?)?.is_none(),
            refusal!("git cannot make a branch {name}/<id> beside your branch {name}")
                .hint(format!("rename yours: `git branch -m {name} {name}-work`"))
        );
        Ok(())
    }

    /// Makes a ref that does not exist yet.
    pub fn create_ref(&self, name: &str, commit: CommitId) -> Result<()> {
        ensure!(self.swap_ref(name, None, Some(commit))?, "{name} exists already");
        Ok(())
    }

    /// Deletes a ref, unless it has moved from `expected`, and tells whether it is gone.
    pub fn delete_ref(&self, name: &str, expected: CommitId) -> Result<bool> {
        Ok(self.resolve(name)?.is_none() || self.swap_ref(name, Some(expected), None)?)
    }

    /// Moves a task's branch, if it is still at `from`. No worktree's files follow.
    pub fn move_branch(&self, branch: &BranchName, from: CommitId, to: CommitId) -> Result<()> {
        ensure!(
            self.swap_ref(&branch.reference(), Some(from), Some(to))?,
            refusal!("{branch} has moved meanwhile").hint("try again")
        );
        Ok(())
    }

    /// Moves or makes a task's branch, to be where it is in a sandbox or on another machine. One that
    /// was deleted there stays.
    pub(in crate::git) fn mirror_branch(
        &self,
        branch: &BranchName,
        here: Option<CommitId>,
        there: Option<CommitId>,
    ) -> Result<()> {
        match (here, there) {
            (Some(from), Some(to)) if from != to => self.move_branch(branch, from, to),
            (None, Some(to)) => self.create_ref(&branch.reference(), to),
            _ => Ok(()),
        }
    }

    /// As [`Self::move_branch`] for each branch with its two commits, in one run of git: all, or none.
    pub fn move_branches(&self, moves: &[(&BranchName, CommitId, CommitId)]) -> Result<()> {
        let line = |(branch, from, to): &(&BranchName, _, _)| {
            format!("update {} {to} {from}\n", branch.reference())
        };
        let lines = streams::input(moves.iter().map(line).collect::<String>().as_bytes())?;
        self.update_ref().arg("--stdin").stdin(lines).run()
    }

    fn update_ref(&self) -> Command {
        // These refs are not the user's, and no hook may keep a task from being struck.
        let mut update = self.git().command(["-c", "core.hooksPath=/dev/null", "update-ref"]);
        // In a group of its own, git finishes and frees its locks though `vx` is killed.
        update.args(["--no-deref", "-m", "vx"]).process_group(0);
        update
    }

    /// Changes a ref from `old` to `new`, under git's locks, and tells whether it then reads `new`.
    pub(in crate::git) fn swap_ref(
        &self,
        name: &str,
        old: Option<CommitId>,
        new: Option<CommitId>,
    ) -> Result<bool> {
        let mut update = self.update_ref();
        match new {
            Some(new) => update.args([name, &new.to_string()]),
            None => update.args(["-d", name]),
        };
        update.arg(old.map(|old| old.to_string()).unwrap_or_default());
        let written = self.locks().retry(&self.locks().of_ref(name), || {
            let Err(error) = update.run() else { return Ok(()) };
            if format!("{error:#}").contains("unable to create directory for") {
                // git does not say why. Making the folder here either tells that, or succeeds.
                let mut folder = self.common_dir().join(name);
                folder.pop();
                fs::create_dir_all(&folder)
                    .with_context(|| format!("cannot make {}", folder.display()))?;
            } else if !is_killed(&error) {
                return Err(error);
            }
            update.run()
        });
        let now = self
            .resolve(name)
            .or_else(|error| written.as_ref().map_or(Ok(old), |()| Err(error)))?;
        if now == old && old != new {
            written.with_context(|| format!("cannot write {name}"))?;
        }
        Ok(now == new)
    }

    /// Whether `branch` exists and has `commit`.
    pub fn branch_reaches(&self, branch: &BranchName, commit: CommitId) -> Result<bool> {
        self.tip(branch)?.map_or(Ok(false), |tip| self.reaches(tip, commit))
    }
}
