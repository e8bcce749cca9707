//! What landing and shipping remember of a task.

use serde::{Deserialize, Serialize};

use crate::git::CommitId;
use crate::store::Unknown;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LandingNotes {
    /// The task's epoch while a command works in its camp, which was clean before. If a later
    /// command finds it so, that one was killed, and may have left checks or a rebase behind.
    pub at_work: Option<u32>,
    /// What its latest rebase was onto, whether or not that was finished.
    pub onto: Option<CommitId>,
    /// Its tip before the rebase or the squash of the command that is `at_work`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<CommitId>,
    /// Its tip when it last landed.
    pub landed: Option<CommitId>,
    /// What was being pushed, until `last_pushed_sha` says so.
    pub pushing: Option<CommitId>,
    /// The head of its pull request, once that is known to be merged.
    pub merged: Option<CommitId>,
    /// The commit by which that reached the base's upstream.
    pub merge_commit: Option<CommitId>,
    #[serde(flatten)]
    pub unknown: Unknown,
}
