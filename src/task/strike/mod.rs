//! Taking a task's processes, camp and branch away, so that it can be undone.
//!
//! The order makes a kill harmless. The snapshot comes first and changes nothing. Then the record
//! names it. Only then is the camp touched, and a struck task that still has one is finished by the
//! next `strike`, `restore` or `doctor --fix`.

mod missing_repository;
mod teardown;
mod unlanded_work;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

pub use missing_repository::strike_without_repository;

use super::lifecycle::stop;
use super::work::{merged, repair, sandboxed, stack};
use super::{Kind, Records, State, Status, Target, Task, TaskName, Transition, companion, remote};
use crate::camp::{CampOutcome, Contents, Pool};
use crate::context::Context;
use crate::exec::Mark;
use crate::project::Project;
use crate::refusal::{DiskFault, refusal};
use crate::store::TaskId;
use crate::task::supervision::liveness;
use unlanded_work::UnlandedWork;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Strike even a running soldier, and work that is not in the base.
    pub discard: bool,
    /// Strike even a scout that left no report.
    pub force: bool,
    pub dry_run: bool,
}

/// What a strike did, or would do.
#[derive(Debug, Serialize)]
pub struct Struck {
    pub id: TaskId,
    pub name: TaskName,
    /// Whether it had been struck before.
    pub already: bool,
    /// The work that is now in the snapshot alone, in words.
    pub discarded: Vec<String>,
    /// The missions that lay on top of its work, where that is not in.
    pub children: Vec<TaskName>,
    #[serde(flatten)]
    pub shelved: Shelved,
}

/// Where an attempt went.
#[derive(Debug, Default, Serialize)]
pub struct Shelved {
    /// The ref of its snapshot.
    pub snapshot: Option<String>,
    pub camp: Option<CampOutcome>,
    pub salvage: Option<PathBuf>,
}

/// Strikes the task. This takes its lock, so the caller must not hold that.
pub fn strike(target: &Target, options: Options, context: &Context) -> Result<Struck> {
    let _lock = target.records().lock(&target.task, context.progress)?;
    strike_locked(target, options, context)
}

/// As [`strike`], for a caller that holds the task's lock.
pub fn strike_locked(target: &Target, options: Options, context: &Context) -> Result<Struck> {
    let (project, id) = (&target.project, target.task.id);
    let attempt = || try_strike(project, id, options, context);
    if options.discard && !options.dry_run {
        return with_repair(project, id, context, attempt);
    }
    attempt().map_err(|error| repair::explain(project, &target.task, error))
}

/// Tries again after a repair, if git cannot read the task's work. So no task is stuck for good.
fn with_repair<T>(
    project: &Project,
    id: TaskId,
    context: &Context,
    attempt: impl Fn() -> Result<T>,
) -> Result<T> {
    attempt().or_else(|error| {
        let task = Records::of(project).get(id)?;
        if task.needs_supervisor() || DiskFault::behind(&error).is_some() {
            return Err(error);
        }
        let Ok(Some(summary)) = repair::repair_or_disown(project, &task) else { return Err(error) };
        context.progress.warn(&summary);
        attempt()
    })
}

fn try_strike(
    project: &Project,
    id: TaskId,
    options: Options,
    context: &Context,
) -> Result<Struck> {
    let records = Records::of(project);
    let task = liveness::refresh(&records, records.get(id)?)?;
    let task = remote::fetch_changes(project, task, context)?;
    let already = task.status() == Status::Struck;
    let children = stack::children(&records, &task)?.into_iter().map(|child| child.name);
    let children: Vec<_> = children.filter(|_| task.status() != Status::Landed).collect();
    let report = |discarded, shelved| {
        let (name, children) = (task.name.clone(), children.clone());
        Ok(Struck { id, name, already, discarded, children, shelved })
    };
    if already {
        let shelved = (!options.dry_run).then(|| finish(project, &task, context)).transpose()?;
        return report(Vec::new(), shelved.unwrap_or_default());
    }

    let pool = Pool::of(project);
    refuse_bad_settings(project)?;
    refuse_lost_camp(pool, &task)?;
    companion::refuse_needed(&project.home, &task, !options.discard)?;
    let look = |task: &Task| -> Result<_> {
        context.progress.step(&format!("Looking over the work of {}", task.name));
        let contents = contents(project, task)?;
        let unlanded = UnlandedWork::of(project, task, &contents)?;
        if !options.discard {
            unlanded.refuse(task, &children)?;
        }
        Ok((contents, unlanded.each))
    };
    // A strike that is refused ends no process. But one that lives on may write after the look.
    let is_live = task.status() == Status::Running || Mark::task(task.id).has_processes()?;
    let early = (options.dry_run || !(options.discard && is_live)).then(|| look(&task));
    let early = early.transpose()?;
    if !options.force {
        refuse_missing_report(&records, &task)?;
    }
    if options.dry_run {
        return report(early.map(|(_, unlanded)| unlanded).unwrap_or_default(), Shelved::default());
    }
    let mut interrupted = stop::interrupt(&records, task.id, context.progress)?;
    if is_live {
        // The interruption may have cut its work off on the way home.
        interrupted = remote::fetch_changes(project, interrupted, context)?;
    }
    let (contents, discarded) =
        early.filter(|_| !is_live).map_or_else(|| look(&interrupted), Ok)?;
    let note = (!discarded.is_empty()).then(|| "its work was discarded".to_owned());
    report(
        discarded,
        put_away(project, &interrupted, &contents, Transition::Strike { note }, context)?,
    )
}

