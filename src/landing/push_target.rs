//! Where a shipped mission's branch goes, and what others have pushed there.

use anyhow::{Context as _, Result, bail, ensure};

use super::locked_camp::LockedCamp;
use super::pull_request::Current;
use super::{forks, pull_request, pushed_name};
use crate::forge::{Forge, PullRequest};
use crate::git::{BranchName, CommitId, Remote, Repo};
use crate::progress::Progress;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::stack::Below;
use crate::task::{LandingNotes, Status, Task};
use crate::words::{counted, listed};

/// Finding it proves all that can be known before the checks and the review.
pub struct PushTarget<'a> {
    pub forge: Box<dyn Forge + 'a>,
    /// The task's pull request, if that was open.
    pub open: Option<PullRequest>,
    remote: Remote,
    /// The slug of the repository that `remote` leads to.
    pub source: String,
    /// The branch's name there.
    pub branch: BranchName,
    /// The remote of the repository that takes the pull request.
    home: Remote,
    /// The name on the forge of its base, or of its parent's branch.
    pub base: BranchName,
    /// The mission under it, whose pull request is open.
    parent: Option<Task>,
}

/// The remote that has the branch of `pull`.
pub fn remote_of_branch(
    repo: &Repo,
    task: &Task,
    forge: &dyn Forge,
    pull: &PullRequest,
) -> Result<Remote> {
    let source = pull.source.as_ref().context("the repository of its branch was deleted")?;
    forks::remote_of(repo, forge, source, &task.camp_base)
}

impl<'a> PushTarget<'a> {
    /// `last` is the task's pull request, unless it has none that may be open.
    pub fn find(camp: &LockedCamp<'a>, last: Option<Current<'a>>) -> Result<Self> {
        let (repo, task) = (camp.repo(), &camp.task);
        camp.progress.step("Asking the forge");
        let is_adopted = task.pull_request().is_some_and(|notes| notes.adopted.is_some());
        let (forge, open) = match last {
            Some(Current { forge, pull }) if pull.is_open() => (forge, Some(pull)),
            Some(Current { pull, .. }) if is_adopted && !pull.is_merged() => bail!(
                refusal!("it goes on from {}, which was closed", pull.url)
                    .hint("reopen that first")
            ),
            _ => (forks::destination(repo, &task.checkout, &task.camp_base, camp.context)?, None),
        };
        let (remote, source, branch) =
            if let Some(pull @ PullRequest { source: Some(source), .. }) = &open {
                (remote_of_branch(repo, task, &*forge, pull)?, source.clone(), pull.branch.clone())
            } else {
                let (remote, source) = forks::source(repo, &*forge, &task.camp_base)?;
                (remote, source, pushed_name::of(camp.project, task)?)
            };
        let slug = open.as_ref().map_or(&forge.address().slug, |pull| &pull.repository);
        let home = forks::remote_of(repo, &*forge, slug, &task.camp_base)?;
        let parent = Below::of(camp.project, task)?.parent().cloned();
        let base = match &parent {
            Some(parent) => branch_of_parent(camp, parent)?,
            None => repo.upstream_name(&task.camp_base)?,
        };
        Ok(Self { forge, open, remote, source, branch, home, base, parent })
    }

    /// Has it pushed as `name` from now on.
    pub fn rename(&mut self, name: &BranchName) -> Result<()> {
        if let Some(pull) = self.open.as_ref().filter(|_| self.branch != *name) {
            bail!(
                refusal!("{} is open, and a pull request keeps its branch", pull.url)
                    .hint("close that first, or ship without `--branch`")
            );
        }
        self.branch = name.clone();
        Ok(())
    }

    /// Refuses a branch that the remote has already, and that was not pushed from here. It may well be one
    /// that a push would only move forward, such as a release branch.
    fn refuse_taken(&self, task: &Task, there: Option<CommitId>) -> Result<()> {
        let is_own = self.open.is_some()
            || self.branch == task.camp_branch
            || pushed_name::last(task).as_ref() == Some(&self.branch)
            || (there.is_some() && there == task.internal.landing.pushing);
        ensure!(
            is_own || there.is_none(),
            pushed_name::taken_on(&self.remote.name, &self.branch, task)
        );
        Ok(())
    }

    /// Refuses a child whose pull request would show commits of another mission.
    pub fn refuse_misplaced(&self, task: &Task, range: CommitRange) -> Result<()> {
        let Some(under) = task.parent() else { return Ok(()) };
        match self.parent.as_ref().filter(|parent| parent.id == under.id) {
            Some(parent) if parent.last_pushed_sha == Some(range.start) => Ok(()),
            Some(parent) if parent.status() != Status::Shipped => bail!(
                refusal!("its parent {} has work that is not shipped", parent.name)
                    .hint(format!("`{}` comes first", parent.command("ship")))
            ),
            _ => bail!(
                refusal!("it still lies on commits that {} had earlier", under.name)
                    .hint(format!("`{}` says what keeps it there", task.command("status")))
            ),
        }
    }

