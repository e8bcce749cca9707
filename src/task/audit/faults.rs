//! Comparing the records, the pool and the repository.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Error, Result};

use super::Finding;
use crate::camp::{Pool, Slot, State};
use crate::excerpt;
use crate::git::{BranchName, CommitId, Link, Owner};
use crate::os::processes;
use crate::project::Project;
use crate::refusal::Refusal;
use crate::store::{Listing, Lock, TaskId, atomic};
use crate::task::work::repair;
use crate::task::{Records, Status, Task};

pub enum Fault {
    DamagedRecord(Error),
    DamagedPool(Error),
    /// A camp that the ledger lacks, and the task that it seems to belong to.
    UnlistedCamp(u32, Option<Task>),
    SetAside(Slot),
    /// A camp with no task, half made or half removed.
    Abandoned(u32),
    /// A camp or a branch whose task has no record.
    Orphan(TaskId, Option<u32>),
    /// A camp that was being taken from its task.
    HalfCleared(Task),
    /// A task whose camp is gone, half made, or not the one that its record names.
    LostCamp(Task),
    LostBranch(Task, u32),
    ForeignCamp(Task, u32),
    /// The branch of a struck task.
    KeptBranch(Task),
    Salvage(PathBuf),
    /// A task whose branch or camp git cannot read, with git's complaint.
    Unreadable(Task, Error),
    /// A landing that was killed while it moved its base.
    CutOffLanding,
    /// One of git's lock files that has stayed for a while.
    GitLock(PathBuf, Owner),
    /// A folder in `.git` that a kill has left of a camp's registration.
    LeftoverRegistration(PathBuf),
    /// A ref of `vx`'s, some of whose objects are gone.
    BrokenRef(String, CommitId),
}

pub fn find(project: &Project) -> Result<Vec<Fault>> {
    let (pool, records) = (Pool::of(project), Records::of(project));
    // A dispatch writes its record first, so reading that last keeps a new camp from looking like an orphan.
    let slots = pool.slots();
    let branches = project.repo.refs_under(&format!("refs/heads/{}", BranchName::TASKS))?;
    let Listing { found: tasks, damaged } = records.all()?;
    let mut faults = of_git(project)?;
    faults.extend(damaged.into_iter().map(Fault::DamagedRecord));
    let slots = match slots {
        Ok(slots) => slots,
        Err(error) => {
            faults.push(Fault::DamagedPool(error));
            return Ok(faults);
        }
    };
    let slot_of = |id: TaskId| slots.iter().find(|slot| slot.leased_by == Some(id));

    let mut accounted_for: HashSet<_> = records.ids()?.into_iter().collect();
    let mut awaiting_camp = HashSet::new();
    for (number, worktree) in pool.unlisted()? {
        let campless = tasks.iter().filter(|task| slot_of(task.id).is_none());
        let by_branch =
            campless.clone().find(|task| worktree.branch() == Some(task.camp_branch.clone()));
        let owner =
            by_branch.or_else(|| campless.clone().find(|task| task.camp_slot == Some(number)));
        awaiting_camp.extend(owner.map(|task| task.id));
        faults.push(Fault::UnlistedCamp(number, owner.cloned()));
    }
    for slot in slots.iter().filter(|slot| !pool.is_busy(slot.number)) {
        faults.extend(match (slot.leased_by, slot.state) {
            (Some(id), _) => {
                accounted_for.insert(id).then_some(Fault::Orphan(id, Some(slot.number)))
            }
            (None, State::Ready) => None,
            (None, State::SetAside) => Some(Fault::SetAside(slot.clone())),
            (None, State::Preparing | State::Clearing) => Some(Fault::Abandoned(slot.number)),
        });
    }
    for task in tasks.iter().filter(|task| !awaiting_camp.contains(&task.id)) {
        let slot = slot_of(task.id);
        if let Some(fault) = of_task(project, task, slot)?
            && !is_busy(project, task, slot)
            && is_unchanged(project, task, slot.map(|slot| slot.number))?
        {
            faults.push(fault);
        }
    }
    for (name, _) in branches {
        let Some(id) = name.rsplit('/').next().and_then(|id| id.parse().ok()) else { continue };
        let branch = BranchName::of_task(id);
        // One that is checked out or follows a remote is somebody else's: a copy's, a colleague's.
        if !accounted_for.contains(&id)
            && project.repo.worktrees_using(&branch)?.is_empty()
            && project.repo.upstream_tip(&branch)?.is_none()
        {
            faults.push(Fault::Orphan(id, None));
        }
    }
    faults.extend(atomic::entries(&project.store.all_salvage())?.into_iter().map(Fault::Salvage));
    Ok(faults)
}

