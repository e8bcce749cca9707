//! The repository, and the files of vx's that are in it.

use std::path::Path;

use anyhow::Result;

use super::{Finding, Level};
use crate::camp::Pool;
use crate::context::Context;
use crate::git::{Git, Repo};
use crate::project::MachineName;
use crate::project::models::Models;
use crate::project::models::ProfileOverrides;
use crate::project::{Project, Settings, yolo};
use crate::scaffold::{self, Choices, Notice, NoticeKind, Purpose, Step, check};
use crate::words::counted;

pub fn repository(_: &Context, project: &Project) -> Result<Vec<Finding>> {
    let (repo, root) = (&project.repo, project.root.display());
    let shape: String = repo.unusual_traits().into_iter().flat_map(|words| [", ", words]).collect();
    let head = match (repo.head()?, repo.current_branch()?) {
        (Some(_), Some(branch)) => Level::Ok.says(format!("{root}, on {branch}{shape}")),
        (Some(_), None) => Level::Warning
            .says(format!("{root} is on no branch, so a mission has none to land on"))
            .hint("switch to a branch, or pass `--base` to `vx dispatch`"),
        (None, _) => Level::Broken
            .says(format!("{root} has no commit for a camp to start from"))
            .hint("make a first commit"),
    };
    let no_identity = (!repo.git().has_identity()).then(|| {
        let finding =
            Level::Warning.says("git does not know who you are, so no soldier can commit");
        finding.hint("set `user.name` and `user.email` with `git config --global`")
    });
    let clash = repo.require_task_branches().err().map(|error| Level::Broken.for_error(&error));
    Ok([head].into_iter().chain(no_identity).chain(clash).collect())
}

/// Warns of whatever would make a camp use the files of the checkout, or lack them.
pub fn camps(context: &Context, project: &Project) -> Result<Vec<Finding>> {
    // No camp has the number 0. The warnings are the same for every camp.
    let (redirect, checkout) =
        (Pool::of(project).redirect(0, &context.environment)?, project.checkout());
    let mut isolation_warnings = redirect.isolation_warnings_in(checkout.path());
    let has_setup = project.settings().is_ok_and(|settings| !settings.setup.is_empty());
    if !has_setup && !checkout.path().join(".worktreeinclude").exists() {
        let git = Git::at(checkout.path());
        let is_ignored = |path: &Path| git.ignores_all(&[path.to_owned()]).unwrap_or(false);
        isolation_warnings.extend(redirect.missing_from_camp(is_ignored));
    }
    Ok(isolation_warnings.into_iter().map(|warning| Level::Warning.says(warning)).collect())
}

pub fn scaffold(_: &Context, project: &Project) -> Result<Vec<Finding>> {
    let checkout = project.checkout();
    if !checkout.config().exists() {
        let finding = Level::Warning.says("vexillum is not set up here, so no commander is woken");
        return Ok(vec![finding.hint("run `vx init` in your working tree")]);
    }
    let upgrade = Purpose::Upgrade { force: false };
    let patch = scaffold::plan(&Repo::open(checkout.path())?, upgrade, &Choices::default())?;

    let current =
        patch.up_to_date.iter().map(|name| Level::Ok.says(format!("{name} is up to date")));
    let mut findings: Vec<_> = current.collect();
    for Step { name, action, reason, is_needed_to_wake, .. } in patch.all_steps()? {
        let level = if is_needed_to_wake { Level::Broken } else { Level::Warning };
        let state = if action == scaffold::Action::Create { "missing" } else { "out of date" };
        findings.push(level.says(format!("{name} is {state} ({reason})")).hint("run `vx upgrade`"));
    }
    for Notice { name, kind, message, hint, .. } in patch.notices {
        let level = if kind == NoticeKind::Failed { Level::Broken } else { Level::Warning };
        findings.push(Finding { hint, ..level.says(format!("{name}: {message}")) });
    }
    if !check::is_forum_ignored(&checkout)? {
        let finding =
            Level::Broken.says("git does not ignore .vexillum/forum/, so `vx check` fails");
        findings.push(finding.hint("run `vx upgrade`, and take out any `!` rule for that folder"));
    }
    Ok(findings)
}

pub fn settings(_: &Context, project: &Project) -> Result<Vec<Finding>> {
    let (home, checkout) = (&project.home, &project.checkout());
    let require_known = |machine: Option<MachineName>| match machine.filter(MachineName::is_remote)
    {
        Some(name) => Settings::machines(home)?.get(&name, home).map(drop),
        None => Ok(()),
    };
    let settings = Settings::load(home, checkout).and_then(|it| require_known(it.machine));
    let models = Models::load(home, checkout).and_then(|models| {
        let mut profiles = models.names().map(Some).chain([None]);
        profiles.try_for_each(|name| {
            require_known(models.choose(name, ProfileOverrides::default())?.machine)
        })
    });
    let results = [
        settings.map(|()| "the settings are valid"),
        models.map(|()| "the model profiles are valid"),
        yolo::is_on(checkout).map(|on| if on { "yolo is on" } else { "yolo is off" }),
    ];
    let finding = |result: Result<&str>| {
        result.map_or_else(|error| Level::Broken.for_error(&error), |it| Level::Ok.says(it))
    };
    Ok(results.map(finding).into())
}

pub fn steps(_: &Context, project: &Project) -> Result<Vec<Finding>> {
    // Another check tells of settings that cannot be read.
    let (Ok(settings), Some(head)) = (project.settings(), project.repo.head()?) else {
        return Ok(Vec::new());
    };
    let mut findings = vec![match settings.checks.len() {
        0 => Level::Note
            .says("there are no checks, so a mission lands untested")
            .hint(if project.checkout().settings().exists() {
                "list some as `checks` in .vexillum/settings.json"
            } else {
                "`vx init --detect` proposes some, or list them as `checks` in .vexillum/settings.json"
            }),
        count => Level::Ok.says(format!("a mission must pass {}", counted(count, "check"))),
    }];
    for step in settings.setup.iter().chain(&settings.checks) {
        let Some(inputs) = &step.inputs else { continue };
        let files =
            project.repo.files_in(project.repo.tree_of(head)?, |path| step.has_input(path))?;
        for input in
            inputs.iter().filter(|input| !files.iter().any(|(path, _)| input.matches(path)))
        {
            let message =
                format!("the input `{input}` of `{}` matches no committed file", step.run);
            findings.push(
                Level::Warning
                    .says(message)
                    .hint("correct it, or the step may be skipped when it is needed"),
            );
        }
    }
    Ok(findings)
}
