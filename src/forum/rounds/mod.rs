//! A review that follows its task. What was shown is known by its commit, and a comment by its line's
//! content.

mod comment;
mod version;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use comment::{Lines, Side, bring_up_to_date, changed_lines};
pub use version::{Version, refuse_unseen_commits};

use crate::store::{TaskId, Unknown};

/// What the session of a task's review remembers.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rounds {
    pub task: Option<TaskId>,
    /// What the general was looking at when they last sent.
    pub last_sent: Option<Version>,
    /// The files that are ticked as read, each with the digest of its change at the time.
    pub read: BTreeMap<String, String>,
    /// The id of the follow-up that the soldier has yet to answer.
    pub unanswered: Option<String>,
    #[serde(flatten)]
    unknown: Unknown,
}
