//! Running something of the user's own in a task's camp.

use std::ffi::OsString;

use anyhow::{Context as _, Result};
use serde::Deserialize;

use super::guards::Tasks;
use crate::camp::Pool;
use crate::context::Context;
use crate::exec::{End, Invocation, Mark};
use crate::landing;
use crate::os::{daemon, variable};
use crate::progress::Phase;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::{ProjectKey, TaskId};
use crate::task::Target;
use crate::task::activity::Doing;
use crate::task::remote::steps::RemoteSteps;
use crate::task::turn::environment;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub task: String,
    /// A program and its arguments. With none, the caller's shell.
    pub command: Vec<OsString>,
}

pub struct Response {
    pub invocation: Invocation,
    /// Where it runs, in words.
    pub place: String,
}

/// Gives what to run. It has the task's mark, so it is ended before the camp goes to another task.
pub fn exec(context: &Context, request: &Request) -> Result<Response> {
    let tasks = Tasks::to_change(context, "exec")?;
    let target @ Target { project, task } = &tasks.find(&request.task)?;
    task.camp()?;
    let is_held =
        matches!(Doing::of(&target.records(), task).phase, Some(Phase::Checking | Phase::Landing));
    // In a batch the camp is off its branch, so this waits until it is back.
    if !is_held || task.internal.landing.batched_on.is_some() {
        landing::try_to_clear_up(target, context);
    } else {
        context.progress.warn(&format!(
            "{} is being checked or landed, so what you change in its camp now is put back",
            task.name
        ));
    }
    let camp = Pool::of(project).ready_camp_of(task.id)?.with_context(|| {
        refusal!("the camp of {} is not in order", task.name).hint("run `vx doctor`")
    })?;
    let (settings, caller) =
        (task.settings(&context.home)?, environment::without_session(&context.environment));
    if let Some(machine) = task.machine() {
        let start = ["remote", "exec", &project.key.to_string(), &task.id.to_string(), "--"]
            .map(OsString::from);
        let args = start.into_iter().chain(request.command.iter().cloned());
        let mut invocation = Invocation::new(daemon::own_binary()?, args, &camp.path, &caller);
        Mark::task(task.id).put_on(invocation.environment.set(variable::HOME, context.home.path()));
        return Ok(Response { invocation, place: format!("its camp on {machine}") });
    }
    let runner = environment::runner((project, task, &camp), &settings, &caller);
    let environment = runner.environment()?;
    let shell = environment.get("SHELL").unwrap_or("sh".as_ref());
    let (program, args) =
        request.command.split_first().map_or((shell, &[][..]), |(it, args)| (it, args));
    let invocation =
        runner.confined(Invocation::new(program, args, &camp.path, &environment), None)?;
    Ok(Response { invocation, place: camp.path.display().to_string() })
}

/// What [`exec`] gives to run, for a task on another machine.
pub fn exec_remotely(
    context: &Context,
    (project, task): (&ProjectKey, TaskId),
    command: &[OsString],
    has_terminal: bool,
) -> Result<End> {
    let (project, caller) = (&Project::open(&context.home, project)?, context.environment.clone());
    RemoteSteps { project, task, caller }.run_command(command, has_terminal, context.progress)
}
