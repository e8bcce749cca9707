//! The ten words for where a task stands. Programs rely on them, so none is ever added.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount};

/// The order is that of `vx status`: what needs somebody comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Display, EnumCount, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// It asked a question, or waits for a permission.
    Blocked,
    Failed,
    /// Its process vanished, or it was stopped.
    Interrupted,
    /// Its turn ended with no proof, question or pause.
    Unconfirmed,
    /// Its turn ended with proof: a commit, or a report.
    Done,
    Running,
    /// It waits for a place, or for another task.
    Pending,
    Shipped,
    Landed,
    Struck,
}

impl Status {
    /// Whether the task will go on by itself.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    pub fn is_resumable(self) -> bool {
        matches!(self, Self::Failed | Self::Interrupted)
    }

    /// Whether the task is done, or has gone further.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Done | Self::Shipped | Self::Landed)
    }
}