    /// Points the open pull request of a child at its parent's branch, or at its base once it has no parent.
    pub fn retarget(&mut self, camp: &mut LockedCamp) -> Result<()> {
        let Some(notes) = &camp.task.internal.stack else { return Ok(()) };
        let wanted = self.parent.is_some().then(|| self.base.clone());
        if let Some(pull) = self.open.as_mut().filter(|pull| pull.base != self.base)
            && (wanted.is_some() || notes.pull_request_base.is_some())
        {
            camp.progress.step(&format!("Pointing {} at {}", pull.url, self.base));
            *pull = self.forge.retarget(pull, &self.base)?;
        }
        camp.update(|task| {
            if let Some(notes) = &mut task.internal.stack {
                notes.pull_request_base.clone_from(&wanted);
            }
            Ok(())
        })
    }

    /// Refuses a base that the forge lacks, and warns of commits of it that it lacks.
    pub fn check_base(&self, camp: &LockedCamp, range: CommitRange) -> Result<()> {
        let (repo, task, Self { home, base, .. }) = (camp.repo(), &camp.task, self);
        self.refuse_misplaced(task, range)?;
        let published = repo.remote_tip(home, &base.reference())?.with_context(|| {
            refusal!("{} has no branch {base} for the pull request to go into", home.name)
                .hint(format!("push {} first", task.camp_base))
        })?;
        let merged = task.internal.landing.merged;
        if task.internal.adopted_head.is_none()
            && !merged.map_or(Ok(false), |merged| repo.reaches(merged, range.start))?
            && repo.has_commit(published)
            && !repo.reaches(published, range.start)?
        {
            let more = counted(repo.commits_beyond(range.start, &[published])?.len(), "commit");
            camp.progress.warn(&format!(
                "the pull request will also hold {more} of {} that {} lacks, unreviewed",
                task.start_in_words(),
                home.name
            ));
        }
        Ok(())
    }

    /// After a squash or a rebase on the forge, the base has the earlier work but not its commits. This moves
    /// the new commits onto the base, so that the next pull request holds only those.
    pub fn leave_merged_behind(
        &self,
        camp: &mut LockedCamp,
        range: CommitRange,
    ) -> Result<CommitRange> {
        let (repo, base) = (camp.repo(), &self.base);
        let Some(merged) = camp.task.internal.landing.merged else { return Ok(range) };
        let onto = repo
            .fetch(&self.home, &base.reference())?
            .with_context(|| format!("{base} is gone"))?;
        let is_apart = |shipped| -> Result<bool> {
            Ok(!repo.reaches(merged, shipped)? && !repo.reaches(shipped, merged)?)
        };
        let old_end = match camp.task.internal.landing.shipped {
            // Somebody has rebased it before the merge. git then finds the old commits empty.
            Some(shipped)
                if repo.has_commit(shipped)
                    && is_apart(shipped)?
                    && repo.reaches(range.tip, shipped)? =>
            {
                shipped
            }
            _ => range.start,
        };
        if repo.reaches(onto, old_end)? || !repo.reaches(merged, range.start)? {
            return Ok(range);
        }
        ensure!(
            !repo.has_edited_merge(&range.commits(repo)?)?,
            refusal!("its earlier work is merged, and a merge commit keeps the rest from being moved onto {base}")
                .hint(format!("have it rebased onto {} with `{} TEXT`", onto.short(), camp.task.command("prompt")))
        );
        camp.record_rebase(range, onto)?;
        let conflicts = camp.rebase_or_abort(range, onto)?;
        if !conflicts.is_empty() {
            bail!(
                refusal!(
                    "its earlier work is merged, and the rest conflicts with {base} in {}",
                    listed(&conflicts)
                )
                .hint(format!(
                    "have its soldier run `git rebase --onto {} {}`, with `{} TEXT`",
                    onto.short(),
                    old_end.short(),
                    camp.task.command("prompt")
                ))
            );
        }
        camp.worktree.follow_submodules(&camp.task.checkout, &camp.progress)?;
        Ok(CommitRange { start: onto, tip: camp.head()? })
    }

