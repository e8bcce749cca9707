//! Landing one mission: rebase, check, fast-forward.
//!
//! A kill between any two steps leaves a branch that is whole, rebased or not, and a base that has
//! it or not. The next run reads which from git, and goes on from there.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;

use super::base::{Landed, LandingLock, mark_landed};
use super::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use super::{FixableFailure, checks, pull_request};
use crate::context::Context;
use crate::git::{BranchName, CommitId, FastForward, FastForwarder, Side};
use crate::project::Settings;
use crate::refusal::{Refusal, refusal};
use crate::store::Checkout;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::merged;
use crate::task::{Status, Target};
use crate::words::{counted, listed, names};

/// How often the base may move under one landing before it gives up.
const MOST_ATTEMPTS: usize = 10;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub squash: bool,
    /// Commit what is uncommitted in the camp.
    pub commit: bool,
    pub no_checks: bool,
    /// Land on this branch, and not on the task's base.
    pub onto: Option<BranchName>,
    /// Merge the task's pull request instead.
    pub merge_pr: bool,
}

/// The checks that `target` must pass.
pub(super) fn checks_of(target: &Target, options: &Options) -> Result<Vec<String>> {
    if options.no_checks || options.merge_pr {
        return Ok(Vec::new());
    }
    Ok(Settings::load(&target.project.home, &Checkout::at(&target.task.checkout))?.checks)
}

/// `forwarder` is kept from one landing to the next, which saves starting it.
pub fn land(
    target: &Target,
    options: &Options,
    checks: &[String],
    forwarder: &mut Option<FastForwarder>,
    context: &Context,
) -> Result<Landed> {
    if options.merge_pr {
        return pull_request::merge(target, options.squash, context);
    }
    let mut locked = LockedTask::take(target, context)?;
    let (project, task) = (locked.project, &locked.task);
    let base = options.onto.clone().unwrap_or_else(|| task.camp_base.clone());
    if task.status() == Status::Struck && base == task.camp_base && merged::is_in(project, task)? {
        ensure!(
            merged::is_pulled(project, task)?,
            refusal!("it was merged upstream, and {base} is behind").hint(format!("pull {base}"))
        );
        return Landed::already(project, &task.camp_base);
    }
    pull_request::refuse_shipped(&mut locked)?;

    let _landing_lock = LandingLock::take(project, context.progress)?;
    let forwarder = FastForwarder::reuse(forwarder, &project.root)?;
    context.progress.step(&format!("Landing {}", locked.task.name));
    let mut landing = Landing { camp: locked.enter()?, base, options, checks, forwarder };
    let landed = landing.run();
    let landed = landing.camp.leave_after(landed);
    landing.camp.note_failure(&landed)?;
    landed
}

struct Landing<'a> {
    camp: LockedCamp<'a>,
    base: BranchName,
    options: &'a Options,
    checks: &'a [String],
    forwarder: &'a mut FastForwarder,
}

