//! A shipped mission's pull request: asking how it stands, and recording that.

mod merge;

use anyhow::{Context as _, Result, ensure};

pub use merge::{InQueue, merge};

use super::forks::remote_of;
use super::locked_camp::LockedTask;
use crate::context::Context;
use crate::forge::{self, Forge, Mergeability, PullRequest, PullRequestState};
use crate::git::{CommitId, Repo};
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::{Records, Status, Task, Transition};

/// A task's pull request as it stands now, with its forge.
pub struct Current<'a> {
    pub forge: Box<dyn Forge + 'a>,
    pub pull: PullRequest,
}

impl<'a> Current<'a> {
    pub fn of(repo: &Repo, task: &Task, context: &Context<'a>) -> Result<Self> {
        let notes = task.pull_request().context("its record names no pull request")?;
        let forge = forge::open(&notes.repository, context)?;
        let pull = read(repo, task, &*forge, notes.number)?;
        Ok(Self { forge, pull })
    }
}

/// The task's pull request, which counts as merged also where its forge has missed that.
pub fn read(repo: &Repo, task: &Task, forge: &dyn Forge, number: u64) -> Result<PullRequest> {
    let pull = forge.pull(number)?;
    if !has_missed_merge(repo, task, forge, &pull)? {
        return Ok(pull);
    }
    let (state, is_left_open) = (PullRequestState::Merged, pull.is_open());
    Ok(PullRequest { state, is_left_open, merge_commit: None, ..pull })
}

fn has_missed_merge(
    repo: &Repo,
    task: &Task,
    forge: &dyn Forge,
    pull: &PullRequest,
) -> Result<bool> {
    let Some(base) = pull.missed_merge_may_be_in.filter(|_| !pull.is_merged()) else {
        return Ok(false);
    };
    if task.internal.landing.merged == Some(pull.head) {
        return Ok(true);
    }
    if !pull.is_open() || task.last_pushed_sha != Some(pull.head) || !repo.has_commit(pull.head) {
        return Ok(false);
    }
    let base = if repo.has_commit(base) { base } else { fetch_base(repo, task, forge, pull)? };
    if !repo.commits_not_in(pull.head, None, &[base])?.is_empty() {
        return Ok(false);
    }
    // A squash that was reverted counts as in, and yet can be merged again.
    let merge = repo.try_merge([base, pull.head])?;
    Ok(merge.is_clean && merge.files == repo.tree_of(base)?)
}

pub(super) fn refuse_other_base(repo: &Repo, task: &Task, pull: &PullRequest) -> Result<()> {
    let (url, base) = (&pull.url, &task.camp_base);
    let parents = task.internal.stack.as_ref().and_then(|notes| notes.pull_request_base.as_ref());
    ensure!(
        pull.base == repo.upstream_name(base)? || parents == Some(&pull.base),
        refusal!("{url} now goes into {}, and not into {base}", pull.base)
            .hint(format!("merge it on its forge, and then `{}`", task.command("strike")))
    );
    Ok(())
}

/// Whether the `merged` head of its pull request stands for all its work up to `tip`, though somebody
/// may have rebased that.
pub(super) fn covers(repo: &Repo, task: &Task, merged: CommitId, tip: CommitId) -> Result<bool> {
    let was_shipped = task.internal.landing.shipped.or(task.last_pushed_sha) == Some(tip);
    Ok(repo.reaches(merged, tip)? || (was_shipped && !repo.reaches(tip, merged)?))
}

/// Asks git, where the forge does not say whether it has found a conflict or has yet to look.
pub fn confirm_conflict(
    repo: &Repo,
    task: &Task,
    forge: &dyn Forge,
    pull: &mut PullRequest,
) -> Result<()> {
    if pull.mergeability == Mergeability::ConflictOrUnknown {
        let conflicts = pull.is_open()
            && repo.has_commit(pull.head)
            && !repo.try_merge([pull.head, fetch_base(repo, task, forge, pull)?])?.is_clean;
        pull.mergeability = if conflicts { Mergeability::Conflict } else { Mergeability::Unknown };
    }
    Ok(())
}

/// Where its base is on the forge.
pub(super) fn fetch_base(
    repo: &Repo,
    task: &Task,
    forge: &dyn Forge,
    pull: &PullRequest,
) -> Result<CommitId> {
    let remote = remote_of(repo, forge, &pull.repository, &task.camp_base)?;
    let tip = repo.fetch(&remote, &pull.base.reference())?;
    tip.with_context(|| format!("{} has no branch {}", remote.name, pull.base))
}

