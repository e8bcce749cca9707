//! A shipped mission's pull request: merging it, and learning that somebody else has.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use derive_more::{Display, Error};

use super::base::{Landed, LandingLock, mark_landed};
use super::forks::remote_of;
use super::locked_camp::LockedTask;
use super::{Options, refusals};
use crate::context::Context;
use crate::forge::{self, Forge, Merge, Mergeability, PullRequest, PullRequestState};
use crate::git::{CommitId, FastForward, FastForwarder, Repo};
use crate::os::environment::Changes;
use crate::progress::{Progress, refuse_cancelled};
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::{merged, proof};
use crate::task::{Records, Status, Target, Task, Transition, companion};

/// A forge usually takes a push in within seconds.
const LONGEST_LAG: Duration = Duration::from_secs(30);

/// Why a pull request that could be merged is not yet.
#[derive(Debug, Display, Error)]
#[display("it is in the merge queue of its base")]
pub struct InQueue;

/// A task's pull request as it stands now, with its forge.
pub struct Current<'a> {
    pub forge: Box<dyn Forge + 'a>,
    pub pull: PullRequest,
}

impl<'a> Current<'a> {
    pub fn of(task: &Task, context: &Context<'a>) -> Result<Self> {
        let notes = task.pull_request().context("its record names no pull request")?;
        let forge = forge::open(&notes.repository, context)?;
        let pull = forge.pull(notes.number)?;
        Ok(Self { forge, pull })
    }
}

/// Merges the task's pull request, unless that is done, and brings the local base up to it.
pub fn merge(target: &Target, options: &Options, context: &Context) -> Result<Landed> {
    let (locked, progress) = (LockedTask::take(target, context)?, context.progress);
    let (project, task) = (locked.project, &locked.task);
    let (repo, base) = (&project.repo, &task.camp_base);
    let url = task.pr_url.as_deref().with_context(|| {
        refusal!("it has no pull request").hint(format!("`{}` opens one", task.command("ship")))
    })?;
    if task.status() == Status::Landed {
        return Landed::already(project, base);
    }
    refusals::refuse_busy(task)?;
    task.camp()?;
    if task.internal.landing.merged.is_none() {
        refuse_child(task)?;
    }
    let tip = proof::tip(repo, task)?.filter(|&tip| Some(tip) == task.last_pushed_sha);
    let tip = tip.with_context(|| {
        refusal!("its branch has changed since it was shipped")
            .hint(format!("`{}` brings the pull request up to date", task.command("ship")))
    })?;
    refusals::refuse_unexpected(task, tip, &options.expect)?;
    ensure!(options.head.is_none_or(|head| head == tip), "it was shipped again meanwhile");
    let range = CommitRange::of(repo, task, tip)?;
    refusals::refuse_changed_settings(repo, task, range)?;

    let _landing_lock = LandingLock::take(project, progress)?;
    repo.await_checkout_of(base, &project.root)?;
    progress.step(&format!("Merging {url}"));
    let Current { forge, pull } = Current::of(task, context)?;
    let (forge, kind) = (&*forge, forge.address().site.kind);
    let mut pull = await_current((project, task), forge, pull, tip, progress)?;
    refuse_other_base(repo, task, &pull)?;
    if !pull.is_merged() {
        if task.internal.adopted_head.is_some() {
            // The commits that it began with are not the mission's own, and come home too.
            let start =
                repo.fork_of(tip, fetch_base(repo, task, forge, &pull)?)?.unwrap_or(range.start);
            refusals::refuse_changed_settings(repo, task, CommitRange { start, tip })?;
        }
        require_companion(project, task, context)?;
        refuse_unmergeable(task, forge, &pull, tip)?;
        if pull.mergeability == Mergeability::Unstable {
            progress.warn(&format!("a check of {url} has not passed, but is not required"));
        }
        let merged = forge.merge(&pull, options.squash);
        let Merge::Done(commit) = merged.with_context(|| format!("{kind} did not merge {url}"))?
        else {
            return Err(InQueue).context(refusal!("{url} is not merged yet").hint(format!(
                "run this again once it is through, or `{} --follow --merge` waits for that",
                task.command("ship")
            )));
        };
        (pull.state, pull.merge_commit) = (PullRequestState::Merged, Some(commit));
    }
    let merged = note(project, task, forge, &pull)?.internal.landing.merged;
    ensure!(
        covers(repo, task, merged.unwrap_or(pull.head), tip)?,
        refusal!("{url} was merged without its newest commits")
            .hint(format!("`{}` opens a pull request for those", task.command("ship")))
    );

    let remote = remote_of(repo, forge, &pull.repository, base)?;
    let catch_up = || {
        let new = repo.fetch(&remote, &pull.base.reference())?.context("it is gone there")?;
        let old = repo.tip(base)?.context("it is gone here")?;
        if repo.reaches(old, new)? {
            return Ok((old, 0));
        }
        ensure!(repo.reaches(new, old)?, "it has commits that {} lacks", remote.name);
        let step = FastForward {
            branch: base.clone(),
            from: old,
            to: new,
            skips_hooks: task.is_isolated(),
        };
        FastForwarder::start(&project.root)?
            .run(repo, &step, progress)?
            .context("it has just moved")?
            .run_hook(repo, &Changes::default(), progress);
        Ok((new, repo.commits_beyond(new, &[old])?.len()))
    };
    let (commit, commits) = catch_up().with_context(|| {
        refusal!("{url} is merged, but {base} cannot follow").hint(format!(
            "bring {base} up to date, as with `git pull --rebase`, and run this again"
        ))
    })?;
    Records::of(project).update(task.id, |now| {
        ensure!(
            now.internal.epoch == task.internal.epoch,
            refusal!(
                "{url} is merged, but its soldier was set going meanwhile, and is {}",
                now.status()
            )
            .hint(format!("`{}` sends what it adds", now.command("ship")))
        );
        mark_landed(now, range, base, format!("{url} is merged"))
    })?;
    Ok(Landed { commit: Some(commit), commits, ..Landed::nothing(base.clone()) })
}

