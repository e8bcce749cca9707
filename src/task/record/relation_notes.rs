//! How a task is tied to others: in a stack, as one of several tries, or by `--with`.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::name::TaskName;
use super::status::Status;
use crate::git::{BranchName, CommitId};
use crate::store::{ProjectKey, TaskId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedTask {
    pub id: TaskId,
    pub name: TaskName,
}

/// Of a mission that was sent from another's work, until its base has that work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackNotes {
    /// It stays while that mission is struck, so that a restore brings the stack back.
    pub sent_from: TaskId,
    /// The mission whose commits lie under its own. With none, it has been moved onto its base.
    pub parent: Option<NamedTask>,
    /// What `sent_from` had landed by then. Once that differs, all that it was sent from is in.
    pub landed_before: Option<CommitId>,
    /// Where its parent's branch was when that was last put away.
    pub former_parent_tip: Option<CommitId>,
    /// The start and the tip of its commits before a move that dropped part of their change.
    pub before_loss: Option<[CommitId; 2]>,
    /// The commit onto which it could last not be moved.
    pub conflict_with: Option<CommitId>,
    /// The parent's branch on the forge, while its pull request goes into that.
    pub pull_request_base: Option<BranchName>,
}

impl StackNotes {
    pub fn on(parent: NamedTask, landed_before: Option<CommitId>) -> Self {
        Self {
            sent_from: parent.id,
            parent: Some(parent),
            landed_before,
            former_parent_tip: None,
            before_loss: None,
            conflict_with: None,
            pull_request_base: None,
        }
    }
}

/// Of one of several tries at the same prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TryNotes {
    pub group: TaskName,
    /// Every try of the group, in order.
    pub tries: Vec<TaskId>,
    /// Whether it has been set going again after it had finished. From then on it has wakes of its own.
    pub is_followed_up: bool,
    /// How long it has run, before `running_since`.
    ran_for: SignedDuration,
    running_since: Option<Timestamp>,
}

impl TryNotes {
    pub fn new(group: TaskName, tries: Vec<TaskId>) -> Self {
        Self {
            group,
            tries,
            is_followed_up: false,
            ran_for: SignedDuration::ZERO,
            running_since: None,
        }
    }

    pub fn time_run(&self) -> SignedDuration {
        let since = |start| Timestamp::now().duration_since(start);
        self.ran_for + self.running_since.map_or(SignedDuration::ZERO, since)
    }

    pub(super) fn follow_transition(&mut self, from: Status, to: Status) {
        let is_running = to == Status::Running;
        self.is_followed_up |= is_running && (from.is_success() || from == Status::Unconfirmed);
        (self.ran_for, self.running_since) = (self.time_run(), is_running.then(Timestamp::now));
    }
}

/// The mission that `--with` has named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Companion {
    pub id: TaskId,
    pub name: TaskName,
    pub project: ProjectKey,
}

/// What `--from` or `--with-changes` has chosen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChosenStart {
    pub commit: CommitId,
    /// The commit on top of that with the user's uncommitted work. It is the mission's first.
    pub changes: Option<CommitId>,
}

impl ChosenStart {
    /// By this the commit with the user's changes is known, also after a rebase. It says nothing of the work.
    pub const CHANGES_SUBJECT: &str = "Add work in progress";

    /// The ref that keeps it from `git gc`, until the task is forgotten.
    pub fn reference(task: TaskId) -> String {
        format!("refs/vexillum/start/{task}")
    }

    pub fn tip(self) -> CommitId {
        self.changes.unwrap_or(self.commit)
    }
}
