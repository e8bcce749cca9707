//! Giving a soldier another turn.
//!
//! Each of these needs the task's [lock](Records::lock), which its caller holds.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::admission;
use crate::context::Context;
use crate::exec::Mark;
use crate::harness;
use crate::refusal::refusal;
use crate::task::activity::ActivityFile;
use crate::task::supervision::{self, SupervisorLock, liveness};
use crate::task::turn::environment;
use crate::task::{Amendment, Records, Status, Task, Timing, Transition};

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// The soldier was idle, and has been given it.
    Delivered,
    /// The soldier is mid-turn, is out of reach or has yet to start, and gets it next.
    Queued,
    /// It joins the soldier's next request to the model.
    Steered,
    /// The soldier's running tool is ended for it.
    Interrupted,
}

/// A follow-up in the same conversation.
pub fn prompt(
    records: &Records,
    task: &Task,
    amendment: Amendment,
    context: &Context,
) -> Result<(Task, Delivery)> {
    prompt_noting(records, task, amendment, context, |_| {})
}

/// As [`prompt`], with a `note` that goes into the record in the same write as the message.
pub fn prompt_noting(
    records: &Records,
    task: &Task,
    amendment: Amendment,
    context: &Context,
    note: impl FnOnce(&mut Task),
) -> Result<(Task, Delivery)> {
    let mut delivery = Delivery::Delivered;
    let task = start_turn(records, task, context, |task| {
        refuse_struck(task)?;
        ensure!(
            task.status() != Status::Blocked,
            refusal!("{} is blocked, and waits for an answer first", task.name)
                .hint(format!("give it with `{}`", task.next_command().unwrap_or_default()))
        );
        delivery = Delivery::to(task, amendment.timing);
        task.amend(amendment);
        note(task);
        Ok(())
    })?;
    Ok((task, delivery))
}

impl Delivery {
    fn to(task: &Task, timing: Timing) -> Self {
        let is_busy = task.status().is_active() && !task.state().is_paused();
        match (timing, task.internal.soldier.can_steer) {
            _ if task.is_out_of_reach() => Self::Queued,
            _ if task.has_started() && !is_busy => Self::Delivered,
            (Timing::AfterTurn, _) | (_, None) => Self::Queued,
            _ if task.internal.checks.are_due => Self::Delivered,
            (Timing::Steer, Some(true)) => Self::Steered,
            _ => Self::Interrupted,
        }
    }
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
        admission::refuse_impossible(records, task)?;
        task.internal.soldier.refused_hosts.clear();
        // A turn that the general broke off has left its pane open, perhaps with a draft in it.
        let has_pane = was == Status::Interrupted && liveness::is_supervised(records, task.id);
        if was.is_resumable() && !has_pane {
            // Whatever is left of the last soldier goes first, so that a camp never has two.
            Mark::task(task.id).end_processes()?;
        } else if task.attempt.conversation.is_some() {
            Mark::attached(task.id).end_processes()?;
        }
        supervisor_lock = SupervisorLock::take(records, task.id)?;
        if supervisor_lock.is_some() {
            if task.machine().is_none() {
                harness::locate(task.attempt.harness, context)?;
            }
            task.internal.soldier.can_steer = None;
        }
        if was != Status::Blocked {
            ActivityFile::of(records, task.id).begin_turn(!task.internal.set_up);
        }
        task.apply(Transition::Continue { has_started: task.has_started() })
    })?;
    let caller = harness::with_login(task.attempt.harness, context);
    match supervisor_lock {
        Some(supervisor_lock) => supervisor_lock.start(&caller)?,
        None => supervision::notify(
            records,
            task.id,
            order.map(|order| (order, environment::for_turn(&caller))),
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
