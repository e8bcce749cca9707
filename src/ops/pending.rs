//! Keeping the decisions that the general owes.

use anyhow::Result;
use serde::Deserialize;

use super::guards::Tasks;
use crate::context::Context;
use crate::store::input;
use crate::task::pending_decisions;
pub use crate::task::pending_decisions::PendingDecision;
use crate::task::storage::news::{self, News};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub text: String,
    pub options: Vec<String>,
    pub recommend: Option<String>,
}

pub fn add(
    context: &Context,
    Request { text, options, recommend }: Request,
) -> Result<PendingDecision> {
    let tasks = Tasks::to_change(context, "pending add")?;
    input::require_message("the decision", &text)?;
    tasks.project.register()?;
    let decision = pending_decisions::add(&tasks.project.store, text, options, recommend)?;
    news::announce(&context.home, &tasks.project.key, &News::Decision(decision.id.clone()));
    Ok(decision)
}

/// Oldest first.
pub fn list(context: &Context) -> Result<Vec<PendingDecision>> {
    let listing = pending_decisions::list(&Tasks::to_read(context)?.project.store)?;
    context.warn_of_each(&listing.damaged);
    Ok(listing.found)
}

/// Forgets the decision whose id starts with `id`.
pub fn clear(context: &Context, id: &str) -> Result<PendingDecision> {
    pending_decisions::clear(&Tasks::to_change(context, "pending clear")?.project.store, id)
}
