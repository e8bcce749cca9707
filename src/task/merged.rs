//! Whether a task's work has reached its base.

use anyhow::Result;

use super::Task;
use crate::project::Project;

/// Whether the task has commits, and the base has them all.
pub fn is_in(project: &Project, task: &Task) -> Result<bool> {
    let tips = project.repo.tip(&task.camp_branch)?.zip(project.repo.tip(&task.camp_base)?);
    let Some((tip, base)) = tips else { return Ok(false) };
    Ok(Some(tip) != task.base_commit && project.repo.commits_beyond(tip, &[base])?.is_empty())
}
