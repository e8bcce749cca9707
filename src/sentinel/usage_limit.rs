//! A commander whose own turn has hit a usage limit. Wakes would only fail until that resets, and
//! those that it had taken may not have been acted on.

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::Value;

use crate::context::Commander;
use crate::harness::TemporaryError;
use crate::project::Project;
use crate::task::storage::lookup;
use crate::task::{Records, WakeCause};

/// When the limit resets, if that is what Claude Code has told its hook of.
pub fn limit_reset(hook_input: &Value) -> Option<Timestamp> {
    let message = hook_input["last_assistant_message"].as_str()?;
    let is_limit =
        hook_input["hook_event_name"] == "StopFailure" && hook_input["error"] == "rate_limit";
    is_limit.then(|| TemporaryError::reset_in(message, &ZonedDateTime::now()))?
}

/// Posts again the wake of each of its tasks that needs somebody.
pub(super) fn remind(project: &Project, commander: Option<Commander>) -> Result<()> {
    for (records, task) in lookup::list_tasks(&Records::of(project), false)?.found {
        let is_its = task.commander.zip(commander).is_some_and(|(owner, it)| it.is(owner));
        if is_its && task.needs_somebody() && !task.was_stopped() {
            records.wake_again(&task, WakeCause::Stopped)?;
        }
    }
    Ok(())
}
