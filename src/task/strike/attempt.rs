//! What a task's record keeps of an attempt that was put away.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::camp::{Pool, Snapshot};
use crate::git::CommitId;
use crate::harness::UsageTotals;
use crate::project::{Backend, HarnessName};
use crate::store::{TaskId, Unknown};
use crate::task::record::orders::Orders;
use crate::task::{Decision, Status, Task};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The number of its snapshot. A task that never had a branch has none.
    pub snapshot: Option<u32>,
    pub shelved_at: Timestamp,
    pub status: Status,
    reason: Option<String>,
    base_commit: Option<CommitId>,
    harness: HarnessName,
    backend: Backend,
    model: Option<String>,
    effort: Option<String>,
    conversation: Option<String>,
    counted: UsageTotals,
    orders: Orders,
    output: Option<String>,
    report: Option<PathBuf>,
    decision: Option<Decision>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Attempt {
    pub(super) fn of(task: &Task, snapshot: Option<&Snapshot>) -> Self {
        // A struck task has a camp only if a command was killed, and still stands as it last did.
        let last = task.internal.shelved.last().filter(|_| task.status() == Status::Struck);
        Self {
            snapshot: snapshot.map(|snapshot| snapshot.number),
            shelved_at: Timestamp::now(),
            status: last.map_or(task.status(), |last| last.status),
            reason: last.map_or(&task.reason, |last| &last.reason).clone(),
            base_commit: task.base_commit,
            harness: task.harness,
            backend: task.backend,
            model: task.model.clone(),
            effort: task.effort.clone(),
            conversation: task.internal.conversation.clone(),
            counted: task.internal.counted,
            orders: task.internal.orders.clone(),
            output: task.output.clone(),
            report: task.report.clone(),
            decision: task.decision.clone(),
            unknown: Unknown::new(),
        }
    }

    /// Makes this the task's live attempt again.
    pub fn reinstate(self, task: &mut Task) {
        task.internal.shelved.retain(|attempt| *attempt != self);
        let stands = !self.status.is_active() && self.status != Status::Struck;
        task.advance(if stands { self.status } else { Status::Interrupted }, self.reason);
        task.internal.put_away = None;
        task.base_commit = self.base_commit;
        (task.harness, task.backend) = (self.harness, self.backend);
        (task.model, task.effort) = (self.model, self.effort);
        (task.internal.conversation, task.internal.counted) = (self.conversation, self.counted);
        task.internal.orders = self.orders;
        (task.output, task.report, task.decision) = (self.output, self.report, self.decision);
    }

    pub fn find_snapshot(&self, pool: Pool, task: TaskId) -> Result<Option<Snapshot>> {
        self.snapshot.map(|number| pool.find_snapshot(task, number)).transpose()
    }
}
