//! Running something of the user's own in a task's camp.

use std::ffi::OsString;

use anyhow::{Context as _, Result};
use serde::Deserialize;

use super::guards::Tasks;
use crate::camp::Pool;
use crate::context::Context;
use crate::exec::Invocation;
use crate::landing;
use crate::progress::Phase;
use crate::refusal::refusal;
use crate::task::Target;
use crate::task::activity::Doing;
use crate::task::turn::environment;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub task: String,
    /// A program and its arguments. With none, the caller's shell.
    pub command: Vec<OsString>,
}

/// Gives what to run. It has the task's mark, so it is ended before the camp goes to another task.
pub fn exec(context: &Context, request: &Request) -> Result<Invocation> {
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
    let runner = environment::runner((project, task, &camp), &settings, &caller);
    let environment = runner.environment()?;
    let shell = environment.get("SHELL").unwrap_or("sh".as_ref());
    let (program, args) =
        request.command.split_first().map_or((shell, &[][..]), |(it, args)| (it, args));
    runner.confined(Invocation::new(program, args, &camp.path, &environment), None)
}
