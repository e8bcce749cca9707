//! What `vx doctor --fix` does about each fault.

use anyhow::{Context as _, Result};

use super::faults::{Fault, is_unchanged};
use crate::camp::{Pool, Slot};
use crate::context::Context;
use crate::git::{Link, Owner};
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::TaskId;
use crate::task::lifecycle::lease::lease_camp;
use crate::task::work::repair;
use crate::task::{Interruption, Records, State, Status, Task, TaskName, strike};

/// Repairs the fault, and says how, unless only the user can.
pub fn apply(project: &Project, fault: Fault, context: &Context) -> Result<Option<String>> {
    let (pool, records, progress) = (Pool::of(project), Records::of(project), context.progress);
    let camp = |slot: u32| pool.path(slot).display().to_string();
    Ok(match fault {
        Fault::DamagedRecord(_)
        | Fault::ForeignCamp(..)
        | Fault::Salvage(_)
        | Fault::GitLock(_, Owner::Alive(_)) => None,
        Fault::CutOffLanding => Some(match project.repo.undo_cut_off_landing(progress)? {
            Some(folder) => {
                format!("took back what a killed landing had left in {}", folder.display())
            }
            None => "cleared up after a killed landing".into(),
        }),
        Fault::GitLock(lock, Owner::Dead) => project
            .repo
            .locks()
            .remove_if_dead(&lock)?
            .then(|| format!("removed the lock {}", lock.display())),
        Fault::LeftoverRegistration(folder) => {
            project.repo.remove_leftover_registration(&folder)?;
            Some(format!("removed the folder {}", folder.display()))
        }
        Fault::BrokenRef(name, commit) => {
            let is_deleted =
                !project.repo.has_commit(commit) && project.repo.delete_ref(&name, commit)?;
            is_deleted.then(|| format!("deleted {name}, whose commit is gone"))
        }
        Fault::Unreadable(task, _) => {
            let _lock = records.lock(&task, progress)?;
            let task = records.get(task.id)?;
            if task.status().is_active() { None } else { repair::repair(project, &task)? }
        }
        Fault::DamagedPool(_) => {
            pool.set_ledger_aside()?.then(|| "set the damaged pool.json aside".into())
        }
        Fault::UnlistedCamp(slot, owner) => {
            pool.add_to_ledger(slot, owner.as_ref().map(|task| (task.id, &task.camp_branch)))?;
            Some(format!("entered the camp {} in the pool", camp(slot)))
        }
        Fault::SetAside(slot) if pool.return_set_aside(&slot)? => {
            Some(format!("returned the camp {} to the pool", camp(slot.number)))
        }
        Fault::SetAside(slot) => adopt_camp(project, &slot)?,
        Fault::Abandoned(slot) => {
            pool.trim(usize::MAX, false, progress)?;
            Some(format!("removed the half-made camp {}", camp(slot)))
        }
        Fault::Orphan(id, slot) => {
            let task = adopt(project, id, slot)?;
            if slot.is_none() {
                match_camp_to_record(project, &task, context)?;
            }
            Some(format!("made the task {} for the branch {}", task.name, task.camp_branch))
        }
        Fault::HalfCleared(task) | Fault::KeptBranch(task) => {
            let _lock = records.lock(&task, progress)?;
            let task = records.get(task.id)?;
            pool.finish_clearing(task.id, progress)?;
            if task.status() == Status::Struck {
                strike::finish(project, &task, context)?;
            }
            let is_gone = project.repo.tip(&task.camp_branch)?.is_none();
            is_gone.then(|| format!("finished clearing up after {}", task.name))
        }
        Fault::LostCamp(task) => Some(match_camp_to_record(project, &task, context)?),
        Fault::LostBranch(task, slot) => {
            let _lock = records.lock(&task, progress)?;
            if !is_unchanged(project, &task, Some(slot))? {
                return Ok(None);
            }
            let commit =
                pool.head(slot)?.or(task.attempt.base_commit).context("its camp has no commit")?;
            pool.create_branch(slot, &task.camp_branch, commit)?;
            Some(format!("made the branch of {} again, at {}", task.name, commit.short()))
        }
    })
}

/// Makes the task's record and its camp agree.
fn match_camp_to_record(project: &Project, task: &Task, context: &Context) -> Result<String> {
    let (pool, records) = (Pool::of(project), Records::of(project));
    let _lock = records.lock(task, context.progress)?;
    let task = records.get(task.id)?;
    let has_place =
        project.repo.tip(&task.camp_branch)?.is_some() || pool.slot_of(task.id)?.is_some();
    if has_place && task.status() != Status::Struck {
        let (_, camp) = lease_camp(project, &task, context)?;
        return Ok(format!("gave {} the camp {}", task.name, camp.path.display()));
    }
    records.change(task.id, |task| (task.camp_slot, task.camp_path) = (None, None))?;
    Ok(format!("noted that {} has no camp", task.name))
}

/// Gives a task to a camp that somebody has worked in.
fn adopt_camp(project: &Project, slot: &Slot) -> Result<Option<String>> {
    let pool = Pool::of(project);
    if pool.link(slot.number)? == Link::Foreign {
        return Ok(None);
    }
    // A camp that is on a task's branch keeps that id, unless the task has a record.
    let own = pool.branch(slot.number)?.and_then(|branch| branch.task());
    let own = own.filter(|&id| !project.store.task(id).exists());
    let task = adopt(project, own.unwrap_or_else(TaskId::random), Some(slot.number))?;
    if let Some(head) = pool.head(slot.number)?.filter(|_| own.is_none()) {
        pool.create_branch(slot.number, &task.camp_branch, head)?;
    }
    pool.add_to_ledger(slot.number, Some((task.id, &task.camp_branch)))?;
    let camp = pool.path(slot.number);
    Ok(Some(format!("made the task {} for the work in {}", task.name, camp.display())))
}

/// Records a task for work that has none. Its base is the branch that is checked out.
fn adopt(project: &Project, id: TaskId, slot: Option<u32>) -> Result<Task> {
    let (pool, repo, records) = (Pool::of(project), &project.repo, Records::of(project));
    let base = repo.current_branch()?.filter(|_| !project.in_camp()).with_context(|| {
        refusal!("its base is not known; run this where the branch for it is checked out")
    })?;
    project.register()?;
    let unstruck = records.lock_unstruck()?;
    let name: TaskName = format!("recovered-{}", id.short()).parse()?;
    let prompt = "Finish the work that is on this branch and in this folder.".into();
    let checkout = project.checkout().path().to_owned();
    let found = Interruption::Unexpected("`vx doctor --fix` found its work with no task".into());
    let mut task =
        Task::new(id, name, prompt, base, checkout).beginning_as(State::Interrupted(found));
    task.name = unstruck.free_name(&task)?;
    (task.camp_slot, task.camp_path) = slot.map(|slot| (slot, pool.path(slot))).unzip();
    let head = slot.map(|slot| pool.head(slot)).transpose()?.flatten();
    if let Some((tip, base)) = repo.tip(&task.camp_branch)?.or(head).zip(repo.tip(&task.camp_base)?)
    {
        task.attempt.base_commit = repo.fork_of(tip, base)?;
    }
    unstruck.add(&task)?;
    Ok(task)
}
