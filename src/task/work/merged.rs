//! Whether a task's work has reached its base, or the base's upstream.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;

use crate::camp::Pool;
use crate::git::{BranchName, CommitId};
use crate::project::Project;
use crate::store::TaskId;
use crate::task::{Status, Task};

/// Where a mission's work has got to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::task) enum Merged {
    Nowhere,
    /// Its base's upstream has it, and the base has yet to be pulled.
    Upstream,
    Locally,
}

/// What git has said of each mission, so that it is asked again only once something has changed.
#[derive(Default)]
pub struct Merges(HashMap<TaskId, Answer>);

struct Answer {
    merged: Merged,
    /// The refs that it depends on, each as it was.
    refs: Vec<(String, Option<CommitId>)>,
    record_time: Timestamp,
}

impl Merges {
    pub(in crate::task) fn of(&mut self, project: &Project, task: &Task) -> Result<Merged> {
        let repo = &project.repo;
        let holds = |answer: &&Answer| {
            answer.record_time == task.updated_at
                && answer
                    .refs
                    .iter()
                    .all(|(name, was)| repo.resolve(name).is_ok_and(|now| now == *was))
        };
        if let Some(answer) = self.0.get(&task.id).filter(holds) {
            return Ok(answer.merged);
        }
        let names = [&task.camp_branch, &task.camp_base].map(BranchName::reference).into_iter();
        let names = names.chain(repo.upstream_ref(&task.camp_base)?);
        let refs =
            names.map(|name| repo.resolve(&name).map(|tip| (name, tip))).collect::<Result<_>>()?;
        // A branch that has only followed its base is all in, and has brought nothing.
        let has_work = task.state_before_strike().status().is_success()
            || repo.was_committed_to(&task.camp_branch);
        let merged = if !(has_work && is_in(project, task)?) {
            Merged::Nowhere
        } else if is_pulled(project, task)? {
            Merged::Locally
        } else {
            Merged::Upstream
        };
        self.0.insert(task.id, Answer { merged, refs, record_time: task.updated_at });
        Ok(merged)
    }
}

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
pub fn unmerged_commits(project: &Project, task: &Task, tip: CommitId) -> Result<Vec<CommitId>> {
    project.repo.commits_not_in(tip, task.attempt.base_commit, &bases(project, task)?)
}

fn is_in_any(project: &Project, task: &Task, bases: &[CommitId]) -> Result<bool> {
    let (status, tip) = match task.shelved.last() {
        Some(shelved) if task.status() == Status::Struck => {
            let snapshot =
                shelved.snapshot.map(|number| Pool::of(project).find_snapshot(task.id, number));
            (
                shelved.attempt.state().status(),
                snapshot.transpose()?.and_then(|snapshot| snapshot.tip()),
            )
        }
        _ => (task.status(), project.repo.tip(&task.camp_branch)?),
    };
    if status == Status::Landed {
        return Ok(true);
    }
    let Some((tip, start)) = tip.zip(task.attempt.base_commit) else { return Ok(false) };
    Ok(tip != start && project.repo.commits_not_in(tip, Some(start), bases)?.is_empty())
}

/// The base, its upstream, and the head of a pull request that was merged into that.
fn bases(project: &Project, task: &Task) -> Result<Vec<CommitId>> {
    let repo = &project.repo;
    let merged = task.internal.landing.merged.filter(|&head| repo.has_commit(head));
    let bases = [repo.tip(&task.camp_base)?, repo.upstream_tip(&task.camp_base)?, merged];
    Ok(bases.into_iter().flatten().collect())
}