/// These come first, since they would stop the repair of the others.
fn of_git(project: &Project) -> Result<Vec<Fault>> {
    let (repo, mut faults) = (&project.repo, Vec::new());
    faults.extend(repo.has_cut_off_landing().then_some(Fault::CutOffLanding));
    for lock in repo.locks().all()? {
        faults.extend(repo.locks().owner(&lock)?.map(|owner| Fault::GitLock(lock, owner)));
    }
    faults.extend(repo.leftover_registrations()?.into_iter().map(Fault::LeftoverRegistration));
    let (saved, head) = (repo.refs_under("refs/vexillum/")?, repo.head()?);
    let commits: Vec<_> = saved.iter().map(|&(_, commit)| commit).collect();
    if !repo.is_whole(&commits, head)? {
        for (name, commit) in saved {
            faults.extend(
                (!repo.is_whole(&[commit], head)?).then_some(Fault::BrokenRef(name, commit)),
            );
        }
    }
    Ok(faults)
}

fn is_busy(project: &Project, task: &Task, slot: Option<&Slot>) -> bool {
    task.status().is_active()
        || Lock::is_held(&project.store.run(task.id).operation_lock())
        || slot.is_some_and(|slot| Pool::of(project).is_busy(slot.number))
}

/// Whether no command has been at the task since it was read with its `slot`. What one has done since
/// would look like damage.
pub fn is_unchanged(project: &Project, task: &Task, slot: Option<u32>) -> Result<bool> {
    Ok(Records::of(project).load(task.id)?.is_some_and(|now| now.updated_at == task.updated_at)
        && Pool::of(project).slot_of(task.id)?.map(|now| now.number) == slot)
}

fn of_task(project: &Project, task: &Task, slot: Option<&Slot>) -> Result<Option<Fault>> {
    let pool = Pool::of(project);
    if is_busy(project, task, slot) {
        return Ok(None);
    }
    let is_struck = task.status() == Status::Struck;
    if (!is_struck || slot.is_some())
        && let Some(error) = repair::task_worktree(project, task)?.damage()?
    {
        return Ok(Some(Fault::Unreadable(task.clone(), error)));
    }
    let has_branch = project.repo.tip(&task.camp_branch)?.is_some();
    let task = task.clone();
    let Some(slot) = slot else {
        return Ok(if is_struck {
            has_branch.then_some(Fault::KeptBranch(task))
        } else {
            task.camp_path.is_some().then_some(Fault::LostCamp(task))
        });
    };
    let is_named = task.camp_slot == Some(slot.number)
        && task.camp_path.as_ref() == Some(&pool.path(slot.number));
    Ok(match pool.link(slot.number)? {
        _ if is_struck || slot.state == State::Clearing => Some(Fault::HalfCleared(task)),
        Link::Foreign => Some(Fault::ForeignCamp(task, slot.number)),
        _ if slot.state == State::Ready && !has_branch => {
            Some(Fault::LostBranch(task, slot.number))
        }
        Link::Sound if slot.state == State::Ready && is_named => None,
        _ => Some(Fault::LostCamp(task)),
    })
}

