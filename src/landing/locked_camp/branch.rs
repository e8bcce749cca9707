//! A locked mission's branch: where it is, which commits are its own, and rebasing them.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::{LockedCamp, Uncommitted};
use crate::git::{BranchName, CommitId, Rebase, Repo};
use crate::landing::{FixableFailure, refusals};
use crate::os::shell;
use crate::refusal::refusal;
use crate::task::ChosenStart;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::proof;
use crate::words::names;

impl LockedCamp<'_> {
    pub fn tip(&self) -> Result<CommitId> {
        self.repo().tip(&self.task.camp_branch)?.with_context(|| {
            refusal!("its branch {} is gone", self.task.camp_branch).hint("run `vx doctor`")
        })
    }

    pub fn range(&self) -> Result<CommitRange> {
        CommitRange::of(self.repo(), &self.task, self.tip()?)
    }

    pub fn head(&self) -> Result<CommitId> {
        self.worktree.head(self.repo())?.context("its camp has no commit")
    }

    /// Moving the branch would leave another worktree with files that are not its commit's.
    pub(super) fn refuse_shared_branch(&self) -> Result<()> {
        let branch = &self.task.camp_branch;
        let Some(other) = self.repo().other_worktree_using(branch, Some(self.worktree.path()))?
        else {
            return Ok(());
        };
        bail!(
            refusal!("its branch {branch} is checked out in {}", other.display())
                .hint("switch to another branch there, and try again")
        )
    }

    pub(super) fn refuse_half_done(&self) -> Result<()> {
        let Some(operation) = self.worktree.operation() else { return Ok(()) };
        let place = if self.lease.is_sandboxed {
            format!("`{}`", self.task.command("exec"))
        } else {
            shell::quote(&self.lease.path)
        };
        bail!(
            refusal!("a `git {operation}` is half done in its camp")
                .hint(format!("have it finished with `{} TEXT`", self.task.command("prompt")))
                .hint(format!("or finish or abort it yourself, in {place}"))
        )
    }

    /// Brings the branch to the end of the soldier's work, and the camp onto the branch.
    pub(super) fn take_branch(&self) -> Result<()> {
        let (branch, place) = (&self.task.camp_branch, shell::quote(&self.lease.path));
        self.refuse_half_done()?;
        let old = self.tip()?;
        if self.worktree.branch().as_ref() == Some(branch) {
            return Ok(());
        }
        let head = self.worktree.head(self.repo())?;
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
        let onto = refusals::tip_of_base(self.project, &self.task, base)?;
        Ok((onto, self.range()?.beyond(self.repo(), onto)?))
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
    pub fn squash(&mut self, range: CommitRange) -> Result<CommitRange> {
        let mut commits = range.commits(self.repo())?;
        if commits.len() < 2 {
            return Ok(range);
        }
        if self.task.users_changes().is_some()
            && self.repo().describe(commits[0])?.subject == ChosenStart::CHANGES_SUBJECT
        {
            commits.remove(0);
        }
        let tip = self.repo().squash(&commits, range.start)?;
        self.move_head(range.tip, tip).map(|()| CommitRange { tip, ..range })
    }

    /// Moves HEAD, and the branch that it is on, to a commit with the same files.
    pub fn move_head(&mut self, from: CommitId, to: CommitId) -> Result<()> {
        self.task.internal.landing.note_rewrite(from, to);
        match &self.checked_out {
            Some(branch) => self.repo().move_branch(branch, from, to),
            None => self.worktree.detach(to),
        }
    }

    /// Merges `commit`, which is `what`, into the branch of a clean camp. A conflict changes nothing.
    pub fn merge(&self, commit: CommitId, what: &str) -> Result<()> {
        let (repo, both) = (self.repo(), [self.tip()?, commit]);
        let trial = repo.try_merge(both)?;
        let files = names(&trial.conflicts);
        ensure!(trial.is_clean, FixableFailure::Merge { with: what.to_owned(), commit, files });
        self.move_to(both[0], repo.commit_files(trial.files, &both, &format!("Merge {what}"))?)
    }

    /// Brings the branch and the files from one commit to another, unless somebody has been at work here.
    pub fn move_to(&self, from: CommitId, to: CommitId) -> Result<()> {
        self.refuse_changed()?;
        let status = self.require_clean(Uncommitted::Refuse)?;
        ensure!(self.head()? == from, "somebody has just committed in its camp");
        self.reset(&status, to)?;
        self.worktree.follow_submodules(&self.task.checkout, &self.progress)
    }

    /// Rebases `range` with no look at the files that stay the same, if that needs no merge. Tells whether it did.
    pub fn replay(&mut self, range: CommitRange, onto: CommitId) -> Result<bool> {
        let repo = self.repo();
        let Some(tip) = repo.replay([range.start, range.tip], onto)? else { return Ok(false) };
        if !Repo::open(&self.lease.path)?.is_untouched_between([range.tip, tip])? {
            return Ok(false);
        }
        self.task.internal.landing.note_rewrite(range.tip, tip);
        self.record_rebase(range, onto)?;
        let shift = || self.worktree.shift(repo, &self.task.camp_branch, [range.tip, tip]);
        let shifted = self.step_history().keep_valid_during(shift).and_then(|()| {
            ensure!(repo.protect_from_prune(tip, onto)?, "git has lost objects of its commits");
            Ok(true)
        });
        self.leave_after(shifted)
    }

    /// As [`Self::rebase`], but a conflict leaves the camp as it was.
    pub fn rebase_or_abort(&mut self, range: CommitRange, onto: CommitId) -> Result<Vec<String>> {
        let conflicts = self.rebase(range, onto)?;
        if !conflicts.is_empty() {
            self.worktree.abort_rebase(&self.uninterruptible)?;
        }
        Ok(names(&conflicts))
    }

    /// Rebases `range`. If that stops at a conflict it stays stopped, and this gives the files.
    pub fn rebase(&mut self, range: CommitRange, onto: CommitId) -> Result<Vec<PathBuf>> {
        let repo = self.repo();
        // A rebase first removes the mission's files, which after a prune may be their only copy.
        ensure!(
            repo.protect_from_prune(range.tip, range.start)?,
            "git has lost objects of its commits"
        );
        // With the base as upstream, git would skip each commit whose patch that ever had, though
        // it was reverted since or differs in its whitespace.
        let rebase =
            Rebase { upstream: range.start, onto, sign: repo.must_sign(&range.commits(repo)?)? };
        let conflicts = self
            .step_history()
            .keep_valid_during(|| self.worktree.rebase(&rebase, &self.uninterruptible))?;
        if conflicts.is_empty() {
            let rebased = self.head()?;
            self.task.internal.landing.note_rewrite(range.tip, rebased);
        }
        Ok(conflicts)
    }
}
