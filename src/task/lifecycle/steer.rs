//! Giving a soldier another turn.
//!
//! Each of these needs the task's [lock](Records::lock), which its caller holds.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::admission;
use crate::context::Context;
use crate::exec::Mark;
use crate::harness::{self, Answer};
use crate::refusal::refusal;
use crate::task::activity::ActivityFile;
use crate::task::supervision::{self, SupervisorLock, liveness};
use crate::task::turn::environment;
use crate::task::{AmendmentSource, Records, Status, Task, Transition};

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// The soldier was idle, and has been given it.
    Delivered,
    /// The soldier is mid-turn or has yet to start, and gets it next.
    Queued,
}

/// A follow-up in the same conversation.
pub fn prompt(
    records: &Records,
    task: &Task,
    text: &str,
    source: AmendmentSource,
    context: &Context,
) -> Result<(Task, Delivery)> {
    let mut delivery = Delivery::Delivered;
    let task = start_turn(records, task, context, |task| {
        let status = task.status();
        refuse_struck(task)?;
        ensure!(
            status != Status::Blocked,
            refusal!("{} is blocked, and waits for an answer first", task.name)
                .hint(format!("give it with `{} ANSWER`", task.command("decide")))
        );
        if !task.has_started() || (status.is_active() && !task.state().is_paused()) {
            delivery = Delivery::Queued;
        }
        task.amend(text.to_owned(), source);
        Ok(())
    })?;
    Ok((task, delivery))
}

/// Makes `change`, which leaves the soldier something to do, and sees that a supervisor acts on it.
pub fn start_turn(
    records: &Records,
    task: &Task,
    context: &Context,
    change: impl FnOnce(&mut Task) -> Result<()>,
) -> Result<Task> {
    let (mut supervisor_lock, mut order) = (None, None);
    let task = records.update(task.id, |task| {
        liveness::detect_lost_supervisor(records, task)?;
        let (was, earlier_orders) = (task.status(), task.attempt.orders.clone());
        change(task)?;
        order = task.attempt.orders.added_since(&earlier_orders).cloned();
        task.commander = context.commander().or(task.commander);
        if was.is_active() {
            return Ok(());
        }
        admission::refuse_impossible(&records.home, task)?;
        if was.is_resumable() {
            // Whatever is left of the last soldier goes first, so that a camp never has two.
            Mark::task(task.id).end_processes()?;
        } else if task.attempt.conversation.is_some() {
            Mark::attached(task.id).end_processes()?;
        }
        supervisor_lock = SupervisorLock::take(records, task.id)?;
        if supervisor_lock.is_some() {
            harness::locate(task.attempt.harness, context)?;
        }
        if was != Status::Blocked {
            ActivityFile::of(records, task.id).begin_turn(!task.internal.set_up);
        }
        task.apply(Transition::Continue { has_started: task.has_started() })
    })?;
    match supervisor_lock {
        Some(supervisor_lock) => supervisor_lock.start(&context.environment)?,
        None => supervision::notify(
            records,
            task.id,
            order.map(|order| (order, environment::for_turn(&context.environment))),
        ),
    }
    Ok(task)
}

pub fn refuse_struck(task: &Task) -> Result<()> {
    ensure!(
        task.status() != Status::Struck,
        refusal!("{} has been struck", task.name)
            .hint(format!("`{}` brings it back", task.command("restore")))
    );
    Ok(())
}

/// The two options of a permission request.
pub const PERMISSION_OPTIONS: [&str; 2] = ["allow", "deny"];

/// Reads the answer to a permission request. One that is not plainly either is refused.
pub fn permission(answer: &str) -> Result<Answer> {
    let (word, reason) = answer.trim().split_once([':', ',', ' ']).unwrap_or((answer.trim(), ""));
    match (word.to_lowercase().as_str(), reason.trim()) {
        ("allow" | "yes", "") => Ok(Answer::Allow),
        ("deny" | "no", reason) => {
            Ok(Answer::Deny(format!("Your commander refused this. {reason}").trim().to_owned()))
        }
        _ => bail!(
            refusal!("{answer:?} does not answer a permission request")
                .hint("say `allow`, `deny`, or `deny: <the reason>`")
        ),
    }
}
