//! Finding and ending all that belongs to a task, by a variable that its processes inherit.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::os::environment::{Changes, Environment};
use crate::os::processes::{self, DeadSession};
use crate::os::variable;
use crate::store::{RandomId, TaskId};

pub struct Mark {
    variable: &'static str,
    value: String,
}

impl Mark {
    /// Every process of the task. Its pane closes with them.
    pub fn task(id: TaskId) -> Self {
        Self { variable: variable::TASK, value: id.to_string() }
    }

    /// What a command runs for the task: checks, hooks and reviewers. Not its soldier.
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

    /// One process, and all that it starts.
    pub fn one_run() -> Self {
        Self { variable: variable::RUN, value: RandomId::new().to_string() }
    }

    /// `environment` without any mark.
    pub fn none_on(environment: &Environment) -> Environment {
        environment.without(|name| variable::MARKS.contains(&name))
    }

    pub fn put_on(&self, environment: &mut Environment) {
        environment.set(self.variable, &self.value);
    }

    pub fn add_to(&self, mut changes: Changes) -> Changes {
        changes.push(self.variable, Some(&self.value));
        changes
    }

    /// `NAME=value`, as `env` takes it.
    pub(super) fn assignment(&self) -> String {
        format!("{}={}", self.variable, self.value)
    }

    /// Ends every process that has the mark and all their descendants, but not the caller.
    pub fn end_processes(&self) -> Result<()> {
        self.end_processes_and_session(None)
    }

    /// As [`end_processes`](Self::end_processes), and also what is left of a dead process's session.
    pub fn end_processes_and_session(&self, session: Option<DeadSession>) -> Result<()> {
        processes::end_marked((self.variable, &self.value), session, processes::GRACE)
    }

    /// As [`end_processes`](Self::end_processes), with no time for them to tidy up.
    pub fn kill_processes(&self) -> Result<()> {
        processes::end_marked((self.variable, &self.value), None, Duration::ZERO)
    }

    pub fn has_processes(&self) -> Result<bool> {
        processes::any_marked(self.variable, &self.value)
    }
}