    /// Brings what somebody else has pushed to the open pull request into a clean camp, between
    /// [`LockedCamp::begin`] and its end. A camp with no unpushed work just moves to their commit.
    pub fn take_in(&self, camp: &mut LockedCamp) -> Result<()> {
        let (repo, pushed) = (camp.repo(), camp.task.last_pushed_sha);
        if self.open.is_none() || camp.task.is_on_strangers_fork() {
            return Ok(());
        }
        let Some(there) = repo.fetch(&self.remote, &self.branch.reference())? else {
            return Ok(());
        };
        if is_ours(&camp.task, there) {
            // A push that was cut off may have arrived.
            return camp.update(|task| {
                task.last_pushed_sha = Some(there);
                Ok(())
            });
        }
        camp.progress.step(&format!("Taking in {} from {}", there.short(), self.remote.name));
        // They may have merged the base, or rebased onto it.
        let onto = repo.fetch(&self.home, &self.base.reference())?;
        camp.task.internal.landing.onto = onto.or(camp.task.internal.landing.onto);
        let tip = camp.tip()?;
        if Some(tip) == pushed || repo.reaches(there, tip)? {
            camp.move_to(tip, there)?;
        } else if let Some(pushed) = pushed
            && repo.reaches(pushed, there)?
            && repo.reaches(tip, pushed)?
        {
            bail!(refusal!("somebody else has set its branch back to {}", there.short()).hint(
                format!(
                    "have its soldier drop what they removed, with `{} TEXT`",
                    camp.task.command("prompt")
                )
            ));
        } else if !repo.reaches(tip, there)? {
            camp.merge(there, "what others have pushed")?;
        }
        camp.log().note(&format!("took in {}, which somebody else has pushed", there.short()));
        camp.update(|task| {
            (task.last_pushed_sha, task.internal.landing.shipped) = (Some(there), Some(there));
            if let Some(notes) = task.pull_request_mut() {
                notes.others_tip = Some(there);
            }
            Ok(())
        })
    }

    /// Where the branch is on the remote, if replacing that with `tip` loses nobody's commit.
    pub fn lease(&self, camp: &LockedCamp, tip: CommitId) -> Result<Option<CommitId>> {
        let (repo, task, remote, branch) =
            (camp.repo(), &camp.task, &self.remote.name, &self.branch);
        let there = repo.remote_tip(&self.remote, &branch.reference())?;
        self.refuse_taken(task, there)?;
        let Some(there) = there else { return Ok(None) };
        if repo.has_commit(there) && repo.reaches(tip, there)? {
            return Ok(Some(there));
        }
        ensure!(
            is_ours(task, there),
            refusal!("somebody else has pushed {} to {branch} on {remote}", there.short()).hint(
                format!(
                    "take that in with `git pull --rebase {} {}` in its camp, and ship again",
                    self.remote.as_argument(),
                    // Any other name is somebody else's text, which a hint must not hold.
                    if *branch == task.camp_branch {
                        branch.to_string()
                    } else {
                        there.to_string()
                    }
                )
            )
        );
        if let Some(others) = self.others_tip(task) {
            ensure!(
                repo.reaches(tip, others)?,
                refusal!(
                    "its branch no longer has {}, which somebody else has pushed",
                    others.short()
                )
                .hint(format!(
                    "have its soldier run `git merge {}`, with `{} TEXT`",
                    others.short(),
                    task.command("prompt")
                ))
            );
        }
        Ok(Some(there))
    }

    /// The newest commit of somebody else's that the branch must keep.
    pub fn others_tip(&self, task: &Task) -> Option<CommitId> {
        task.pull_request().filter(|_| self.open.is_some())?.others_tip
    }

    pub fn push(&self, camp: &mut LockedCamp, tip: CommitId) -> Result<()> {
        camp.progress.step(&format!("Pushing {} to {}", camp.task.name, self.remote.name));
        let lease = self.lease(camp, tip)?;
        camp.update(|task| {
            // Somebody has taken these in by hand.
            let others = lease.filter(|&there| !is_ours(task, there));
            if let Some(notes) = task.pull_request_mut().filter(|_| self.open.is_some()) {
                notes.others_tip = others.or(notes.others_tip);
            }
            // An earlier push that was cut off may have arrived.
            if lease.is_some() && lease == task.internal.landing.pushing {
                task.last_pushed_sha = lease;
            }
            task.internal.landing.pushing = Some(tip);
            Ok(())
        })?;
        camp.repo().push(&self.remote, (&self.branch, tip), lease)?;
        camp.update(|task| {
            let landing = &mut task.internal.landing;
            task.last_pushed_sha = landing.pushing.take();
            landing.pushed_as = Some(self.branch.clone()).filter(|it| *it != task.camp_branch);
            landing.chosen_branch = None;
            Ok(())
        })
    }
}

/// The branch on the forge into which a child's pull request goes.
fn branch_of_parent(camp: &LockedCamp, parent: &Task) -> Result<BranchName> {
    let current = pull_request::look(camp.project, parent, camp.context)?;
    let pull = current.map(|it| it.pull).filter(PullRequest::is_open).with_context(|| {
        refusal!("its parent {} has no open pull request", parent.name)
            .hint(format!("`{}` comes first", parent.command("ship")))
    })?;
    ensure!(
        pull.source.as_ref() == Some(&pull.repository),
        refusal!(
            "the branch of its parent {} is in a fork, where no pull request of {} can go",
            parent.name,
            pull.repository
        )
        .hint(format!("ship it once {} is merged", pull.url))
    );
    Ok(pull.branch)
}

/// Whether `vx` has pushed that commit, or has taken it in.
fn is_ours(task: &Task, commit: CommitId) -> bool {
    let LandingNotes { pushing, merged, .. } = task.internal.landing;
    [task.last_pushed_sha, pushing, merged].contains(&Some(commit))
}
