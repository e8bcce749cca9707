//! Running the checks on a mission now.

use anyhow::{Context as _, Result};

use super::guards::Tasks;
use crate::context::Context;
use crate::landing::verify;
use crate::task::ShownTask;

/// Checks that fail are no error: the task's `checks` tell of that.
pub fn verify(context: &Context, task: &str) -> Result<ShownTask> {
    let tasks = Tasks::to_change(context, "verify")?;
    let target = tasks.find(task)?;
    let task = verify::on_request(&target, context)
        .with_context(|| format!("cannot verify {}", target.task.name))?;
    Ok(target.records().show(task))
}