/// Whether the task's work is in, and its soldier is not running.
pub fn is_landed(Target { project, task }: &Target) -> Result<bool> {
    Ok(!task.status().is_active() && merged::is_in(project, task)?)
}

/// Ends the task's live attempt, snapshots it, and gives up its camp and branch. The task is left
/// `interrupted`, and `vx restore` undoes it all. The caller holds the task's lock, and a wake follows
/// unless it gives the task another status before it lets go of that.
pub fn shelve(project: &Project, id: TaskId, context: &Context) -> Result<Shelved> {
    let (pool, records) = (Pool::of(project), Records::of(project));
    refuse_bad_settings(project)?;
    let task = records.get(id)?;
    companion::refuse_needed(&project.home, &task, false)?;
    if task.is_out_of_reach() {
        remote::refuse_work_over_there(&task)?;
    }
    with_repair(project, id, context, || {
        let task = stop::interrupt(&records, id, context.progress)?;
        let task = remote::fetch_changes(project, task, context)?;
        remote::refuse_work_over_there(&task)?;
        refuse_lost_camp(pool, &task)?;
        let contents = contents(project, &task)?;
        put_away(project, &task, &contents, Transition::PutAway, context)
    })
}

/// Takes from a struck task what a killed command has left it. The caller holds the task's lock.
pub fn finish(project: &Project, task: &Task, context: &Context) -> Result<Shelved> {
    let pool = Pool::of(project);
    if pool.slot_of(task.id)?.is_none() {
        if project.repo.tip(&task.camp_branch)?.is_some() {
            pool.release_branch(pool.snapshots(task.id)?.last(), context.progress)?;
        }
        return Ok(Shelved::default());
    }
    let task = stop::interrupt(&Records::of(project), task.id, context.progress)?;
    let contents = contents(project, &task)?;
    let State::Struck { note } = task.state().clone() else { return Ok(Shelved::default()) };
    put_away(project, &task, &contents, Transition::Strike { note }, context)
}

fn contents(project: &Project, task: &Task) -> Result<Contents> {
    sandboxed::try_to_catch_up(&Records::of(project), task);
    Pool::of(project).contents(task.id, &task.camp_branch)
}

fn put_away(
    project: &Project,
    task: &Task,
    contents: &Contents,
    transition: Transition,
    context: &Context,
) -> Result<Shelved> {
    let (pool, records) = (Pool::of(project), Records::of(project));
    // What its soldier has damaged must not go on to another task.
    let keep = if task.internal.wants_fresh_camp { 0 } else { project.settings()?.keep_camps };
    let start = task.attempt.base_commit.filter(|&start| project.repo.has_commit(start));
    let rest = project.repo.tip(&task.camp_base)?.or(start);
    // A camp that was being cleared or filled holds only what an earlier snapshot does.
    let snapshot = match pool.pending_snapshot(task.id)? {
        Some(earlier) => Some(earlier),
        None => pool.snapshot(contents, rest)?,
    };
    if let Some(tip) = contents.tip {
        stack::note_tip_in_children(&records, task, tip)?;
    }
    if task.machine().is_some() {
        remote::release(project, task, context)?;
    } else {
        teardown::run(project, task, context);
    }
    let number = snapshot.as_ref().map(|snapshot| snapshot.number);
    records.update(task.id, |task| {
        task.shelve_attempt(number);
        task.apply(transition)?;
        (task.camp_slot, task.camp_path) = (None, None);
        (task.internal.set_up, task.internal.pane) = (false, None);
        let goes_on = task.status() != Status::Struck;
        task.internal.put_away = number.or(task.internal.put_away).filter(|_| goes_on);
        Ok(())
    })?;
    let released = pool.release(contents, snapshot.as_ref(), rest, keep, context.progress);
    let released = released.with_context(|| {
        refusal!("the work of {} is saved, but its camp is not cleared", task.name)
            .hint("fix that, and run `vx doctor --fix`")
    })?;
    let snapshot = snapshot.map(|snapshot| snapshot.reference());
    Ok(Shelved { snapshot, camp: released.camp, salvage: released.salvage })
}

/// They are needed only at the end, but by then the soldier has been stopped.
fn refuse_bad_settings(project: &Project) -> Result<()> {
    project.settings().map(drop)
}

/// A camp that the pool does not know of cannot be looked over.
fn refuse_lost_camp(pool: Pool, task: &Task) -> Result<()> {
    let is_there = task.camp_slot.is_some_and(|slot| pool.path(slot).exists());
    ensure!(
        !is_there || pool.slot_of(task.id)?.is_some(),
        refusal!("the pool has lost track of the camp of {}", task.name)
            .hint("`vx doctor --fix` brings them together again")
    );
    Ok(())
}

fn refuse_missing_report(records: &Records, task: &Task) -> Result<()> {
    let report = task.report_file(&records.store);
    ensure!(
        task.kind != Kind::Scout
            || task.status() == Status::Pending
            || fs::metadata(report).is_ok_and(|report| report.len() > 0),
        refusal!("the scout {} left no report", task.name)
            .hint(format!("`{}` shows what it did", task.command("log")))
            .hint("`--force` strikes it anyway")
    );
    Ok(())
}
