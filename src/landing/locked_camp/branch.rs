//! A locked mission's branch: where it is, which commits are its own, and rebasing them.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::LockedCamp;
use crate::git::{BranchName, CommitId, Rebase};
use crate::os::shell;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::proof;

impl LockedCamp<'_> {
    pub fn tip(&self) -> Result<CommitId> {
        self.repo().tip(&self.task.camp_branch)?.with_context(|| {
            refusal!("its branch {} is gone", self.task.camp_branch).hint("run `vx doctor`")
        })
    }

    pub fn range(&self) -> Result<CommitRange> {
        CommitRange::of(self.repo(), &self.task, self.tip()?)
    }

    pub fn refuse_empty(&self, range: CommitRange) -> Result<()> {
        ensure!(
            !range.is_empty(),
            refusal!("it has no commit of its own")
                .hint(format!("`{}` shows what its soldier did", self.task.command("log")))
        );
        Ok(())
    }

    /// Moving the branch would leave another worktree with files that are not its commit's.
    pub(super) fn refuse_shared_branch(&self) -> Result<()> {
        let branch = &self.task.camp_branch;
        let users = self.repo().worktrees_using(branch)?;
        let Some(other) = users.iter().find(|&path| path != self.worktree.path()) else {
            return Ok(());
        };
        bail!(
            refusal!("its branch {branch} is checked out in {}", other.display())
                .hint("switch to another branch there, and try again")
        )
    }

    /// Brings the branch to the end of the soldier's work, and the camp onto the branch.
    pub(super) fn take_branch(&self) -> Result<()> {
        let (branch, place) = (&self.task.camp_branch, shell::quote(&self.lease.path));
        if let Some(operation) = self.worktree.operation() {
            bail!(
                refusal!("a `git {operation}` is half done in its camp")
                    .hint(format!("have it finished with `{} TEXT`", self.task.command("prompt")))
                    .hint(format!("or finish or abort it yourself, in {place}"))
            );
        }
        if self.worktree.branch().as_ref() == Some(branch) {
            return Ok(());
        }
        let (old, head) = (self.tip()?, self.worktree.head(self.repo())?);
        let Some(tip) = proof::tip(self.repo(), &self.task)?.filter(|&tip| Some(tip) == head)
        else {
            bail!(
                refusal!(
                    "its camp has left its branch, for a commit that does not follow on from it"
                )
                .hint(format!("to take the branch: `git -C {place} switch {branch}`"))
                .hint(format!("to take that commit: `git -C {place} switch -C {branch}`"))
            );
        };
        self.repo().move_branch(branch, old, tip)?;
        self.worktree.attach(branch)
    }

    /// Where `base` is, and the mission's own commits that it may lack.
    pub fn base_and_range(&self, base: &BranchName) -> Result<(CommitId, CommitRange)> {
        let repo = self.repo();
        ensure!(*base != self.task.camp_branch, "it cannot land on its own branch");
        let onto = repo.tip(base)?.with_context(|| {
            refusal!("there is no local branch called {base}")
                .hint(format!("name another with `{} --onto BRANCH`", self.task.command("land")))
        })?;
        let mut range = self.range()?;
        if let Some(fork) = repo.fork_of(range.tip, onto)?
            && fork != range.tip
            && repo.reaches(fork, range.start)?
        {
            range.start = fork;
        }
        Ok((onto, range))
    }

    /// Records both ends of a rebase before it begins, so that the mission's own commits are known
    /// however far it gets.
    pub fn record_rebase(&mut self, range: CommitRange, onto: CommitId) -> Result<()> {
        self.begin(|task| {
            task.attempt.base_commit = Some(range.start);
            task.internal.landing.onto = Some(onto);
            task.internal.landing.rewritten = Some(range.tip);
        })
    }

    /// Makes one commit of `range`, if it has several.
    pub fn squash(&self, range: CommitRange) -> Result<CommitRange> {
        let (repo, commits) = (self.repo(), range.commits(self.repo())?);
        if commits.len() < 2 {
            return Ok(range);
        }
        let tip = repo.squash(&commits, range.start)?;
        repo.move_branch(&self.task.camp_branch, range.tip, tip)?;
        Ok(CommitRange { tip, ..range })
    }

    /// Rebases `range`. If that stops at a conflict it stays stopped, and this gives the files.
    pub fn rebase(&self, range: CommitRange, onto: CommitId) -> Result<Vec<PathBuf>> {
        let repo = self.repo();
        let sign = repo.must_sign(&range.commits(repo)?)?;
        // With the base as upstream, git would skip each commit whose patch that ever had, though
        // it was reverted since or differs in its whitespace.
        self.worktree.rebase(&Rebase { upstream: range.start, onto, sign }, &self.uninterruptible)
    }
}
