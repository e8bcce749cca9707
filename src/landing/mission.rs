//! One mission on its way in: its rebase, and its record once the base has it.
//!
//! A kill between any two steps leaves a branch that is whole, rebased or not, and a base that has
//! it or not. The next run reads which from git, and goes on from there.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use super::base::{Landed, mark_landed};
use super::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use super::{FixableFailure, Options, prerequisites, pull_request, refusals};
use crate::git::{BranchName, CommitId, Side};
use crate::progress::{Phase, Progress};
use crate::refusal::{Refusal, refusal};
use crate::store::TaskId;
use crate::task::Status;
use crate::task::work::commit_range::CommitRange;
use crate::words::{counted, listed, names};

pub struct Mission<'a> {
    pub camp: LockedCamp<'a>,
    pub base: BranchName,
    /// Whether its camp needs no look for uncommitted work.
    pub is_known_clean: bool,
    options: &'a Options,
    has_checks: bool,
    first_tip: CommitId,
    is_rebased: bool,
}

pub enum Prepared {
    /// These commits are checked out, and follow on from the base or from the missions before it.
    Ready(CommitRange),
    /// Its work is there already.
    AlreadyIn(CommitRange),
    /// A prune has taken objects as the rebase wrote them, and that is undone.
    Pruned,
}

impl<'a> Mission<'a> {
    pub fn enter(
        mut locked: LockedTask<'a>,
        options: &'a Options,
        has_checks: bool,
    ) -> Result<Self> {
        pull_request::refuse_shipped(&mut locked)?;
        let camp = locked.enter(Phase::Landing)?;
        let (base, first_tip) = (options.base_of(&camp.task).clone(), camp.tip()?);
        refusals::refuse_unexpected(&camp.task, first_tip, &options.expect)?;
        Ok(Self {
            camp,
            base,
            is_known_clean: false,
            options,
            has_checks,
            first_tip,
            is_rebased: false,
        })
    }

    /// Rebases it onto the base, or onto the last of the `others` that go in before it. The
    /// missions `ahead` count as landed.
    pub fn prepare(&mut self, others: Option<CommitId>, ahead: &[TaskId]) -> Result<Prepared> {
        let (repo, &Options { commit, squash, .. }) = (self.camp.repo(), self.options);
        self.camp.progress.step(&format!("Landing {}", self.camp.task.name));
        if !self.is_known_clean {
            self.camp.require_clean(if commit {
                Uncommitted::Commit
            } else {
                Uncommitted::OfferCommit
            })?;
        }
        self.first_tip = self.camp.tip()?;
        let (base_tip, range) = self.camp.base_and_range(&self.base)?;
        let onto = others.unwrap_or(base_tip);
        refusals::refuse_empty(&self.camp.task, range)?;
        if repo.reaches(onto, range.tip)? {
            return Ok(Prepared::AlreadyIn(range));
        }
        prerequisites::require(self.camp.project, &self.camp.task, self.options, ahead)?;
        self.camp.refuse_unshared_submodules(range)?;
        refusals::refuse_changed_settings(repo, &self.camp.task, range)?;
        self.refuse_overwriting(range, base_tip)?;
        let is_in =
            || repo.commits_not_in(range.tip, Some(range.start), &[onto]).map(|it| it.is_empty());
        self.is_rebased = range.start != onto || self.camp.lacks_signatures(range)?;
        // Before the rebase, which after a kill or a conflict goes on without us.
        if !squash && self.is_rebased && repo.has_edited_merge(&range.commits(repo)?)? && !is_in()?
        {
            bail!(self.lossy_merge());
        }

        match others {
            Some(others) => self.camp.join_batch(range, others)?,
            None => self.camp.record_rebase(range, onto)?,
        }
        let tip = match self.rewrite(range, onto) {
            // Work that was squashed in by hand conflicts with itself.
            Err(error) if error.is::<FixableFailure>() && is_in()? => {
                return Ok(Prepared::AlreadyIn(range));
            }
            tip => tip?,
        };
        // The others of a batch are protected in one go.
        if others.is_none() && !repo.protect_from_prune(tip, onto)? {
            ensure!(self.camp.undo_damaged_rewrite()?, "git has lost objects of its commits");
            return Ok(Prepared::Pruned);
        }
        let range = CommitRange { start: onto, tip };
        if range.is_empty() {
            return Ok(Prepared::AlreadyIn(range));
        }
        // git would ask this of each mission, and the base moves only to the last.
        repo.verify_for_merge(&self.base, tip)
            .with_context(|| format!("{} cannot follow", self.base))?;
        Ok(Prepared::Ready(range))
    }

