//! Where a shipped mission's branch goes, and which branch its pull request goes into.

mod catch_up;
mod push;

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
use crate::words::counted;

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
    base_remote: Remote,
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
        let base_remote = forks::remote_of(repo, &*forge, slug, &task.camp_base)?;
        let parent = Below::of(camp.project, task)?.parent().cloned();
        let base = match &parent {
            Some(parent) => branch_of_parent(camp, parent)?,
            None => repo.upstream_name(&task.camp_base)?,
        };
        Ok(Self { forge, open, remote, source, branch, base_remote, base, parent })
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
        let (repo, task, Self { base_remote, base, .. }) = (camp.repo(), &camp.task, self);
        self.refuse_misplaced(task, range)?;
        let published = repo.remote_tip(base_remote, &base.reference())?.with_context(|| {
            refusal!("{} has no branch {base} for the pull request to go into", base_remote.name)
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
                base_remote.name
            ));
        }
        Ok(())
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
