//! Giving a task its camp.

use anyhow::{Result, bail};

use crate::camp::{Camp, Lease, Pool, Snapshot};
use crate::context::Context;
use crate::git::{BranchName, CommitId};
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::{Records, Task};

/// Makes sure that the task has its camp. A first one starts from the base as it is now.
pub fn lease_camp(project: &Project, task: &Task, context: &Context) -> Result<(Task, Camp)> {
    let commit = task.attempt.base_commit.map_or_else(|| start_of(project, task), Ok)?;
    let settings = task.camp_path.is_none().then(|| task.settings(&project.home)).transpose()?;
    let (pool, lease) =
        (Pool::of(project), Lease { settings: settings.as_ref(), ..task.lease(commit) });
    let camp = match work_put_away(pool, task, context.progress)? {
        Some(snapshot) => pool.restore(&lease, &snapshot, context)?,
        None => pool.lease(&lease, context)?,
    };
    let task = Records::of(project).change(task.id, |task| {
        task.camp_slot = Some(camp.slot);
        task.camp_path = Some(camp.path.clone());
        task.attempt.base_commit = Some(commit);
        (task.internal.put_away, task.internal.wants_fresh_camp) = (None, false);
    })?;
    Ok((task, camp))
}

/// The snapshot of a task that a killed `redispatch` or `restore` has left with no camp.
fn work_put_away(pool: Pool, task: &Task, progress: &dyn Progress) -> Result<Option<Snapshot>> {
    let Some(number) = task.internal.put_away else { return Ok(None) };
    pool.finish_clearing(task.id, progress)?;
    pool.slot_of(task.id)?.is_none().then(|| pool.find_snapshot(task.id, number)).transpose()
}

/// Where a new attempt begins: at the base as it is now, or at the pull request that it goes on with.
pub fn start_of(project: &Project, task: &Task) -> Result<CommitId> {
    match task.internal.start {
        Some(start) => Ok(task.pull_request().and_then(|it| it.others_tip).unwrap_or(start)),
        None => base_tip(project, &task.camp_base),
    }
}

pub fn base_tip(project: &Project, base: &BranchName) -> Result<CommitId> {
    match project.repo.tip(base)? {
        Some(tip) => Ok(tip),
        None if project.repo.current_branch()?.as_ref() == Some(base) => bail!(
            refusal!("{base} has no commit yet, so a camp has nothing to start from")
                .hint("make one: `git commit --allow-empty -m 'First commit'`")
        ),
        None => bail!(
            refusal!("there is no local branch called {base}").hint("`git branch` lists them")
        ),
    }
}
