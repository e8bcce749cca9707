//! How a soldier's situation may differ from what the caller expects, as far as that is cheap to know.

use super::starting_point::StartingPoint;
use crate::camp::Pool;
use crate::context::Context;
use crate::git::Repo;
use crate::harness;
use crate::project::{Permissions, Project, Settings};
use crate::task::spending::budget;
use crate::task::{Kind, Task};
use crate::words::{counted, listed, names};

/// Each once, however many tries it is true of.
pub fn of(
    context: &Context,
    (project, settings): (&Project, &Settings),
    tasks: &[Task],
    point: &StartingPoint,
) -> Vec<String> {
    let of_start = tasks.first().into_iter().flat_map(|task| of_start(&project.repo, task, point));
    let mut warnings: Vec<_> = of_start.flatten().collect();
    for warning in tasks.iter().flat_map(|task| of_soldier(context, project, task, settings)) {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings
}

fn of_start(repo: &Repo, task: &Task, point: &StartingPoint) -> [Option<String>; 6] {
    let (base, chosen) = (&task.camp_base, task.internal.chosen_start);
    let is_on_base = repo.current_branch().is_ok_and(|branch| branch.as_ref() == Some(base));
    let is_from_base = chosen.is_none() && point.adopted.is_none() && task.parent().is_none();
    let left_behind = (is_on_base && is_from_base && repo.quick_dirty_check())
        .then(|| format!("your uncommitted changes are not in the camp, which starts from {base}"));
    let taken_along = task.users_changes().map(|_| {
        let files = listed(&names(&point.changed_files));
        format!("its first commit holds your changes to {files}, which land or ship with it")
    });

    let lacking = |tip| {
        let count = repo.commits_beyond(tip, &[repo.tip(base).ok()??]).ok()?.len();
        (count > 0).then(|| counted(count, "commit"))
    };
    let behind = point.fetched.as_ref().filter(|_| chosen.is_none()).and_then(|fetched| {
        let commits = lacking(repo.fetched_tip(fetched).ok()??)?;
        Some(format!("it starts from your own {base}, which lacks {commits} of {fetched}"))
    });
    let apart = chosen.filter(|_| task.kind == Kind::Mission).and_then(|chosen| {
        let commits = lacking(chosen.commit)?;
        Some(format!(
            "{base} lacks {commits} of its start, and only its own will land there; `--base` names another branch"
        ))
    });
    let has_fixed_start = chosen.is_some() || point.adopted.is_some();
    let awaited = point.after.iter().find(|it| has_fixed_start && it.kind == Kind::Mission);
    let awaited = awaited.map(|it| {
        format!(
            "it waits for {}, but keeps the start that you chose, and so gets none of that work",
            it.name
        )
    });
    let bare_companion = point.companion().and_then(|it| {
        Some(format!("{} works on {}, so its camp here has had no set-up", it.name, it.machine()?))
    });
    [left_behind, taken_along, behind, apart, awaited, bare_companion]
}

fn of_soldier(
    context: &Context,
    project: &Project,
    task: &Task,
    settings: &Settings,
) -> Vec<String> {
    // A set-up may yet give the camp an environment of its own.
    let slot = task.camp_slot.filter(|_| settings.setup.is_empty() && task.machine().is_none());
    let redirect =
        slot.and_then(|slot| Pool::of(project).redirect(slot, &context.environment).ok());
    let environment =
        redirect.and_then(|it| it.missing_from_camp_now().or_else(|| it.shared_environment()));

    let unchecked = (task.internal.checks.verify == Some(true) && settings.checks.is_empty())
        .then(|| "the project has no checks, so `--verify` has nothing to run".to_owned());

    let caveat = harness::built_in(task.attempt.harness).and_then(|harness| harness.caveat());
    let caveat = caveat.filter(|_| task.internal.permissions == Permissions::Guarded);
    let left_here = task.machine().and_then(|machine| {
        let parts = project.repo.parts_that_stay().ok().filter(|parts| !parts.is_empty())?;
        Some(format!("its camp on {machine} lacks {}", parts.join(", and ")))
    });
    let warnings = [environment, unchecked, left_here, caveat.map(str::to_owned)];
    warnings.into_iter().flatten().chain(budget::warnings(task, settings)).collect()
}
