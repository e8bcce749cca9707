//! One try at a task: all that `vx redispatch` starts anew, and `vx restore` brings back.

use std::path::PathBuf;

use jiff::Timestamp;

use super::exchange::Decision;
use super::orders::Orders;
use super::state::{State, Wait};
use crate::git::CommitId;
use crate::harness::UsageTotals;
use crate::project::{Backend, HarnessName, MachineName};
use crate::store::Unknown;

#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// Changed only by [`Task::apply`](super::Task::apply).
    pub(super) state: State,
    /// Where the base was when the camp was leased.
    pub base_commit: Option<CommitId>,
    pub harness: HarnessName,
    pub backend: Backend,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The harness's own name for the conversation.
    pub conversation: Option<String>,
    /// The conversation's usage, as far as it is in the task's already.
    pub counted: UsageTotals,
    pub orders: Orders,
    /// The end of the soldier's last message.
    pub output: Option<String>,
    pub report: Option<PathBuf>,
    /// What the soldier asked last, answered or not.
    pub decision: Option<Decision>,
}

/// An attempt that was put away.
#[derive(Clone, Debug, PartialEq)]
pub struct ShelvedAttempt {
    /// The number of its snapshot. A task that never had a branch has none.
    pub snapshot: Option<u32>,
    pub shelved_at: Timestamp,
    pub attempt: Attempt,
    /// Where its soldier worked, if not here.
    pub machine: Option<MachineName>,
    pub(super) unknown: Unknown,
}

impl Attempt {
    pub(super) fn pending() -> Self {
        Self {
            state: State::Pending(Wait::Admission),
            base_commit: None,
            harness: HarnessName::default(),
            backend: Backend::Headless,
            model: None,
            effort: None,
            conversation: None,
            counted: UsageTotals::default(),
            orders: Orders::default(),
            output: None,
            report: None,
            decision: None,
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }
}
