//! An order, as a button holds it.

use anyhow::{Result, ensure};
use derive_more::Display;
use serde::{Deserialize, Serialize};
use serde_with::SerializeDisplay;

use crate::forum::ids::Uid;
use crate::forum::rounds::{Version, refuse_unseen_commits};
use crate::git::CommitId;
use crate::project::Project;
use crate::store::TaskId;
use crate::task::{Kind, Status, Target, Timing};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    #[serde(flatten)]
    pub action: Action,
}

/// Each `commit`, `epoch` and `request` is the one that was shown.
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
        /// The missions that it needs, which land with it or not at all.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        with: Vec<ShownWork>,
    },
    /// Keeps this try, and strikes its rivals.
    Pick {
        commit: Option<CommitId>,
    },
    Ship {
        commit: CommitId,
    },
    Strike,
    Discard {
        commit: Option<CommitId>,
        epoch: u32,
    },
    Restore,
    /// An empty `name` or `profile` is none.
    Dispatch {
        text: String,
        kind: Kind,
        name: String,
        profile: String,
        #[serde(flatten)]
        shape: Shape,
    },
    /// Answers a question of the commander's own.
    Settle {
        decision: String,
        answer: String,
    },
    /// Asks the commander what has gone wrong.
    Explain,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ShownWork {
    pub task: TaskId,
    pub commit: CommitId,
}

/// The form's further fields, each named as the flag of `vx dispatch`. An empty one is not given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub base: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub from: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub with_changes: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub with: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub branch: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tries: String,
}

/// The part of a page that gives an order, and tells how it goes. It is shown as the id of that element.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Display, SerializeDisplay)]
pub enum CardId {
    #[display("task-{_0}")]
    Task(TaskId),
    #[display("decision-{_0}")]
    Decision(String),
    #[display("dispatch")]
    Dispatch,
}

impl Action {
    /// Refuses if the task is no longer as the button showed it.
    pub(super) fn refuse_outdated(&self, target: &Target) -> Result<()> {
        let (task, name) = (&target.task, &target.task.name);
        match self {
            Self::Verify { commit } | Self::Land { commit, .. } | Self::Ship { commit } => {
                refuse_unseen_commits(target, Some(*commit))?;
            }
            Self::Discard { commit, epoch } => {
                refuse_unseen_commits(target, *commit)?;
                ensure!(task.internal.epoch == *epoch, "{name} has gone on since it was shown");
            }
            Self::Pick { commit } => refuse_unseen_commits(target, *commit)?,
            Self::Restore => ensure!(task.status() == Status::Struck, "{name} is back already"),
            _ => {}
        }
        Ok(())
    }
}

impl Order {
    pub(super) fn target(&self, project: &Project) -> Result<Option<Target>> {
        self.task.map(|id| Target::find(project, &id.to_string())).transpose()
    }

    pub fn card(&self) -> CardId {
        match (self.task, &self.action) {
            (Some(task), _) => CardId::Task(task),
            (None, Action::Settle { decision, .. }) => CardId::Decision(decision.clone()),
            (None, _) => CardId::Dispatch,
        }
    }
}
