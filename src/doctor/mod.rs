//! The checks of `vx doctor`: of the machine, the project's set-up and the stored state.
//!
//! A check changes nothing. To add one, write a function and list it in [`CHECKS`].

#![expect(clippy::unnecessary_wraps, reason = "every check has the same signature")]

mod forge;
mod harnesses;
mod machine;
mod notifiers;
mod other_machines;
mod setup;
mod state;

use anyhow::{Error, Result};
use serde::Serialize;

pub use machine::not_on_path;

use crate::context::Context;
use crate::project::Project;
use crate::refusal::Refusal;

/// Each check with its topic. An error from a check becomes a `Broken` finding.
const CHECKS: &[(&str, Check)] = &[
    ("git", Check::Machine(machine::git)),
    ("vx", Check::Machine(machine::binary)),
    ("repository", Check::Project(setup::repository)),
    ("set-up", Check::Project(setup::scaffold)),
    ("settings", Check::Project(setup::settings)),
    ("checks", Check::Project(setup::steps)),
    ("camps", Check::Project(setup::camps)),
    ("harness", Check::Project(harnesses::check)),
    ("backend", Check::Project(machine::backends)),
    ("sandbox", Check::Project(machine::sandbox)),
    ("forge", Check::Project(forge::check)),
    ("notify", Check::Machine(notifiers::check)),
    ("machines", Check::Machine(other_machines::check)),
    ("disk", Check::Project(machine::disks)),
    ("sentinel", Check::Project(state::sentinel)),
    ("state", Check::Project(state::audit)),
    ("whiteboards", Check::Machine(machine::whiteboard_pack)),
];

enum Check {
    Machine(fn(&Context) -> Result<Vec<Finding>>),
    Project(fn(&Context, &Project) -> Result<Vec<Finding>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// Worth knowing, and no fault.
    Note,
    /// It works, but not fully.
    Warning,
    Broken,
}

#[derive(Serialize)]
pub struct Finding {
    pub topic: &'static str,
    pub level: Level,
    pub message: String,
    #[serde(rename = "mend")]
    pub hint: Option<String>,
}

impl Level {
    fn says(self, message: impl Into<String>) -> Finding {
        Finding { topic: "", level: self, message: message.into(), hint: None }
    }

    fn for_error(self, error: &Error) -> Finding {
        let hint = Refusal::hints_of(error).into_iter().next();
        Finding { hint, ..self.says(format!("{error:#}")) }
    }
}

impl Finding {
    fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// Every finding. If the project cannot be opened, that is one, and only the machine is checked.
pub fn run_checks(context: &Context) -> Vec<Finding> {
    let (project, mut all) = (context.project(), Vec::new());
    for (topic, check) in CHECKS {
        let findings = match (check, &project) {
            (Check::Machine(run), _) => run(context),
            (Check::Project(run), Ok(project)) => run(context, project),
            (Check::Project(_), Err(_)) => continue,
        };
        let findings = findings.unwrap_or_else(|error| vec![Level::Broken.for_error(&error)]);
        all.extend(findings.into_iter().map(|finding| Finding { topic, ..finding }));
    }
    let open_error = project.err().map(|error| Level::Broken.for_error(&error));
    all.extend(open_error.map(|finding| Finding { topic: "repository", ..finding }));
    all
}
