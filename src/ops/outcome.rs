//! What `land` and `ship` both tell of a mission.

use anyhow::Error;
use serde::{Serialize, Serializer};

use crate::landing;
pub use crate::landing::FixableFailure;
use crate::store::TaskId;
use crate::task::{Task, TaskName};

/// An outcome, with whose it is.
#[derive(Serialize)]
pub struct Named<T> {
    pub id: TaskId,
    pub name: TaskName,
    #[serde(flatten)]
    pub outcome: T,
}

impl<T> Named<T> {
    pub(super) fn new(task: &Task, outcome: T) -> Self {
        Self { id: task.id, name: task.name.clone(), outcome }
    }
}

#[derive(Serialize)]
pub struct Refused {
    pub error: String,
    #[serde(rename = "setback")]
    pub failure: Option<FixableFailure>,
    /// Whether its soldier can be asked to fix a failure.
    #[serde(skip)]
    pub soldier_can_fix: bool,
}

impl Refused {
    pub(super) fn new(task: &Task, error: &Error) -> Self {
        Self {
            error: format!("{error:#}"),
            failure: error.downcast_ref().cloned(),
            soldier_can_fix: landing::can_fix(task),
        }
    }
}

pub(super) fn as_message<S: Serializer>(error: &Error, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{error:#}"))
}