fn require_companion(project: &Project, task: &Task, context: &Context) -> Result<()> {
    let Some((records, other)) = companion::of(&project.home, task)? else { return Ok(()) };
    let its_project = Project::open(&project.home, &records.key)?;
    refresh(&its_project, &other, context);
    let other = records.get(other.id)?;
    ensure!(
        other.status() == Status::Struck || merged::is_in(&its_project, &other)?,
        refusal!("it was checked with the camp of {}, which is not merged", other.name)
            .hint("merge or land that first")
    );
    Ok(())
}

/// Its merge would bring nothing into its base.
fn refuse_child(task: &Task) -> Result<()> {
    if let Some(parent) = task.parent() {
        bail!(
            refusal!("it lies on top of {}", parent.name)
                .hint(format!("`vx land {} --merge-pr` comes first", parent.name.quoted()))
        );
    }
    ensure!(
        !task.has_outdated_pull_request_base(),
        refusal!("its pull request still goes into the branch of its former parent").hint(format!(
            "`{}` points it at {}",
            task.command("ship"),
            task.camp_base
        ))
    );
    Ok(())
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

fn refuse_unmergeable(
    task: &Task,
    forge: &dyn Forge,
    pull: &PullRequest,
    tip: CommitId,
) -> Result<()> {
    let (url, kind) = (&pull.url, forge.address().site.kind);
    ensure!(
        pull.is_open(),
        refusal!("{url} was closed, and not merged")
            .hint(format!("reopen it, or open another with `{}`", task.command("ship")))
    );
    ensure!(
        pull.head == tip,
        refusal!("{url} has commits that were not shipped from here")
            .hint(format!("merge it on {kind} if they are welcome, and run this again"))
    );
    if pull.mergeability.allows_merge() {
        return Ok(());
    }
    let waiting = format!("`{} --follow --merge` merges it once it can be", task.command("ship"));
    Err(pull.mergeability).context(refusal!("{url} cannot be merged").hint(waiting))
}

/// Whether the `merged` head of its pull request stands for all its work up to `tip`, though somebody
/// may have rebased that.
pub(super) fn covers(repo: &Repo, task: &Task, merged: CommitId, tip: CommitId) -> Result<bool> {
    let was_shipped = task.internal.landing.shipped.or(task.last_pushed_sha) == Some(tip);
    Ok(repo.reaches(merged, tip)? || (was_shipped && !repo.reaches(tip, merged)?))
}

/// After a push a forge goes on showing the old head for a while, and then needs time to judge the new.
fn await_current(
    (project, task): (&Project, &Task),
    forge: &dyn Forge,
    mut pull: PullRequest,
    pushed: CommitId,
    progress: &dyn Progress,
) -> Result<PullRequest> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(250));
    loop {
        // A commit of somebody else's would not be here.
        let is_old = pull.head != pushed
            && project.repo.has_commit(pull.head)
            && !project.repo.reaches(pull.head, pushed)?;
        confirm_conflict(&project.repo, task, forge, &mut pull)?;
        let is_unjudged = pull.head == pushed && pull.mergeability == Mergeability::Unknown;
        if !pull.is_open() || !(is_old || is_unjudged) || start.elapsed() > LONGEST_LAG {
            return Ok(pull);
        }
        thread::sleep(pause);
        refuse_cancelled(progress)?;
        pause = (pause * 2).min(Duration::from_secs(2));
        pull = forge.pull(pull.number)?;
    }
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
    let pull = Current::of(task, locked.context).with_context(shipped)?.pull;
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
    let current = Current::of(task, context)?;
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