impl Landing<'_> {
    fn run(&mut self) -> Result<Landed> {
        let Options { commit, squash, .. } = *self.options;
        self.camp.require_clean(if commit {
            Uncommitted::Commit
        } else {
            Uncommitted::OfferCommit
        })?;
        let before = self.camp.tip()?;
        let landed = self.keep_trying();
        if landed.is_err() && squash && self.camp.tip().is_ok_and(|tip| tip != before) {
            self.camp.progress.warn(&format!(
                "the branch of {} stays squashed; before, it was at {}",
                self.camp.task.name,
                before.short()
            ));
        }
        landed
    }

    fn keep_trying(&mut self) -> Result<Landed> {
        for _ in 0..MOST_ATTEMPTS {
            if let Some(landed) = self.attempt()? {
                return Ok(landed);
            }
            self.camp.log().note(&format!("{} has moved, so the landing starts over", self.base));
        }
        bail!(refusal!("{} moved under it {MOST_ATTEMPTS} times", self.base).hint("try again"))
    }

    /// Lands the mission, unless the base moves meanwhile.
    fn attempt(&mut self) -> Result<Option<Landed>> {
        let repo = self.camp.repo();
        let (onto, range) = self.camp.base_and_range(&self.base)?;
        self.camp.refuse_empty(range)?;
        if repo.reaches(onto, range.tip)? {
            return self.finish(range, Landed::already(self.camp.project, &self.base)?);
        }
        self.camp.refuse_unshared_submodules(range)?;
        self.refuse_overwriting(range, onto)?;
        let is_in =
            || repo.commits_not_in(range.tip, Some(range.start), &[onto]).map(|it| it.is_empty());
        // Before the rebase, which after a kill or a conflict goes on without us.
        if !self.options.squash
            && range.start != onto
            && repo.has_edited_merge(&range.commits(repo)?)?
            && !is_in()?
        {
            bail!(self.lossy_merge());
        }

        self.camp.record_rebase(range, onto)?;
        let tip = match self.rewrite(range, onto) {
            // Work that was squashed in by hand conflicts with itself.
            Err(error) if error.is::<FixableFailure>() && is_in()? => {
                return self.finish(range, Landed::already(self.camp.project, &self.base)?);
            }
            tip => tip?,
        };
        if !repo.protect_from_prune(tip, onto)? {
            // A prune has taken objects as the rebase wrote them, unless they were lacking before.
            ensure!(self.camp.undo_damaged_rewrite()?, "git has lost objects of its commits");
            return Ok(None);
        }
        let (rebased, range) = (range.start != onto, CommitRange { start: onto, tip });
        if range.is_empty() {
            return self.finish(range, Landed::already(self.camp.project, &self.base)?);
        }

        checks::run(&self.camp, self.checks, tip)?;
        let (step, progress) =
            (FastForward { branch: self.base.clone(), from: onto, to: tip }, self.camp.progress);
        let moved = self.forwarder.run(repo, &step, progress);
        let Some(moved) = moved.with_context(|| format!("{} cannot follow", self.base))? else {
            return Ok(None);
        };
        let (base, commits) = (self.base.clone(), range.commits(repo)?.len());
        let landed =
            Landed { base, commit: Some(tip), commits, rebased, checks: self.checks.len() };
        let landed = self.finish(range, landed)?;
        moved.run_hook(repo, progress);
        Ok(landed)
    }

    /// Refuses now what the fast-forward would refuse only after the rebase and the checks.
    fn refuse_overwriting(&self, range: CommitRange, onto: CommitId) -> Result<()> {
        let repo = self.camp.repo();
        let Some(follower) = repo.await_follower_of(&self.base, &self.camp.project.root)? else {
            return Ok(());
        };
        let Some(folder) = follower.working_tree() else { return Ok(()) };
        let changed = repo.changed_paths(repo.tree_of(range.start)?, repo.tree_of(range.tip)?)?;
        let base = repo.tree_of(onto)?;
        let is_there = |path: &&PathBuf| folder.join(path).symlink_metadata().is_ok();
        let suspects = changed.all().filter(is_there).filter(|path| {
            // Asking git about an edit costs a process, which only checks make worth while.
            !self.checks.is_empty() || !repo.has_path(base, path)
        });
        let obstacles = follower.in_the_way(&suspects.cloned().collect::<Vec<_>>())?;
        ensure!(
            obstacles.is_empty(),
            refusal!("it would overwrite {} in {}", listed(&names(&obstacles)), folder.display())
                .hint("commit what is there or move it away, and land again")
        );
        Ok(())
    }

    /// Makes the branch a plain continuation of `onto`, and gives its tip. After a failure the
    /// camp is as it was.
    fn rewrite(&self, range: CommitRange, onto: CommitId) -> Result<CommitId> {
        let (camp, repo) = (&self.camp, self.camp.repo());
        let (commits, branch) = (range.commits(repo)?, &camp.task.camp_branch);
        let tip = if self.options.squash { camp.squash(range)?.tip } else { range.tip };
        if range.start == onto {
            return Ok(tip);
        }
        let rebased = camp.rebase(CommitRange { tip, ..range }, onto).and_then(|conflicts| {
            if conflicts.is_empty() {
                return camp.tip();
            }
            camp.worktree.abort_rebase(&camp.uninterruptible)?;
            bail!(FixableFailure::Conflict { base: self.base.clone(), files: names(&conflicts) })
        });
        if rebased.is_err() && tip != range.tip {
            repo.move_branch(branch, tip, range.tip)?;
        }
        let rebased = rebased?;
        if tip == range.tip && commits.iter().any(|&commit| repo.is_merge(commit)) {
            self.refuse_lost_merge(range, onto, rebased)?;
        }
        camp.worktree.follow_submodules(&camp.task.checkout, camp.progress)?;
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
            let branch = (&camp.task.camp_branch, range.tip);
            camp.worktree.put_back(&camp.worktree.status()?, branch, &camp.uninterruptible)?;
            bail!(self.lossy_merge());
        }
        Ok(())
    }

    fn lossy_merge(&self) -> Refusal {
        refusal!("a merge commit of its own holds changes that a rebase would drop")
            .hint(format!("`{}` keeps them", self.camp.task.command("land --squash")))
    }

    fn finish(&mut self, range: CommitRange, landed: Landed) -> Result<Option<Landed>> {
        let was_known = self.camp.task.status() == Status::Landed && landed.commits == 0;
        if !was_known {
            let summary = match landed.commits {
                0 => format!("{} has its work already", landed.base),
                commits => format!("{} on {}", counted(commits, "commit"), landed.base),
            };
            self.camp.log().note(&format!("landed: {summary}"));
            self.camp.update(|task| mark_landed(task, range, &landed.base, summary))?;
        }
        Ok(Some(landed))
    }
}