    /// Refuses now what the fast-forward would refuse only after the rebase and the checks.
    pub fn refuse_overwriting(&self, range: CommitRange, onto: CommitId) -> Result<()> {
        let repo = self.camp.repo();
        let Some(checkout) = repo.await_checkout_of(&self.base, &self.camp.project.root)? else {
            return Ok(());
        };
        let Some(folder) = checkout.working_tree() else { return Ok(()) };
        let changed = repo.changed_between(range.start, range.tip)?;
        let base = repo.tree_of(onto)?;
        let has_users_changes = self.camp.task.users_changes().is_some();
        let is_there = |path: &&PathBuf| folder.join(path).symlink_metadata().is_ok();
        let suspects = changed.all().filter(is_there).filter(|path| {
            // Asking git about an edit costs a process, which only checks make worth while.
            self.has_checks
                || self.options.together
                || has_users_changes
                || !repo.has_path(base, path)
        });
        let obstacles = checkout.in_the_way(&suspects.cloned().collect::<Vec<_>>())?;
        let hint = if has_users_changes {
            "it has a copy of your changes: commit them here too, or `git stash -u`, and land again"
        } else {
            "commit what is there or move it away, and land again"
        };
        ensure!(
            obstacles.is_empty(),
            refusal!("it would overwrite {} in {}", listed(&names(&obstacles)), folder.display())
                .hint(hint)
        );
        Ok(())
    }

    /// Makes the branch a plain continuation of `onto`, and gives its tip. After a failure the
    /// camp is as it was.
    fn rewrite(&mut self, range: CommitRange, onto: CommitId) -> Result<CommitId> {
        let (camp, base) = (&mut self.camp, &self.base);
        let (repo, commits) = (camp.repo(), range.commits(camp.repo())?);
        let tip = if self.options.squash { camp.squash(range)?.tip } else { range.tip };
        if !self.is_rebased {
            return Ok(tip);
        }
        let rebased = camp.rebase_or_abort(CommitRange { tip, ..range }, onto).and_then(|files| {
            ensure!(files.is_empty(), FixableFailure::Conflict { base: base.to_string(), files });
            camp.head()
        });
        if rebased.is_err() && tip != range.tip {
            camp.move_head(tip, range.tip)?;
        }
        let rebased = rebased?;
        if tip == range.tip && commits.iter().any(|&commit| repo.is_merge(commit)) {
            self.refuse_lost_merge(range, onto, rebased)?;
        }
        self.camp.worktree.follow_submodules(&self.camp.task.checkout, &self.camp.progress)?;
        Ok(rebased)
    }

    /// A rebase leaves merge commits out, which can change the outcome even if none was edited.
    fn refuse_lost_merge(
        &self,
        range: CommitRange,
        onto: CommitId,
        rebased: CommitId,
    ) -> Result<()> {
        let (camp, repo) = (&self.camp, self.camp.repo());
        let side = |commit| repo.tree_of(commit).map(|files| Side { start: range.start, files });
        let merged = repo.try_merges(&[[side(onto)?, side(range.tip)?]])?;
        if merged[0].files != repo.tree_of(rebased)? {
            camp.reset(&camp.worktree.status()?, range.tip)?;
            bail!(self.lossy_merge());
        }
        Ok(())
    }

    fn lossy_merge(&self) -> Refusal {
        refusal!("a merge commit of its own holds changes that a rebase would drop")
            .hint(format!("`{}` keeps them", self.camp.task.command("land --squash")))
    }

    /// Records that the base has had its work all along.
    pub fn finish_already_in(&mut self, range: CommitRange) -> Result<Landed> {
        let landed = Landed::already(self.camp.project, &self.base)?;
        if self.camp.task.status() != Status::Landed {
            self.record(range, format!("{} has its work already", self.base))?;
        }
        Ok(landed)
    }

    /// Records that the base has gained `range`, in the move that `whole` tells of.
    pub fn finish(&mut self, range: CommitRange, whole: &Landed) -> Result<Landed> {
        self.camp.adopt(range)?;
        let commits = range.commits(self.camp.repo())?.len();
        self.record(range, format!("{} on {}", counted(commits, "commit"), self.base))?;
        Ok(Landed { commits, rebased: self.is_rebased, ..whole.clone() })
    }

    fn record(&mut self, range: CommitRange, summary: String) -> Result<()> {
        self.camp.log().note(&format!("landed: {summary}"));
        self.camp.update(|task| mark_landed(task, range, &self.base, summary))
    }

    /// Leaves its camp in order after `outcome`, which is none if it is to be tried again.
    pub fn leave(&mut self, outcome: Result<Option<Landed>>) -> Result<Option<Landed>> {
        let outcome = self.camp.leave_after(outcome);
        self.camp.note_failure(&outcome, "land", self.options.flags_to_fix())?;
        if outcome.is_err()
            && self.options.squash
            && self.camp.tip().is_ok_and(|tip| tip != self.first_tip)
        {
            self.camp.progress.warn(&format!(
                "the branch of {} stays squashed; before, it was at {}",
                self.camp.task.name,
                self.first_tip.short()
            ));
        }
        outcome
    }
}
