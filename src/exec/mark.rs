//! Finding and ending all that belongs to a task, by a variable that its processes inherit.

use std::path::Path;

use anyhow::Result;

use crate::os::environment::Environment;
use crate::os::{processes, variable};
use crate::store::TaskId;

pub struct Mark {
    variable: &'static str,
    value: String,
}

impl Mark {
    /// Every process of the task. Its pane closes with them.
    pub fn task(id: TaskId) -> Self {
        Self { variable: variable::TASK, value: id.to_string() }
    }

    /// The task's checks and reviewers, and not its soldier.
    pub fn checks(id: TaskId) -> Self {
        Self { variable: variable::CHECK, value: id.to_string() }
    }

    /// The conversation that `vx attach` has opened.
    pub fn attached(id: TaskId) -> Self {
        Self { variable: variable::ATTACHED, value: id.to_string() }
    }

    /// The set-up of a camp that has no task yet.
    pub fn warming(camp: &Path) -> Self {
        Self { variable: variable::WARMING, value: camp.display().to_string() }
    }

    pub(super) fn one_run() -> Self {
        Self { variable: variable::RUN, value: TaskId::random().to_string() }
    }

    pub fn put_on(&self, environment: &mut Environment) {
        environment.set(self.variable, &self.value);
    }

    /// `NAME=value`, as `env` takes it.
    pub(super) fn assignment(&self) -> String {
        format!("{}={}", self.variable, self.value)
    }

    /// Ends every process that has the mark and all their descendants, but not the caller.
    pub fn end_processes(&self) -> Result<()> {
        processes::end_marked(self.variable, &self.value)
    }

    pub fn has_processes(&self) -> Result<bool> {
        processes::any_marked(self.variable, &self.value)
    }
}
