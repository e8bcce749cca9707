//! A task whose branch or camp git cannot read.

use anyhow::{Error, Result, bail};

use crate::camp::Pool;
use crate::git::{Link, Loss, TaskWorktree};
use crate::project::Project;
use crate::refusal::{DiskFault, refusal};
use crate::task::{Records, Status, Task, Transition};

pub fn task_worktree<'a>(project: &'a Project, task: &'a Task) -> Result<TaskWorktree<'a>> {
    let repo = &project.repo;
    let start = task.attempt.base_commit.filter(|&start| repo.has_commit(start));
    Ok(TaskWorktree {
        repo,
        worktree: Pool::of(project).worktree_of(task.id)?,
        branch: &task.camp_branch,
        base: start.or(repo.tip(&task.camp_base)?),
    })
}

/// Names the damage, if there is any, as the likely cause of `error`.
pub fn explain(project: &Project, task: &Task, error: Error) -> Error {
    let is_damaged = || Ok::<_, Error>(task_worktree(project, task)?.damage()?.is_some());
    if DiskFault::behind(&error).is_some() || !is_damaged().unwrap_or(false) {
        return error;
    }
    error.context(
        refusal!("git cannot read the branch or the camp of {}", task.name)
            .hint("`vx doctor --fix` repairs that, and changes none of its files"),
    )
}

/// Repairs the task's branch and camp if they are damaged, and says what that came to. The caller holds
/// the task's lock, and no soldier is at work.
pub fn repair(project: &Project, task: &Task) -> Result<Option<String>> {
    let task_worktree = task_worktree(project, task)?;
    let Some(summary) = try_repair(&task_worktree, project, task)? else { return Ok(None) };
    let Some(error) = task_worktree.damage()? else { return Ok(Some(summary)) };
    bail!(
        error.context(
            refusal!("git cannot read the camp of {}", task.name).hint(format!(
                "`{}` moves its folder to salvage",
                task.command("strike --discard")
            ))
        )
    )
}

/// As [`repair`], but a folder that is unreadable even after that is cut off from git, so that it can be
/// moved to salvage whole. A repair that fails half-way, as when its git is killed, shows no such thing.
pub fn repair_or_disown(project: &Project, task: &Task) -> Result<Option<String>> {
    let task_worktree = task_worktree(project, task)?;
    let Some(summary) = try_repair(&task_worktree, project, task)? else { return Ok(None) };
    let worktree = task_worktree.worktree.as_ref().filter(|it| it.link() == Link::Sound);
    let Some((worktree, error)) = worktree.zip(task_worktree.damage()?) else {
        return Ok(Some(summary));
    };
    worktree.disown_folder()?;
    Ok(Some(format!("git cannot read the camp, so its files go to salvage as they are: {error:#}")))
}

fn try_repair(
    task_worktree: &TaskWorktree,
    project: &Project,
    task: &Task,
) -> Result<Option<String>> {
    if task_worktree.damage()?.is_none() {
        return Ok(None);
    }
    let mut summary = format!("repaired the branch and the camp of {}", task.name);
    for Loss { now, kept } in task_worktree.repair()? {
        let kept = kept
            .map(|kept| format!(", and commit {} holds what could be read of them", kept.short()));
        let news = format!(
            "git had lost objects of its last commits, so it is back at {}; the files in its camp are unchanged{}",
            now.short(),
            kept.unwrap_or_default()
        );
        let records = Records::of(project);
        records.log(task.id).note(&news);
        records.update(task.id, |task| {
            if task.status() == Status::Done {
                task.apply(Transition::LoseCommits { why: news.clone() })?;
            }
            Ok(())
        })?;
        summary = format!("{summary}: {news}");
    }
    Ok(Some(summary))
}
