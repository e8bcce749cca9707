//! What landing and shipping remember of a task.

use serde::{Deserialize, Serialize};

use crate::git::{BranchName, CommitId};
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
    /// The commit of other missions that its camp is on top of, off its branch, while it is in a batch.
    #[serde(rename = "stacked_on", skip_serializing_if = "Option::is_none")]
    pub batched_on: Option<CommitId>,
    /// Tips that have the same work, as each is what `vx` made of the one before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub same_work: Vec<CommitId>,
    /// Its tip when it last landed.
    pub landed: Option<CommitId>,
    /// The name that `--branch` has given its branch on the remote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_branch: Option<BranchName>,
    /// The name under which it was last pushed, where that is not its branch's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pushed_as: Option<BranchName>,
    /// What was being pushed, until `last_pushed_sha` says so.
    pub pushing: Option<CommitId>,
    /// Its tip when its pull request was last opened or updated. A later push may have led to none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipped: Option<CommitId>,
    /// The head of its pull request, once that is known to be merged.
    pub merged: Option<CommitId>,
    /// The commit by which that reached the base's upstream.
    pub merge_commit: Option<CommitId>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl LandingNotes {
    pub fn note_rewrite(&mut self, old: CommitId, new: CommitId) {
        if old != new {
            self.same_work = [self.same_work_as(old), vec![new]].concat();
        }
    }

    /// `tip`, and the commits that `vx` alone has made it of.
    pub fn same_work_as(&self, tip: CommitId) -> Vec<CommitId> {
        if self.same_work.contains(&tip) { self.same_work.clone() } else { vec![tip] }
    }
}
