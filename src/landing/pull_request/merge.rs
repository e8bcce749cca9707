//! `land --merge-pr`: merging a pull request, and bringing the local base up to it.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use derive_more::{Display, Error};

use super::{
    Current, confirm_conflict, covers, fetch_base, note, read, refresh, refuse_other_base,
};
use crate::context::Context;
use crate::forge::{Forge, Merge, Mergeability, PullRequest, PullRequestState};
use crate::git::{BranchName, CommitId, FastForward, FastForwarder, Remote};
use crate::landing::base::{Landed, LandingLock, mark_landed};
use crate::landing::forks::remote_of;
use crate::landing::locked_camp::LockedTask;
use crate::landing::{Options, refusals};
use crate::os::environment::Changes;
use crate::progress::{Progress, refuse_cancelled};
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::{merged, proof};
use crate::task::{Records, Status, Target, Task, companion};

/// A forge usually takes a push in within seconds.
const LONGEST_LAG: Duration = Duration::from_secs(30);

/// Why a pull request that could be merged is not yet.
#[derive(Debug, Display, Error)]
#[display("it is in the merge queue of its base")]
pub struct InQueue;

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
    let range = shipped_range(project, task, options)?;
    let tip = range.tip;

    let _landing_lock = LandingLock::take(project, progress)?;
    repo.await_checkout_of(base, &project.root)?;
    progress.step(&format!("Merging {url}"));
    let Current { forge, pull } = Current::of(repo, task, context)?;
    let (forge, kind) = (&*forge, forge.address().site.kind);
    let mut pull = await_current((project, task), forge, pull, tip, progress)?;
    refuse_other_base(repo, task, &pull)?;
    if !pull.is_merged() {
        if task.internal.adopted_head.is_some() {
            // The commits that it began with are not the mission's own, and reach the base too.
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
    if pull.is_left_open {
        close_merged(forge, &pull, progress);
    }

    let remote = remote_of(repo, forge, &pull.repository, base)?;
    let (commit, commits) =
        pull_base(project, task, &remote, &pull.base, progress).with_context(|| {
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

/// Call it once the record knows of the merge, or the pull request would pass for turned down.
fn close_merged(forge: &dyn Forge, pull: &PullRequest, progress: &dyn Progress) {
    let (kind, url, base) = (forge.address().site.kind, &pull.url, &pull.base);
    let found = format!("{kind} had {url} in {base} already, and had left it open");
    progress.warn(&match forge.close_merged(pull) {
        Ok(()) => format!("{found}; it is closed now"),
        Err(error) => format!("{found}; cannot close it: {error:#}"),
    });
}

/// The mission's own commits, if they are just what its pull request was given.
fn shipped_range(project: &Project, task: &Task, options: &Options) -> Result<CommitRange> {
    let repo = &project.repo;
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
    Ok(range)
}

/// Fast-forwards the task's base to `upstream` on `remote`. Gives its tip, and how many commits it gained.
fn pull_base(
    project: &Project,
    task: &Task,
    remote: &Remote,
    upstream: &BranchName,
    progress: &dyn Progress,
) -> Result<(CommitId, usize)> {
    let (repo, base) = (&project.repo, &task.camp_base);
    let to = repo.fetch(remote, &upstream.reference())?.context("it is gone there")?;
    let from = repo.tip(base)?.context("it is gone here")?;
    if repo.reaches(from, to)? {
        return Ok((from, 0));
    }
    ensure!(repo.reaches(to, from)?, "it has commits that {} lacks", remote.name);
    let step = FastForward { branch: base.clone(), from, to, skips_hooks: task.is_isolated() };
    FastForwarder::start(&project.root)?
        .run(repo, &step, progress)?
        .context("it has just moved")?
        .run_hook(repo, &Changes::default(), progress);
    Ok((to, repo.commits_beyond(to, &[from])?.len()))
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
        pull = read(&project.repo, task, forge, pull.number)?;
    }
}
