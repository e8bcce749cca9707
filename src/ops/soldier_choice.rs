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

/// What `backend` means for the caller, if that can be used here.
pub(super) fn usable_backend(backend: Backend, context: &Context) -> Result<Backend> {
    let backend = pane::resolve(backend, &context.environment);
    pane::available(backend, &context.environment).map(|()| backend)
}
