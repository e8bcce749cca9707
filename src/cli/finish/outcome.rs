//! What `land` and `ship` both say of a mission.

use anyhow::Error;
use serde::Serialize;

use crate::cli::tasks;
use crate::landing::{self, FixableFailure};
use crate::store::TaskId;
use crate::task::{Task, TaskName};
use crate::ui::Ui;

/// An outcome in JSON, with whose it is.
#[derive(Serialize)]
pub struct Named<T> {
    id: TaskId,
    pub name: TaskName,
    #[serde(flatten)]
    outcome: T,
}

impl<T> Named<T> {
    pub fn new(task: &Task, outcome: T) -> Self {
        Self { id: task.id, name: task.name.clone(), outcome }
    }
}

#[derive(Serialize)]
pub struct Refused {
    error: String,
    #[serde(rename = "setback")]
    failure: Option<FixableFailure>,
}

pub fn fixing(ui: &Ui, task: &Task, failure: &FixableFailure) {
    ui.say(tasks::name(task) + format!(" goes back to its soldier: {failure}"));
}

/// Says why the command `verb` did not go through, and what to do. `fix` is its flag.
pub fn refuse(ui: &Ui, task: &Task, error: Error, verb: &str, fix: bool) -> Named<Refused> {
    let refused = Refused { error: format!("{error:#}"), failure: error.downcast_ref().cloned() };
    ui.error(&error.context(format!("cannot {verb} {}", task.name)));
    if let Some(failure) = &refused.failure {
        if let FixableFailure::Check { .. } = failure {
            ui.hint(format!("`{}` has all of its output", task.command("log")));
        }
        ui.hint(match (landing::can_fix(task), fix) {
            (true, false) => format!("`{} --fix` has its soldier fix that", task.command(verb)),
            (false, true) => "`--fix` cannot ask a script that does not read $VX_FIX".to_owned(),
            _ => format!("fix that in its camp, which `{}` names", task.command("path")),
        });
    }
    Named::new(task, refused)
}
