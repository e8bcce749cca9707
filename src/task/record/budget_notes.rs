//! What is remembered of a task's budget.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::project::{Budget, Spent};
use crate::store::Unknown;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BudgetNotes {
    /// The limits that it was dispatched with, which outrank the settings.
    pub own: Budget,
    /// How long its soldiers have worked while it had a limit on that.
    pub worked: Duration,
    /// What it had spent when it was last granted more.
    pub granted_at: Spent,
    #[serde(flatten)]
    unknown: Unknown,
}
