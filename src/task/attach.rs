//! Going to where a soldier works.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::lifecycle::stop;
use super::turn::environment::remove_session_variables;
use super::{Target, Task};
use crate::camp::Pool;
use crate::harness;
use crate::os::{processes, variable};
use crate::refusal::refusal;

pub enum Attachment {
    /// Its pane has been brought before the general.
    Pane,
    /// The command that opens its conversation in the harness.
    Conversation(Box<Command>),
}

/// Ends the conversation that [`attach`] opened, if it is still open.
pub(super) fn detach(task: &Task) -> Result<()> {
    if task.attempt.conversation.is_none() {
        return Ok(());
    }
    processes::end_marked(variable::ATTACHED, &task.id.to_string())
}

pub fn attach(target @ Target { project, task }: &Target) -> Result<Attachment> {
    let records = &target.records();
    let (name, status) = (&task.name, task.status());
    let watch = format!("watch it with `{} --follow`", task.command("log"));
    if let Some(pane) =
        task.internal.pane.as_ref().filter(|_| stop::is_supervised(records, task.id))
    {
        pane.focus().with_context(|| format!("cannot attach to {name}"))?;
        return Ok(Attachment::Pane);
    }
    ensure!(!task.needs_supervisor(), refusal!("{name} is {status}, and has no pane").hint(watch));

    let camp = task.camp()?;
    let harness = harness::get(task.attempt.harness);
    let conversation = task.attempt.conversation.as_deref();
    let Some(args) = conversation.and_then(|conversation| harness.reopen(conversation)) else {
        bail!(
            refusal!("{name} has no conversation to open")
                .hint(format!("`{}` shows what it did", task.command("log")))
        );
    };
    let mut command = Command::new(harness::locate(task.attempt.harness)?);
    remove_session_variables(&mut command).args(args).current_dir(camp);
    if let Some(slot) = task.camp_slot {
        Pool::of(project).redirect(slot)?.variables(env::vars_os()).apply(&mut command);
    }
    // With these marks it is ended before a next turn, so that the camp never has two agents.
    command.env(variable::ATTACHED, task.id.to_string());
    command.env(variable::TASK, task.id.to_string()).env("PWD", camp);
    Ok(Attachment::Conversation(Box::new(command)))
}
