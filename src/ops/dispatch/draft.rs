//! The tasks of a dispatch, once all that can be known at once has been checked.

use anyhow::{Context as _, Result, bail, ensure};

use super::Request;
use super::starting_point::StartingPoint;
use crate::context::Context;
use crate::forge::Link;
use crate::landing::pushed_name;
use crate::landing::starting_point::{self, AdoptedPull};
use crate::ops::soldier_choice::{assign, require_workplace, usable_backend};
use crate::os::variable;
use crate::project::models::{Choice, Models};
use crate::project::{Backend, HarnessName, Permissions, Project, Settings};
use crate::refusal::refusal;
use crate::store::{TaskId, input};
use crate::task::{Kind, Records, Task, TaskName};

/// The soldier for each of `profiles`.
pub fn soldiers(
    request: &Request,
    project: &Project,
    profiles: &[Option<&str>],
) -> Result<Vec<Choice>> {
    input::require_message("the prompt", &prompt(request))?;
    let models = Models::load(&project.home, &project.checkout())?;
    let choose = |profile| {
        let choice = models.choose(profile, request.overrides.clone())?;
        ensure!(
            !request.prompt.trim().is_empty() || choice.harness != HarnessName::Shell,
            refusal!("the shell harness needs a script as its prompt")
                .hint("it finds the issue in $VX_ISSUE")
        );
        Ok(choice)
    };
    profiles.iter().copied().map(choose).collect()
}

/// One for each of the `soldiers`, all with the same name.
pub fn tasks(
    context: &Context,
    request: &Request,
    (project, settings): (&Project, &Settings),
    point: &StartingPoint,
    soldiers: Vec<Choice>,
) -> Result<Vec<Task>> {
    project.repo.require_task_branches()?;
    ensure!(
        request.kind == Kind::Mission || request.verify != Some(true),
        "a scout has no commits to check, so it takes no `--verify`"
    );
    let backend = request.backend.map_or_else(|| default_backend(context, settings), Ok)?;
    let prompt = prompt(request);
    let name = request.name.clone().unwrap_or_else(|| match &request.issue {
        Some(link) => TaskName::from_prompt(&format!("issue {}", link.number)),
        None => TaskName::from_prompt(&prompt),
    });
    let read = |link| starting_point::issue(project, link, &point.base, context);
    let issue = request.issue.as_ref().map(read).transpose()?;

    let draft = |mut soldier: Choice| {
        // What a soldier has written elsewhere, or in a sandbox, must not run here by the next one's set-up.
        soldier.machine = soldier.machine.or(point.machine().cloned()).or(settings.machine.clone());
        let inherited = point.has_sandboxed_work().then_some(Permissions::Sandboxed);
        let (base, checkout) = (point.base.clone(), project.checkout().path().to_owned());
        let mut task = Task::new(TaskId::random(), name.clone(), prompt.clone(), base, checkout);
        task.kind = request.kind;
        point.note_in(&mut task);
        assign(&mut task, soldier, context)?;
        task.attempt.backend = usable_backend(&task, backend, context)?;
        task.commander = context.commander();
        task.internal.budget.own = request.budget;
        task.internal.permissions =
            request.permissions.or(inherited).unwrap_or(settings.permissions);
        task.internal.checks.verify = request.verify;
        task.internal.wants_fresh_camp = request.fresh;
        task.internal.issue.clone_from(&issue);
        if let Some(branch) = &request.branch {
            ensure!(
                task.kind == Kind::Mission,
                "a scout is never pushed, so it takes no `--branch`"
            );
            pushed_name::refuse_known_as_taken(project, &task, branch)?;
            task.internal.landing.chosen_branch = Some(branch.clone());
        }
        if let Some(adopted) = &point.adopted {
            go_on_with(adopted, &mut task, project, request)?;
        }
        require_workplace(&task, request.backend, context).map(|()| task)
    };
    soldiers.into_iter().map(draft).collect()
}

fn prompt(request: &Request) -> String {
    let of_issue = request.issue.as_ref().filter(|_| request.prompt.trim().is_empty());
    of_issue.map_or_else(|| request.prompt.clone(), |it| issue_prompt(request.kind, it))
}

fn issue_prompt(kind: Kind, link: &Link) -> String {
    let verb = if kind == Kind::Scout { "Look into" } else { "Resolve" };
    format!("{verb} issue #{}.", link.number)
}

/// A scout only reads the pull request's files, and a mission takes it over.
fn go_on_with(
    adopted: &AdoptedPull,
    task: &mut Task,
    project: &Project,
    request: &Request,
) -> Result<()> {
    let AdoptedPull { notes, head, is_strangers, .. } = adopted;
    ensure!(
        !is_strangers || task.is_sandboxed() || request.permissions.is_some(),
        refusal!(
            "{} comes from a stranger's fork, and its set-up, hooks and checks would run as you",
            notes.url
        )
        .hint("`--permissions sandboxed` confines them")
        .hint("if you have read it and trust it, say `--permissions guarded`")
    );
    task.internal.adopted_head = Some(*head);
    if task.kind == Kind::Mission {
        let tasks = Records::of(project).unstruck()?.found;
        if let Some(other) = tasks.iter().find(|it| it.open_pull_request() == Some(&notes.url)) {
            bail!(
                refusal!("{} is the pull request of {} already", notes.url, other.name)
                    .hint(format!("`{} TEXT` goes on with it", other.command("prompt")))
            );
        }
        task.last_pushed_sha = Some(*head);
        task.set_pull_request(notes.clone());
    }
    Ok(())
}

fn default_backend(context: &Context, settings: &Settings) -> Result<Backend> {
    let Some(name) = context.environment.text(variable::BACKEND) else {
        return Ok(settings.backend);
    };
    name.parse().ok().with_context(|| {
        refusal!("{} is {name:?}, which is no backend", variable::BACKEND)
            .hint("choose from auto, headless, tmux, herdr")
    })
}
