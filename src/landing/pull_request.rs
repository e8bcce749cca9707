//! A shipped mission's pull request: merging it, and learning that somebody else has.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};

use super::base::{Landed, LandingLock, mark_landed};
use super::forks::remote_of;
use super::github::{GitHub, Mergeability, PullRequest};
use super::locked_camp::LockedTask;
use super::{Options, refusals};
use crate::context::Context;
use crate::git::{CommitId, FastForward, FastForwarder, Repo};
use crate::os::environment::Changes;
use crate::progress::{Progress, refuse_cancelled};
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::proof;
use crate::task::{Records, Status, Target, Task, Transition};

/// GitHub usually takes a push in within seconds.
const LONGEST_LAG: Duration = Duration::from_secs(30);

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
    let tip = proof::tip(repo, task)?.filter(|&tip| Some(tip) == task.last_pushed_sha);
    let tip = tip.with_context(|| {
        refusal!("its branch has changed since it was shipped")
            .hint(format!("`{}` brings the pull request up to date", task.command("ship")))
    })?;
    refusals::refuse_unexpected(task, tip, &options.expect)?;
    let range = CommitRange::of(repo, task, tip)?;
    refusals::refuse_changed_settings(repo, task, range)?;

    let _landing_lock = LandingLock::take(project, progress)?;
    repo.await_follower_of(base, &project.root)?;
    progress.step(&format!("Merging {url}"));
    let (github, pull) = GitHub::with_pull(url)?;
    let mut pull = await_current(project, &github, pull, tip, progress)?;
    ensure!(
        pull.base.branch == repo.upstream_name(base)?,
        refusal!("{url} now goes into {}, and not into {base}", pull.base.branch)
            .hint(format!("merge it on GitHub, and then `{}`", task.command("strike")))
    );
    if !pull.is_merged() {
        ensure!(
            pull.is_open(),
            refusal!("{url} was closed, and not merged")
                .hint(format!("reopen it, or open another with `{}`", task.command("ship")))
        );
        ensure!(
            pull.head.sha == tip,
            refusal!("{url} has commits that were not shipped from here")
                .hint("merge it on GitHub if they are welcome, and run this again")
        );
        if let Some(obstacle) = pull.mergeability().obstacle() {
            bail!(
                refusal!("{url} cannot be merged: {obstacle}")
                    .hint(format!("`gh pr view {url}` says more"))
            );
        }
        if pull.mergeability() == Mergeability::Unstable {
            progress.warn(&format!("a check of {url} has not passed, but is not required"));
        }
        let merged = github.merge(&pull, options.squash);
        pull.merge_commit_sha =
            Some(merged.with_context(|| format!("GitHub did not merge {url}"))?);
    }
    note_merged(project, task, &github, &pull)?;
    ensure!(
        covers(repo, task, pull.head.sha, tip)?,
        refusal!("{url} was merged without its newest commits")
            .hint(format!("`{}` opens a pull request for those", task.command("ship")))
    );

    let remote = remote_of(repo, &github, task)?;
    let catch_up = || {
        let new =
            repo.fetch(&remote, &pull.base.branch.reference())?.context("it is gone there")?;
        let old = repo.tip(base)?.context("it is gone here")?;
        if repo.reaches(old, new)? {
            return Ok((old, 0));
        }
        ensure!(repo.reaches(new, old)?, "it has commits that {} lacks", remote.name);
        let step = FastForward {
            branch: base.clone(),
            from: old,
            to: new,
            skips_hooks: task.is_sandboxed(),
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

/// Whether the `merged` head of its pull request stands for all its work up to `tip`, though somebody
/// may have rebased that.
pub(super) fn covers(repo: &Repo, task: &Task, merged: CommitId, tip: CommitId) -> Result<bool> {
    let was_shipped = task.internal.landing.shipped.or(task.last_pushed_sha) == Some(tip);
    Ok(repo.reaches(merged, tip)? || (was_shipped && !repo.reaches(tip, merged)?))
}

/// After a push GitHub goes on showing the old head for a while, and then needs time to judge the new.
fn await_current(
    project: &Project,
    github: &GitHub,
    mut pull: PullRequest,
    pushed: CommitId,
    progress: &dyn Progress,
) -> Result<PullRequest> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(250));
    loop {
        // A commit of somebody else's would not be here.
        let is_old = pull.head.sha != pushed
            && project.repo.has_commit(pull.head.sha)
            && !project.repo.reaches(pull.head.sha, pushed)?;
        let is_unjudged = pull.head.sha == pushed && pull.mergeability() == Mergeability::Unknown;
        if !pull.is_open() || !(is_old || is_unjudged) || start.elapsed() > LONGEST_LAG {
            return Ok(pull);
        }
        thread::sleep(pause);
        refuse_cancelled(progress)?;
        pause = (pause * 2).min(Duration::from_secs(2));
        pull = github.pull(pull.number)?;
    }
}

/// Keeps a mission from landing behind the back of its pull request. One that was closed without a
/// merge is forgotten instead.
pub(super) fn refuse_shipped(locked: &mut LockedTask) -> Result<()> {
    let task = &locked.task;
    let is_shipped = task.status() == Status::Shipped;
    let is_open = task.open_pull_request().is_some() && task.status() != Status::Struck;
    let Some(url) = task.pr_url.as_deref().filter(|_| is_shipped || is_open) else { return Ok(()) };
    locked.context.progress.step(&format!("Asking GitHub about {url}"));
    let shipped = || refusal!("it is shipped, as {url}");
    let (_, pull) = GitHub::with_pull(url).with_context(shipped)?;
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
    locked.task = Records::of(locked.project).update(task.id, |task| {
        task.pr_url = None;
        if is_shipped { task.apply(Transition::ClosePullRequest) } else { Ok(()) }
    })?;
    Ok(())
}

/// Asks GitHub whether the task's pull request has been merged, so that its work counts as in.
pub fn refresh(project: &Project, task: &Task, progress: &dyn Progress) {
    let is_settled = matches!(task.status(), Status::Landed | Status::Struck);
    let Some(url) = task.open_pull_request().filter(|_| !is_settled) else { return };
    progress.step(&format!("Asking GitHub about {url}"));
    let asked = GitHub::with_pull(url).and_then(|(github, pull)| {
        if pull.is_merged() { note_merged(project, task, &github, &pull) } else { Ok(()) }
    });
    if let Err(error) = asked {
        progress.warn(&format!("cannot tell whether {url} is merged: {error:#}"));
    }
}

fn note_merged(project: &Project, task: &Task, github: &GitHub, pull: &PullRequest) -> Result<()> {
    let repo = &project.repo;
    // Others may have added to it, or rebased it.
    if !repo.has_commit(pull.head.sha) {
        repo.fetch(&remote_of(repo, github, task)?, &format!("refs/pull/{}/head", pull.number))?;
    }
    let noted = Records::of(project).update(task.id, |task| {
        task.internal.landing.merged = Some(pull.head.sha);
        task.internal.landing.merge_commit = pull.merge_commit_sha;
        Ok(())
    });
    noted.map(drop)
}