/// Keeps a mission from landing behind the back of its pull request. One that was closed without a
/// merge is forgotten instead.
pub(super) fn refuse_shipped(locked: &mut LockedTask) -> Result<()> {
    let task = &locked.task;
    let is_shipped = task.status() == Status::Shipped;
    let is_open = task.open_pull_request().is_some() && task.status() != Status::Struck;
    let Some(url) = task.pr_url.as_deref().filter(|_| is_shipped || is_open) else { return Ok(()) };
    locked.context.progress.step(&format!("Asking about {url}"));
    let shipped = || refusal!("it is shipped, as {url}");
    let pull = Current::of(&locked.project.repo, task, locked.context).with_context(shipped)?.pull;
    ensure!(
        pull.is_open() || task.internal.adopted_head.is_none() || pull.is_merged(),
        refusal!("it goes on from {url}, which was closed").hint("reopen that, and ship it")
    );
    let onward = if is_shipped {
        format!("`{}` merges that", task.command("land --merge-pr"))
    } else {
        format!("`{}` sends what is new", task.command("ship"))
    };
    ensure!(!pull.is_merged(), shipped().hint(onward));
    ensure!(
        !pull.is_open(),
        shipped().hint(onward).hint("to land it here instead, close that first")
    );
    locked.task = Records::of(locked.project)
        .update(task.id, |task| forget(task, "its pull request was closed".into()))?;
    Ok(())
}

/// For a pull request that has ended without bringing the work into the base.
fn forget(task: &mut Task, summary: String) -> Result<()> {
    task.pr_url = None;
    if let Some(notes) = &mut task.internal.stack {
        notes.pull_request_base = None;
    }
    if task.status() == Status::Shipped {
        task.apply(Transition::ClosePullRequest { summary })
    } else {
        Ok(())
    }
}

/// Asks the forge whether the task's pull request has been merged, so that its work counts as in.
pub fn refresh(project: &Project, task: &Task, context: &Context) {
    if let (Err(error), Some(url)) = (look(project, task, context), &task.pr_url) {
        context.progress.warn(&format!("cannot tell whether {url} is merged: {error:#}"));
    }
}

/// As [`refresh`]. Gives the pull request, unless it was known to be merged.
pub(super) fn look<'a>(
    project: &Project,
    task: &Task,
    context: &Context<'a>,
) -> Result<Option<Current<'a>>> {
    let is_settled = matches!(task.status(), Status::Landed | Status::Struck);
    let Some(url) = task.open_pull_request().filter(|_| !is_settled) else { return Ok(None) };
    context.progress.step(&format!("Asking about {url}"));
    let current = Current::of(&project.repo, task, context)?;
    note(project, task, &*current.forge, &current.pull)?;
    Ok(Some(current))
}

/// Records how the pull request stands.
pub fn note(project: &Project, task: &Task, forge: &dyn Forge, pull: &PullRequest) -> Result<Task> {
    let repo = &project.repo;
    let mut head = pull.head;
    // Others may have added to it, or rebased it. Gitea goes on showing what is pushed after the merge.
    if pull.is_merged() && !repo.has_commit(head) {
        let remote = remote_of(repo, forge, &pull.repository, &task.camp_base)?;
        let fetched = repo.fetch(&remote, &forge.head_ref(pull.number))?;
        head = fetched.filter(|_| !repo.has_commit(head)).unwrap_or(head);
    }
    Records::of(project).update(task.id, |task| {
        let Some(notes) = task.pull_request_mut().filter(|it| it.number == pull.number) else {
            return Ok(());
        };
        notes.see(pull);
        if !pull.is_merged() {
            return Ok(());
        }
        let parents = task.internal.stack.as_mut().and_then(|notes| notes.pull_request_base.take());
        if parents.as_ref() == Some(&pull.base) {
            task.end_following();
            forget(
                task,
                format!(
                    "{} was merged into its parent's branch, and not into {}",
                    pull.url, task.camp_base
                ),
            )?;
            task.wake_anew();
        } else {
            task.internal.landing.merged = Some(head);
            task.internal.landing.merge_commit = pull.merge_commit;
        }
        Ok(())
    })
}
