//! What is remembered of a task's soldier, beside its conversation.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::{Unknown, hash};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SoldierNotes {
    /// Whether a message can join its running turn. None, until its supervisor has started it.
    pub can_steer: Option<bool>,
    /// The id of that supervisor's process, and so of the session that its children are in.
    pub supervisor_pid: Option<u32>,
    pub lacks_auto_mode: bool,
    /// How it differs from what was asked for.
    pub warnings: BTreeSet<String>,
    /// The hosts that its sandbox has refused in this turn, as `sandbox.hosts` would name them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused_hosts: Vec<String>,
    /// Whether a request has been answered in the pane since the last `vx decide`.
    pub request_needs_id: bool,
    /// See [`Task::resumes_at`](crate::task::Task::resumes_at).
    pub resumes_at: Option<Timestamp>,
    /// How often in a row it has been tried again after an outage.
    pub retries: usize,
    /// The hash of each request that needs no approval any more.
    always_allowed: BTreeSet<String>,
    /// That of the open one, whose words the record may have only the start of.
    open_request: Option<String>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl SoldierNotes {
    pub fn note_request(&mut self, action: &str) {
        self.open_request = Some(hash(action));
    }

    /// Says whether that is possible, which it is not under a supervisor of the first release.
    pub fn always_allow_open_request(&mut self) -> bool {
        self.always_allowed.extend(self.open_request.clone());
        self.open_request.is_some()
    }

    pub fn is_always_allowed(&self, action: &str) -> bool {
        self.always_allowed.contains(&hash(action))
    }

    /// For a new attempt, which has only the permissions from the last.
    pub fn start_over(&mut self) {
        (self.lacks_auto_mode, self.warnings) = Default::default();
    }
}
