//! Removing spare camps, and forgetting tasks that were struck long ago.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::guards::project_to_change;
use crate::camp::{Pool, Removed, Snapshot};
use crate::context::Context;
use crate::project::Project;
use crate::store::{Listing, TaskId, atomic};
use crate::task::remote::strays::{Stray, Sweep};
use crate::task::work::merged;
use crate::task::{ChosenStart, Records, Status, Task, TaskName, strike};

/// How long a struck task can be restored, at the least.
pub const KEPT_DAYS: i64 = 30;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// Keep no idle camp.
    pub all: bool,
    /// Forget old tasks even if their work is in no base, and what was put back in a camp as long ago.
    pub discarded: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Collected {
    pub dry_run: bool,
    pub removed: Vec<Removed>,
    /// What the removed camps took up.
    pub bytes: u64,
    pub forgotten: Vec<Named>,
    /// Old tasks that stay, since only their snapshots have their work.
    pub kept: Vec<Named>,
    /// The refs of what was put back in a camp long ago.
    pub dropped: Vec<String>,
    /// What was removed on other machines.
    pub remote: Vec<Stray>,
}

#[derive(Debug, Serialize)]
pub struct Named {
    pub id: TaskId,
    pub name: TaskName,
}

pub fn collect(context: &Context, request: &Request) -> Result<Collected> {
    let (project, progress) = (&project_to_change(context, "camp gc")?, context.progress);
    let keep = project.settings()?.keep_camps;
    let keep = if request.all { 0 } else { keep };
    let removed = Pool::of(project).trim(keep, request.dry_run, progress)?;

    let Listing { found, damaged } = Records::of(project).all()?;
    context.warn_of_each(&damaged);
    let bytes = removed.iter().map(|camp| camp.bytes).sum();
    let mut collected =
        Collected { dry_run: request.dry_run, removed, bytes, ..Collected::default() };
    collected.remote =
        Sweep { project, all: request.all, dry_run: request.dry_run }.run(context)?;
    let old: Vec<_> = found.into_iter().filter(is_old).collect();
    progress.step("Forgetting old tasks");
    for (done, task) in (0..).zip(&old) {
        progress.count(done, old.len() as u64);
        let named = Named { id: task.id, name: task.name.clone() };
        match forget(project, task, request, context) {
            Ok(true) => collected.forgotten.push(named),
            Ok(false) => collected.kept.push(named),
            Err(error) => progress.warn_of(&error),
        }
    }
    if request.discarded {
        for (name, commit) in project.repo.put_back_before(long_ago())? {
            if !request.dry_run {
                project.repo.delete_ref(&name, commit)?;
            }
            collected.dropped.push(name);
        }
    }
    Ok(collected)
}

fn long_ago() -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(24 * KEPT_DAYS)
}

fn is_old(task: &Task) -> bool {
    task.status() == Status::Struck && task.updated_at < long_ago()
}

/// Removes all trace of the task but its report and salvage, unless that would lose work.
fn forget(project: &Project, task: &Task, request: &Request, context: &Context) -> Result<bool> {
    let (records, pool, progress) = (Records::of(project), Pool::of(project), context.progress);
    let _lock = records.lock(task, progress)?;
    // It may have been restored since it was listed. And what `finish` puts away is new.
    let is_still_old = || records.get(task.id).map(|task| is_old(&task));
    if !request.dry_run && is_still_old()? {
        strike::finish(project, task, context)?;
    }
    if !is_still_old()? {
        return Ok(false);
    }
    let snapshots = pool.snapshots(task.id)?;
    for snapshot in &snapshots {
        if !request.discarded && holds_work(project, task, snapshot)? {
            return Ok(false);
        }
    }
    if !request.dry_run {
        for snapshot in snapshots {
            project.repo.delete_ref(&snapshot.reference(), snapshot.commit)?;
        }
        if let Some(start) = task.internal.chosen_start {
            project.repo.delete_ref(&ChosenStart::reference(task.id), start.tip())?;
        }
        if let Some(origin) = &task.internal.origin_key {
            atomic::remove(&project.home.project(origin).cross_project_task(task.id))?;
        }
        atomic::remove_all(records.store.run(task.id).path())?;
        atomic::remove(&records.store.task(task.id))?;
    }
    Ok(true)
}

fn holds_work(project: &Project, task: &Task, snapshot: &Snapshot) -> Result<bool> {
    // Where a task started proves nothing here: the base may have dropped that commit since.
    let mut task = task.clone();
    task.attempt.base_commit = None;
    for tip in snapshot.line_ends(&project.repo)? {
        if !merged::unmerged_commits(project, &task, tip)?.is_empty() {
            return Ok(true);
        }
    }
    snapshot.has_uncommitted_work(&project.repo)
}
