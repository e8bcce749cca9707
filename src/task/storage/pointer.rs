//! A file that says in which project a task is: one that was sent into another project, or one that
//! the sentinel watches.

use serde::{Deserialize, Serialize};

use crate::store::{Document, ProjectKey, TaskId, Unknown};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskPointer {
    pub task: TaskId,
    pub project: ProjectKey,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for TaskPointer {}

impl TaskPointer {
    pub fn new(project: &ProjectKey, task: TaskId) -> Self {
        Self { task, project: project.clone(), unknown: Unknown::new() }
    }
}
