//! `vx restore`: the undo of `strike` and `redispatch`.

use std::cmp::Reverse;

use anyhow::{Context, Result};

use super::{Records, ShelvedAttempt, Status, Target, Task, strike};
use crate::camp::Pool;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::Listing;

pub struct Restored {
    pub task: Task,
    /// The ref of the snapshot that holds the attempt which had to make way.
    pub displaced: Option<String>,
}

/// Brings back the attempt with the snapshot `number`, or else the one that was put away last.
pub fn restore(target: &Target, number: Option<u32>, progress: &dyn Progress) -> Result<Restored> {
    let (project, records, id) = (&target.project, target.records(), target.task.id);
    let pool = Pool::of(project);
    let _lock = records.lock(&target.task, progress)?;
    let mut task = records.get(id)?;
    let is_struck = task.status() == Status::Struck;
    if is_struck {
        strike::finish(project, &task, progress)?;
        task = records.get(id)?;
    }
    let attempt = choose(&task, number)?;
    let snapshot = attempt.snapshot.map(|number| pool.find_snapshot(id, number)).transpose()?;
    let displaced = if is_struck { None } else { strike::shelve(project, id, progress)?.snapshot };

    let mut camp = None;
    if let Some(snapshot) = &snapshot {
        let start =
            snapshot.head().or(task.attempt.base_commit).context("the snapshot has no commit")?;
        camp = Some(pool.restore(&task.lease(start), snapshot, progress)?);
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
    Ok(Restored { task, displaced })
}

fn choose(task: &Task, number: Option<u32>) -> Result<ShelvedAttempt> {
    let is_meant = |attempt: &&ShelvedAttempt| number.is_none() || attempt.snapshot == number;
    task.shelved.iter().rfind(is_meant).cloned().with_context(|| {
        let what = number.map_or("nothing".into(), |number| format!("no snapshot {number}"));
        refusal!("{} is {} and has {what} to restore", task.name, task.status())
            .hint("`vx restore` lists what there is")
    })
}

/// Every attempt that can be brought back, with its task, newest first.
pub fn restorable(project: &Project) -> Result<Listing<(Task, ShelvedAttempt)>> {
    let Listing { found: tasks, damaged } = Records::of(project).all()?;
    let mut found = Vec::new();
    for task in &tasks {
        found.extend(task.shelved.iter().map(|attempt| (task.clone(), attempt.clone())));
    }
    found.sort_by_key(|(_, attempt)| Reverse(attempt.shelved_at));
    Ok(Listing { found, damaged })
}