impl Fault {
    pub fn describe(&self, project: &Project) -> Finding {
        let camp = |slot: &u32| Pool::of(project).path(*slot).display().to_string();
        let fix = |how: &str| format!("`vx doctor --fix` {how}");
        let adopt = || fix("gives it a task, which you can land or strike");
        let (what, hint) = match self {
            Self::DamagedRecord(error) | Self::DamagedPool(error) => {
                (format!("{error:#}"), Refusal::hints_of(error).join("; "))
            }
            Self::UnlistedCamp(slot, _) => {
                (format!("the pool does not list the camp {}", camp(slot)), fix("enters it"))
            }
            Self::SetAside(slot) => {
                (format!("somebody has worked in the idle camp {}", camp(&slot.number)), adopt())
            }
            Self::Abandoned(slot) => {
                (format!("the camp {} was left half made", camp(slot)), fix("removes it"))
            }
            Self::Orphan(_, Some(slot)) => {
                (format!("the camp {} has no task", camp(slot)), adopt())
            }
            Self::Orphan(id, None) => {
                (format!("the branch {} has no task", BranchName::of_task(*id)), adopt())
            }
            Self::HalfCleared(task) => {
                (format!("the camp of {} was left half cleared", task.name), fix("finishes that"))
            }
            Self::LostCamp(task) => {
                (format!("{} has lost its camp", task.name), fix("gives it one, on its branch"))
            }
            Self::LostBranch(task, _) => (
                format!("the branch of {} is gone", task.name),
                fix("makes it again, from its camp"),
            ),
            Self::ForeignCamp(task, slot) => (
                format!("{}, the camp of {}, is no longer a worktree", camp(slot), task.name),
                format!("`{}` moves the folder to salvage", task.command("strike --discard")),
            ),
            Self::KeptBranch(task) => (
                format!("{} is struck, but its branch {} is left", task.name, task.camp_branch),
                fix("deletes it, unless it has moved or is checked out"),
            ),
            Self::Salvage(folder) => (
                format!("{} holds what a struck camp had beyond git", folder.display()),
                "take what you need, and delete the folder".into(),
            ),
            Self::Unreadable(task, error) => (
                format!(
                    "git cannot read the branch or the camp of {}: {}",
                    task.name,
                    excerpt::start(&format!("{error:#}"), 300)
                ),
                format!(
                    "{}, or `{}` moves it to salvage",
                    fix("repairs that"),
                    task.command("strike --discard")
                ),
            ),
            Self::CutOffLanding => (
                "a landing was killed, and may have left half a mission in your checkout".into(),
                fix("takes that back, as does the next `vx land`"),
            ),
            Self::GitLock(lock, Owner::Dead) => {
                (format!("a git that has died left the lock {}", lock.display()), fix("removes it"))
            }
            Self::GitLock(lock, Owner::Alive(pid)) => (
                format!(
                    "the lock {} is held, probably by {}",
                    lock.display(),
                    processes::describe(*pid).unwrap_or_else(|| format!("process {pid}"))
                ),
                "let that finish, or end it".into(),
            ),
            Self::LeftoverRegistration(folder) => (
                format!("a killed command left the folder {}", folder.display()),
                fix("removes it"),
            ),
            Self::BrokenRef(name, commit) => (
                format!("objects of {name} are gone, so it cannot be restored, and stops `git gc`"),
                if project.repo.has_commit(*commit) {
                    format!("save what you need of it, then run `git update-ref -d {name}`")
                } else {
                    fix("deletes that ref")
                },
            ),
        };
        let is_harmless = matches!(
            self,
            Self::SetAside(_)
                | Self::Abandoned(_)
                | Self::KeptBranch(_)
                | Self::Salvage(_)
                | Self::LeftoverRegistration(_)
                | Self::GitLock(_, Owner::Alive(_))
        );
        Finding { broken: !is_harmless, what, hint }
    }
}
