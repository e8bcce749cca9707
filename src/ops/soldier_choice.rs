//! Which agent a task gets, and where that runs.

use anyhow::{Result, bail, ensure};

use crate::context::Context;
use crate::machine::{Machine, Place};
use crate::project::models::Choice;
use crate::project::{Backend, HarnessName, MachineName};
use crate::refusal::refusal;
use crate::task::remote::protocol::{Reply, Request};
use crate::task::{RemoteNotes, Task};
use crate::{harness, pane, sandbox};

/// Gives the task its harness, model, effort and machine, if they can be used.
pub(super) fn assign(
    task: &mut Task,
    Choice { harness, model, effort, machine }: Choice,
    context: &Context,
) -> Result<()> {
    let machine = machine.filter(MachineName::is_remote);
    if machine.is_none() {
        harness::locate(harness, context)?;
    }
    task.internal.remote = machine.map(RemoteNotes::on);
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

/// Refuses what is known not to work where the task is to run. A sandbox is tried, and a machine that is
/// reached by SSH is asked.
pub(super) fn require_workplace(
    task: &Task,
    backend: Option<Backend>,
    context: &Context,
) -> Result<()> {
    let Some(name) = task.machine() else {
        return if task.is_sandboxed() {
            sandbox::probe::require(&context.environment)
        } else {
            Ok(())
        };
    };
    let machine = Machine::open(name, &context.home, &context.environment)?;
    let here = "or keep it here with `--machine local`";
    if let Some(backend @ (Backend::Tmux | Backend::Herdr)) = backend {
        bail!(
            refusal!("a soldier on {name} is headless, and cannot have a {backend} pane")
                .hint("leave `--backend` out")
                .hint(here)
        );
    }
    ensure!(
        task.internal.companion.is_none(),
        refusal!("a soldier on {name} cannot see the camp of another mission")
            .hint("dispatch it without `--with`")
            .hint(here)
    );
    let harness = harness::get(task.attempt.harness, &context.home)?;
    if machine.cluster().is_none() {
        context.progress.step(&format!("Reaching {name}"));
        let place = Place { machine: &machine, pod: None };
        return place
            .connect::<Reply, Request>(Some(harness.program()), context.progress)
            .map(drop);
    }
    ensure!(
        !task.is_sandboxed(),
        refusal!("a pod on {name} cannot have a sandbox inside it")
            .hint("dispatch it with `--permissions bypass`, which leaves the confining to the pod and the cluster's network policy")
            .hint(here)
    );
    machine.require_program().map(drop)
}

/// What `backend` means for the task's harness and the caller, if that can be used here.
pub(super) fn usable_backend(task: &Task, backend: Backend, context: &Context) -> Result<Backend> {
    if task.machine().is_some() {
        return Ok(Backend::Headless);
    }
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
