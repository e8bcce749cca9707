//! Telling a soldier more, in the same conversation.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::guards::Tasks;
use crate::context::Context;
use crate::store::input;
use crate::task::lifecycle::steer;
pub use crate::task::lifecycle::steer::Delivery;
use crate::task::{AmendmentSource, ShownTask};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub task: String,
    pub text: String,
}

#[derive(Serialize)]
pub struct Response {
    #[serde(flatten)]
    pub task: ShownTask,
    pub delivery: Delivery,
}

pub fn prompt(context: &Context, Request { task, text }: &Request) -> Result<Response> {
    input::require_message("the follow-up", text)?;
    let tasks = Tasks::to_change(context, "prompt")?;
    let (target, _lock) = tasks.lock_for_turn(task)?;
    let (task, delivery) =
        steer::prompt(&target.records(), &target.task, text, AmendmentSource::Prompt, context)?;
    Ok(Response { task: target.records().show(task), delivery })
}
