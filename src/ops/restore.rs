//! The undo of `strike` and `redispatch`.

use std::cmp::Reverse;

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use crate::camp::Pool;
use crate::context::Context;
use crate::landing::restack::{self, Restacked};
use crate::refusal::refusal;
use crate::store::{Listing, TaskId};
use crate::task::RemoteNotes;
use crate::task::{ShelvedAttempt, ShownTask, Status, Task, TaskName, strike};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub task: String,
    /// The number of the snapshot to bring back. With none, the one that was put away last.
    pub snapshot: Option<u32>,
}

#[derive(Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub task: ShownTask,
    /// The ref of the snapshot that holds the attempt which had to make way.
    #[serde(skip)]
    pub displaced: Option<String>,
    pub restacked: Vec<Restacked>,
}

#[derive(Serialize)]
pub struct Restorable {
    pub id: TaskId,
    pub name: TaskName,
    pub snapshot: Option<u32>,
    /// What the task was.
    pub status: Status,
    pub taken_at: Timestamp,
}

pub fn restore(context: &Context, request: &Request) -> Result<Restored> {
    let (tasks, progress) = (Tasks::to_change(context, "restore")?, context.progress);
    let (target, lock) = tasks.lock(&request.task)?;
    let (project, records, id) = (&target.project, target.records(), target.task.id);
    let (pool, mut task) = (Pool::of(project), target.task.clone());
    let is_struck = task.status() == Status::Struck;
    if is_struck {
        strike::finish(project, &task, context)?;
        task = records.get(id)?;
    }
    let attempt = choose(&task, request.snapshot)?;
    let snapshot = attempt.snapshot.map(|number| pool.find_snapshot(id, number)).transpose()?;
    let displaced = if is_struck { None } else { strike::shelve(project, id, context)?.snapshot };

    let mut camp = None;
    if let Some(snapshot) = &snapshot {
        let start =
            snapshot.head().or(task.attempt.base_commit).context("the snapshot has no commit")?;
        task.internal.remote = attempt.machine.clone().map(RemoteNotes::on);
        camp = Some(pool.restore(&task.lease(start), snapshot, context)?);
        if let Some(stash) = snapshot.autostash() {
            progress.warn(&format!(
                "a half-done rebase or merge had stashed uncommitted work; \
                 `git stash apply {stash}` in the camp brings that back"
            ));
        }
    }
    let reinstate = |task: &mut Task| {
        task.reinstate(attempt)?;
        (task.camp_slot, task.camp_path) = camp.map(|camp| (camp.slot, camp.path)).unzip();
        Ok(())
    };
    let task = if is_struck {
        records.lock_unstruck()?.revive(id, reinstate)?
    } else {
        records.update(id, reinstate)?
    };
    drop(lock);
    let restacked = restack::around(&target, context);
    let task = if restacked.is_empty() { task } else { records.get(id)? };
    Ok(Restored { task: records.show(task), displaced, restacked })
}

fn choose(task: &Task, number: Option<u32>) -> Result<ShelvedAttempt> {
    let is_meant = |attempt: &&ShelvedAttempt| number.is_none() || attempt.snapshot == number;
    task.shelved.iter().rfind(is_meant).cloned().with_context(|| {
        let what = number.map_or("nothing".into(), |number| format!("no snapshot {number}"));
        refusal!("{} is {} and has {what} to restore", task.name, task.status())
            .hint("`vx restore` lists what there is")
    })
}

/// Every attempt that can be brought back, newest first.
pub fn list(context: &Context) -> Result<Vec<Restorable>> {
    let Listing { found: tasks, damaged } = Tasks::to_read(context)?.records().all()?;
    context.warn_of_each(&damaged);
    let mut found = Vec::new();
    for task in &tasks {
        found.extend(task.shelved.iter().map(|shelved| Restorable {
            id: task.id,
            name: task.name.clone(),
            snapshot: shelved.snapshot,
            status: shelved.attempt.state().status(),
            taken_at: shelved.shelved_at,
        }));
    }
    found.sort_by_key(|attempt| Reverse(attempt.taken_at));
    Ok(found)
}
