//! Whether a task's work has reached its base, or the base's upstream.

use anyhow::Result;

use super::{Status, Task};
use crate::camp::Pool;
use crate::git::CommitId;
use crate::project::Project;

/// Whether the task has commits, and all are in: by a merge, a squash, a rebase or cherry-picks.
pub fn is_in(project: &Project, task: &Task) -> Result<bool> {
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
    Ok(tip != start && lacking(project, task, tip)?.is_empty())
}

/// The task's own commits up to `tip` whose work is not in, oldest first.
pub fn lacking(project: &Project, task: &Task, tip: CommitId) -> Result<Vec<CommitId>> {
    let repo = &project.repo;
    let bases = [repo.tip(&task.camp_base)?, repo.upstream_tip(&task.camp_base)?];
    let merged = task.internal.landing.merged.filter(|&head| repo.has_commit(head));
    let bases: Vec<_> = bases.into_iter().flatten().chain(merged).collect();
    repo.commits_not_in(tip, task.base_commit, &bases)
}
