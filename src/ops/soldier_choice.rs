//! Which agent a task gets, and where that runs.

use anyhow::{Result, ensure};

use crate::context::Context;
use crate::project::models::Choice;
use crate::project::{Backend, HarnessName};
use crate::task::Task;
use crate::{harness, pane};

/// Gives the task its harness, model and effort, if they can be used here.
pub(super) fn assign(
    task: &mut Task,
    Choice { harness, model, effort }: Choice,
    context: &Context,
) -> Result<()> {
    harness::locate(harness, context)?;
    for value in model.iter().chain(&effort) {
        ensure!(
            harness != HarnessName::Shell,
            "the shell harness has no model, so it cannot take {value:?}"
        );
        let is_word =
            !value.is_empty() && !value.starts_with('-') && !value.contains(char::is_control);
        ensure!(is_word, "{value:?} is not the name of a model or an effort");
    }
    (task.attempt.harness, task.attempt.model, task.attempt.effort) = (harness, model, effort);
    Ok(())
}

/// What `backend` means for the task's harness and the caller, if that can be used here.
pub(super) fn usable_backend(task: &Task, backend: Backend, context: &Context) -> Result<Backend> {
    let (name, environment) = (task.attempt.harness, &context.environment);
    let resolved = pane::resolve(backend, environment);
    let harness = harness::get(name, &context.home)?;
    if resolved == Backend::Headless || (backend == Backend::Auto && !harness.has_interface()) {
        return Ok(Backend::Headless);
    }
    let no_interface = || (!harness.has_interface()).then(|| "it has no interface to show".into());
    if let Some(why) = harness.obstacle_to_pane(&task.checkout, environment).or_else(no_interface) {
        context.progress.warn(&format!("{name} runs headless, and not in {resolved}: {why}"));
        return Ok(Backend::Headless);
    }
    pane::available(resolved, environment).map(|()| resolved)
}
