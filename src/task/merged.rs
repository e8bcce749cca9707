//! Whether a task's work has reached its base, or the base's upstream.

use anyhow::Result;

use super::{Status, Task};
use crate::camp::Pool;
use crate::git::CommitId;
use crate::project::Project;

/// Whether the task has commits, and all are in: by a merge, a squash, a rebase or cherry-picks.
pub fn is_in(project: &Project, task: &Task) -> Result<bool> {
    is_in_any(project, task, &bases(project, task)?)
}

/// Whether the local base has the work of a task that [is in](is_in), and not only its upstream.
pub fn is_pulled(project: &Project, task: &Task) -> Result<bool> {
    let repo = &project.repo;
    let Some(base) = repo.tip(&task.camp_base)? else { return Ok(false) };
    // Others may have edited a pull request past recognition before they squashed it.
    let merge = task.internal.landing.merge_commit.filter(|&merge| repo.has_commit(merge));
    Ok(merge.map_or(Ok(false), |merge| repo.reaches(base, merge))?
        || is_in_any(project, task, &[base])?)
}

/// The task's own commits up to `tip` whose work is not in, oldest first.
pub fn lacking(project: &Project, task: &Task, tip: CommitId) -> Result<Vec<CommitId>> {
    project.repo.commits_not_in(tip, task.base_commit, &bases(project, task)?)
}

fn is_in_any(project: &Project, task: &Task, bases: &[CommitId]) -> Result<bool> {
    let (status, tip) = match task.internal.shelved.last() {
        Some(attempt) if task.status() == Status::Struck => {
            let snapshot = attempt.find_snapshot(Pool::of(project), task.id)?;
            (attempt.status, snapshot.and_then(|snapshot| snapshot.tip()))
        }
        _ => (task.status(), project.repo.tip(&task.camp_branch)?),
    };
    if status == Status::Landed {
        return Ok(true);
    }
    let Some((tip, start)) = tip.zip(task.base_commit) else { return Ok(false) };
    Ok(tip != start && project.repo.commits_not_in(tip, Some(start), bases)?.is_empty())
}

/// The base, its upstream, and the head of a pull request that was merged into that.
fn bases(project: &Project, task: &Task) -> Result<Vec<CommitId>> {
    let repo = &project.repo;
    let merged = task.internal.landing.merged.filter(|&head| repo.has_commit(head));
    let bases = [repo.tip(&task.camp_base)?, repo.upstream_tip(&task.camp_base)?, merged];
    Ok(bases.into_iter().flatten().collect())
}
