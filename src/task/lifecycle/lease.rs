//! Giving a task its camp.

use anyhow::{Result, bail};

use crate::camp::{Camp, Lease, Pool, Snapshot};
use crate::context::Context;
use crate::git::{BranchName, CommitId};
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::work::merged;
use crate::task::work::stack::{self, Below};
use crate::task::{ChosenStart, Records, Task};

/// Makes sure that the task has its camp. A first one starts from the base as it is now.
pub fn lease_camp(project: &Project, task: &Task, context: &Context) -> Result<(Task, Camp)> {
    let commit = task.attempt.base_commit.map_or_else(|| first_start(project, task), Ok)?;
    let settings = task.camp_path.is_none().then(|| task.settings(&project.home)).transpose()?;
    let chosen = task.internal.chosen_start.filter(|start| start.commit == commit);
    let tip = chosen.map_or(commit, ChosenStart::tip);
    let (pool, lease) =
        (Pool::of(project), Lease { settings: settings.as_ref(), ..task.lease(tip) });
    let camp = match work_put_away(pool, task, context.progress)? {
        Some(snapshot) => pool.restore(&lease, &snapshot, context)?,
        None => pool.lease(&lease, context)?,
    };
    let task = Records::of(project).change(task.id, |task| {
        task.camp_slot = Some(camp.slot);
        task.camp_path = Some(camp.path.clone());
        task.attempt.base_commit = Some(commit);
        task.internal.put_away = None;
        // The camp that counts is yet to be made, on its machine.
        task.internal.wants_fresh_camp &= task.machine().is_some();
    })?;
    Ok((task, camp))
}

/// A lease that was cut off has left the branch where it was to start, and a parent may have been
/// rewritten since.
fn first_start(project: &Project, task: &Task) -> Result<CommitId> {
    let (repo, branch) = (&project.repo, &task.camp_branch);
    let is_start = task.internal.chosen_start.is_none() && !repo.was_committed_to(branch);
    repo.tip(branch)?.filter(|_| is_start).map_or_else(|| start_of(project, task), Ok)
}

/// The snapshot of a task that a killed `redispatch` or `restore` has left with no camp.
fn work_put_away(pool: Pool, task: &Task, progress: &dyn Progress) -> Result<Option<Snapshot>> {
    let Some(number) = task.internal.put_away else { return Ok(None) };
    pool.finish_clearing(task.id, progress)?;
    pool.slot_of(task.id)?.is_none().then(|| pool.find_snapshot(task.id, number)).transpose()
}

/// Where a new attempt begins: at its base or its parent as that is now, unless another start was chosen.
pub fn start_of(project: &Project, task: &Task) -> Result<CommitId> {
    if let Some(head) = task.internal.adopted_head {
        return Ok(task.pull_request().and_then(|it| it.others_tip).unwrap_or(head));
    } else if let Some(chosen) = task.internal.chosen_start {
        return Ok(chosen.commit);
    }
    match (Below::of(project, task)?, task.attempt.base_commit) {
        (Below::Parent(parent), Some(old)) if !parent.status().is_success() => Ok(old),
        (Below::Parent(parent), _) => stack::tip_of(project, &parent),
        (Below::Merged(parent), Some(old)) if !merged::is_pulled(project, &parent)? => Ok(old),
        (Below::Merged(parent), _) => base_tip(project, &parent.camp_base),
        (Below::Base, _) => base_tip(project, &task.camp_base),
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
