//! What striking a task would take away, in words.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::camp::Contents;
use crate::git::CommitId;
use crate::project::Project;
use crate::refusal::refusal;
use crate::task::work::merged;
use crate::task::{Kind, Status, Task, TaskName, remote};
use crate::words::{counted, listed, names};

/// Each piece of work that is in no base, and whether landing would bring any of it in.
pub struct UnlandedWork {
    pub each: Vec<String>,
    can_land: bool,
}

impl UnlandedWork {
    pub fn of(project: &Project, task: &Task, contents: &Contents) -> Result<Self> {
        let lacking = |tip: Option<CommitId>| {
            tip.map_or(Ok(Vec::new()), |tip| merged::unmerged_commits(project, task, tip))
        };
        let subjects = |commits: &[CommitId]| -> Result<Vec<_>> {
            let subject = |message: String| format!("{:?}", message.lines().next().unwrap_or(""));
            commits.iter().map(|&commit| project.repo.message_of(commit).map(subject)).collect()
        };

        let on_branch = lacking(contents.tip)?;
        let mut detached = lacking(contents.detached)?;
        detached.retain(|commit| !on_branch.contains(commit));
        let mut nested = contents.nested.clone();
        let modules = contents.modules.iter().filter_map(|path| path.strip_prefix("modules").ok());
        nested.extend(modules.map(PathBuf::from).filter(|path| !contents.nested.contains(path)));

        let foreign = contents.foreign.as_ref().map(|folder| folder.display());
        let has_base = project.repo.tip(&task.camp_base)?.is_some();
        let unlanded = if has_base {
            format!("that {} lacks", task.camp_base)
        } else {
            format!("for {}, a branch that is gone", task.camp_base)
        };
        let each = [
            list("commit", &unlanded, &subjects(&on_branch)?),
            list("commit", "on a detached HEAD", &subjects(&detached)?),
            list("file", "not committed", &names(&contents.files())),
            list("folder", "with work that the repository cannot hold", &names(&nested)),
            contents.autostash.map(|_| "work that a half-done rebase or merge has stashed".into()),
            contents.is_stuck_in_sandbox.then(|| "commits that cannot leave its sandbox".into()),
            remote::work_over_there(project, task),
            foreign.map(|folder| format!("{folder}, which is no longer a worktree")),
        ];
        let each = each.into_iter().flatten().collect();
        Ok(Self { each, can_land: has_base && !on_branch.is_empty() && task.kind == Kind::Mission })
    }

    /// Refuses if anything would be lost, or the soldier may yet make something.
    pub fn refuse(&self, task: &Task, children: &[TaskName]) -> Result<()> {
        let discard = task.command("strike --discard");
        let children: Vec<_> = children.iter().map(TaskName::to_string).collect();
        let moves = (!children.is_empty()).then(|| {
            format!(", moves {} onto {} without its work", listed(&children), task.parent_or_base())
        });
        // A soldier that is in reach is stopped first, and its work fetched.
        let is_followed = task.needs_supervisor() && !task.is_out_of_reach();
        let undo = if task.may_have_work_over_there() && !is_followed {
            "brings back only what is here"
        } else {
            "can undo that"
        };
        let discard = format!(
            "`{discard}` strikes it anyway{}, and `vx restore` {undo}",
            moves.unwrap_or_default()
        );
        ensure!(
            task.status() != Status::Running,
            refusal!("{} is still running", task.name)
                .hint(format!("`{}` waits for it", task.command("wait")))
                .hint(discard)
        );
        let keep = if task.open_pull_request().is_some() && task.status() == Status::Shipped {
            format!("`{}` merges its pull request", task.command("land --merge-pr"))
        } else if task.remote_turn().is_some() {
            format!("`{}` shows whether that has come home", task.command("status"))
        } else if self.can_land {
            format!("`{}` brings its commits in", task.command("land"))
        } else {
            format!("`{}` tells where its camp is", task.command("path"))
        };
        ensure!(
            self.each.is_empty(),
            refusal!("{} has work that is nowhere else:\n  {}", task.name, self.each.join("\n  "))
                .hint(keep)
                .hint(discard)
        );
        Ok(())
    }
}

/// `2 files not committed: a, b`, unless there are none.
fn list(noun: &str, which: &str, items: &[String]) -> Option<String> {
    (!items.is_empty())
        .then(|| format!("{} {which}: {}", counted(items.len(), noun), listed(items)))
}
