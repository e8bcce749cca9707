//! Telling a soldier more, in the same conversation.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use crate::context::Context;
use crate::store::input;
use crate::task::lifecycle::steer;
pub use crate::task::lifecycle::steer::Delivery;
use crate::task::{Amendment, AmendmentSource, ShownTask, Timing};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub task: String,
    pub text: String,
    #[serde(default)]
    pub timing: Timing,
}

#[derive(Serialize)]
pub struct Response {
    #[serde(flatten)]
    pub task: ShownTask,
    pub delivery: Delivery,
    /// As the task's `amendments` have it.
    pub message_id: String,
}

pub fn prompt(context: &Context, Request { task, text, timing }: &Request) -> Result<Response> {
    input::require_message("the follow-up", text)?;
    let tasks = Tasks::to_change(context, "prompt")?;
    let (target, _lock) = tasks.lock_for_turn(task)?;
    let amendment =
        Amendment { timing: *timing, ..Amendment::new(text.clone(), AmendmentSource::Prompt) };
    let message_id = amendment.id();
    let (task, delivery) = steer::prompt(&target.records(), &target.task, amendment, context)?;
    if (*timing, delivery) == (Timing::Steer, Delivery::Interrupted) {
        context.progress.warn(&format!(
            "{} cannot be steered here, so this works as `--now`",
            task.attempt.harness
        ));
    }
    Ok(Response { task: target.records().show(task), delivery, message_id })
}
