//! Starting a task over from its base.

use anyhow::{Result, bail};
use serde::Deserialize;

use super::guards::Tasks;
use super::soldier_choice::{assign, require_workplace, usable_backend};
use crate::context::Context;
use crate::project::Backend;
use crate::project::models::{Choice, Models, ProfileOverrides};
use crate::refusal::refusal;
use crate::store::Checkout;
use crate::task::lifecycle::{admission, lease, steer};
use crate::task::spending::budget;
use crate::task::{Records, ShownTask, Target, Task, strike};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub task: String,
    pub profile: Option<String>,
    pub overrides: ProfileOverrides,
    pub backend: Option<Backend>,
    /// Give it a camp with nothing left of earlier tasks or set-ups.
    pub fresh: bool,
}

/// Snapshots the attempt so far, and sends a new soldier with the prompt and its amendments.
pub fn redispatch(context: &Context, request: &Request) -> Result<ShownTask> {
    let tasks = Tasks::to_change(context, "redispatch")?;
    let (Target { project, task }, _lock) = &tasks.lock(&request.task)?;
    let choice = choose(context, request, task)?;
    // All that can be refused is, before the running attempt is touched.
    steer::refuse_struck(task)?;
    admission::refuse_impossible(&Records::of(project), task)?;
    let mut draft = task.clone();
    assign(&mut draft, choice.clone(), context)?;
    require_workplace(&draft, request.backend, context)?;
    let settings = task.settings(&context.home)?;
    if let Some(why) =
        budget::reached(&context.home, &draft, &settings)?.filter(|_| task.is_over_budget())
    {
        bail!(
            refusal!("{} would be halted again at once, as {why}", task.name)
                .hint(format!("grant more first, with `{} more`", task.command("decide")))
        );
    }
    let start = lease::start_of(project, task)?;
    let backend = usable_backend(&draft, request.backend.unwrap_or(task.attempt.backend), context)?;

    let records = Records::of(project);
    records.change(task.id, |task| task.internal.wants_fresh_camp |= request.fresh)?;
    strike::shelve(project, task.id, context)?;
    let task = steer::start_turn(&records, task, context, |task| {
        assign(task, choice, context)?;
        task.forget_conversation();
        task.attempt.orders.open_fix_request = None;
        task.internal.put_away = None;
        task.internal.checks.start_over();
        task.internal.soldier.start_over();
        task.attempt.backend = backend;
        task.redispatches += 1;
        task.internal.stack.iter_mut().for_each(|notes| notes.conflict_with = None);
        // One that never started still waits for its place, and takes the base as it is by then.
        task.attempt.base_commit = task.attempt.base_commit.and(Some(start));
        (task.attempt.output, task.attempt.decision) = (None, None);
        // Each attempt has a report of its own, so that none passes for another's.
        if task.attempt.report.is_some() {
            task.attempt.report = Some(
                records
                    .store
                    .report(&format!("{}-{}", task.agent(), task.redispatches + 1), task.id),
            );
        }
        Ok(())
    })?;
    for warning in budget::warnings(&task, &settings) {
        context.progress.warn(&warning);
    }
    Ok(records.show(task))
}

/// Without a profile or another harness, what is not overridden stays as it was.
fn choose(context: &Context, request: &Request, task: &Task) -> Result<Choice> {
    let (profile, overrides, last) =
        (request.profile.as_deref(), request.overrides.clone(), &task.attempt);
    if profile.is_some() || overrides.harness.is_some_and(|harness| harness != last.harness) {
        let choice = Models::load(&context.home, &Checkout::at(&task.checkout))?
            .choose(profile, overrides)?;
        let machine = if profile.is_some() {
            choice.machine.clone()
        } else {
            request.overrides.machine.clone()
        };
        return Ok(Choice { machine: machine.or(task.machine().cloned()), ..choice });
    }
    Ok(Choice {
        harness: last.harness,
        model: overrides.model.or(last.model.clone()),
        effort: overrides.effort.or(last.effort.clone()),
        machine: overrides.machine.or(task.machine().cloned()),
    })
}
