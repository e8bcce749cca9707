//! Taking a commander's wakes, and seeing to the sentinel.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::guards::{Tasks, refuse_soldier};
use crate::context::Context;
use crate::sentinel;
pub use crate::sentinel::Batch;

/// Blocks until the caller's project has wakes, and says whether any came. They count as taken once
/// `deliver` has succeeded.
pub fn await_next(
    context: &Context,
    timeout: Option<Duration>,
    hook_input: &Value,
    deliver: impl FnOnce(&Batch) -> Result<()>,
) -> Result<bool> {
    // Claude Code runs a hook wherever the model last went, which may be a submodule.
    let folder = context.environment.path("CLAUDE_PROJECT_DIR");
    let folder = folder.as_deref().map_or_else(|| context.folder(), Ok)?;
    let resumes = || context.project().and_then(|it| it.settings()).is_ok_and(|it| it.auto_resume);
    let limit_reset = sentinel::limit_reset(hook_input).filter(|_| resumes());
    let Some(batch) = sentinel::await_wakes(context, folder, timeout, limit_reset)? else {
        return Ok(false);
    };
    deliver(&batch)?;
    // One that cannot be confirmed comes again, which is better than not at all.
    let _ = batch.confirm();
    Ok(true)
}

/// As [`await_next`], without blocking. There may be none.
pub fn drain(context: &Context, deliver: impl FnOnce(&Batch) -> Result<()>) -> Result<()> {
    let tasks = Tasks::to_change(context, "sentinel drain")?;
    let batch = sentinel::drain(&tasks.project, context.commander(), usize::MAX)?;
    deliver(&batch)?;
    batch.confirm()
}

/// Gives the sentinel's process id, if one ran.
pub fn stop_sentinel(context: &Context) -> Result<Option<u32>> {
    refuse_soldier(context, "sentinel stop")?;
    sentinel::stop(&context.home)
}
