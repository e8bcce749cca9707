//! An order, as a button holds it.

use serde::{Deserialize, Serialize};

use crate::forum::ids::Uid;
use crate::forum::rounds::Version;
use crate::git::CommitId;
use crate::store::TaskId;
use crate::task::{Kind, Timing};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    #[serde(flatten)]
    pub action: Action,
}

/// Each `commit` and `request` is the one that was shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Action {
    Decide {
        request: String,
        answer: String,
    },
    /// Refuses a permission. The reason may be empty.
    Deny {
        request: String,
        text: String,
    },
    Dismiss {
        request: String,
    },
    Prompt {
        text: String,
        timing: Timing,
    },
    /// Sends these items of the queue to the soldier.
    Comments {
        uids: Vec<Uid>,
        shown: Option<Version>,
    },
    Stop,
    Resume,
    Verify {
        commit: CommitId,
    },
    Land {
        commit: CommitId,
    },
    Ship {
        commit: CommitId,
    },
    Strike,
    Discard {
        commit: Option<CommitId>,
    },
    Restore,
    /// An empty `name` or `profile` is none.
    Dispatch {
        text: String,
        kind: Kind,
        name: String,
        profile: String,
    },
    /// Answers a question of the commander's own.
    Settle {
        decision: String,
        answer: String,
    },
    /// Asks the commander what has gone wrong.
    Explain,
}

impl Order {
    /// The id of the part of the page that tells how it goes.
    pub fn card(&self) -> String {
        match (self.task, &self.action) {
            (Some(task), _) => format!("task-{task}"),
            (None, Action::Settle { decision, .. }) => format!("decision-{decision}"),
            (None, _) => "dispatch".to_owned(),
        }
    }
}
