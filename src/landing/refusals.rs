//! What keeps a mission out, as far as its record and its commits tell.

use anyhow::{Context, Result, ensure};

use crate::git::{BranchName, CommitId, CommitPrefix, Repo};
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::Checkout;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::stack;
use crate::task::{Kind, Records, Task};

pub fn refuse_busy(task: &Task) -> Result<()> {
    let next = task.next_command().unwrap_or_else(|| task.command("wait"));
    ensure!(
        !task.needs_supervisor(),
        refusal!("it is still {}", task.status()).hint(format!("try again after `{next}`"))
    );
    Ok(())
}

/// Refuses anything but a mission that has stopped, and has its camp.
pub fn require_idle_mission(task: &Task) -> Result<()> {
    refuse_busy(task)?;
    ensure!(
        task.kind == Kind::Mission,
        refusal!("it is a scout, which ends in a report and not in commits")
            .hint(format!("read that, then `{}`", task.command("strike")))
    );
    task.camp().map(drop)
}

pub fn refuse_empty(task: &Task, range: CommitRange) -> Result<()> {
    ensure!(
        !range.is_empty(),
        refusal!("it has no commit of its own")
            .hint(format!("`{}` shows what its soldier did", task.command("log")))
    );
    Ok(())
}

/// Refuses a mission at `tip` whose work is not what one of the `expected` commits showed.
pub fn refuse_unexpected(task: &Task, tip: CommitId, expected: &[CommitPrefix]) -> Result<()> {
    let same = task.internal.landing.same_work_as(tip);
    let is_it = |prefix: &CommitPrefix| same.iter().any(|&commit| prefix.names(commit));
    ensure!(
        expected.is_empty() || expected.iter().any(is_it),
        refusal!("its work is at {}, which is not what was expected", tip.short())
            .hint(format!("`{}` shows it as it is now", task.command("diff")))
    );
    Ok(())
}

/// Where `base` is, if the mission can land there.
pub fn tip_of_base(project: &Project, task: &Task, base: &BranchName) -> Result<CommitId> {
    ensure!(*base != task.camp_branch, "it cannot land on its own branch");
    if let Some(other) = base.task() {
        ensure!(
            !stack::lies_on(&Records::of(project), other, task.id)?,
            refusal!("that branch lies on top of its own, so each would wait for the other")
                .hint("a parent lands first, on its own base")
        );
    }
    project.repo.tip(base)?.with_context(|| {
        refusal!("there is no local branch called {base}")
            .hint(format!("name another with `{} --onto BRANCH`", task.command("land")))
    })
}

/// Once they are in the checkout, these files say what the next soldier is, and who lands its work.
pub fn refuse_changed_settings(repo: &Repo, task: &Task, range: CommitRange) -> Result<()> {
    if !task.is_sandboxed() {
        return Ok(());
    }
    let (checkout, changed) = (Checkout::at(""), repo.changed_between(range.start, range.tip)?);
    for file in [checkout.settings(), checkout.models(), checkout.yolo()] {
        // A link in a folder's place, or another case on macOS, would serve as well.
        ensure!(
            !changed.all().any(|path| file.starts_with(path.to_string_lossy().to_lowercase())),
            refusal!(
                "it changes {}, by which a sandboxed soldier could free the next one",
                file.display()
            )
            .hint(format!("the general can read `{}`", task.command("diff")))
            .hint(format!("and take it with `git merge {}`", task.camp_branch))
        );
    }
    Ok(())
}
