//! The name under which a mission's branch is pushed.

use anyhow::{Result, bail, ensure};

use crate::git::BranchName;
use crate::project::Project;
use crate::refusal::{Refusal, refusal};
use crate::task::{Records, Task};

/// For a mission with no open pull request. Once it has been pushed, the setting no longer counts.
pub fn of(project: &Project, task: &Task) -> Result<BranchName> {
    if let Some(name) = task.internal.landing.chosen_branch.clone().or_else(|| last(task)) {
        return Ok(name);
    }
    match task.settings(&project.home)?.branch {
        Some(pattern) => pattern.for_task(task.id, task.name.as_str(), &task.name.slug()),
        None => Ok(task.camp_branch.clone()),
    }
}

/// The one under which it has been pushed.
pub fn last(task: &Task) -> Option<BranchName> {
    let own = || task.last_pushed_sha.map(|_| task.camp_branch.clone());
    task.internal.landing.pushed_as.clone().or_else(own)
}

/// Refuses a name that is taken, as far as that is known without asking the remote.
pub fn refuse_known_as_taken(project: &Project, task: &Task, name: &BranchName) -> Result<()> {
    let repo = &project.repo;
    let hint = "choose another name for `--branch`";
    ensure!(
        *name != repo.upstream_name(&task.camp_base)?,
        refusal!("{name} is its base, so it cannot be pushed under that name").hint(hint)
    );
    let has_it = |other: &&Task| {
        let landing = &other.internal.landing;
        other.id != task.id
            && [&landing.chosen_branch, &landing.pushed_as].contains(&&Some(name.clone()))
    };
    if let Some(other) = Records::of(project).unstruck()?.found.iter().find(has_it) {
        bail!(refusal!("{name} is the branch of {} already", other.name).hint(hint));
    }
    match repo.fetched_as(name)?.filter(|_| last(task).as_ref() != Some(name)) {
        Some(fetched) => bail!(
            refusal!("{fetched} exists already")
                .hint(hint)
                .hint("or, if it has been deleted there, run `git fetch --prune`")
        ),
        None => Ok(()),
    }
}

pub fn taken_on(remote: &str, name: &BranchName, task: &Task) -> Refusal {
    refusal!("{remote} has a branch {name} already")
        .hint(format!("`{} --branch NAME` pushes it under another name", task.command("ship")))
}
