//! What stands between this project and a working loop.
//!
//! An examination only looks. To add one, write a function and list it in [`EXAMINATIONS`].

#![expect(clippy::unnecessary_wraps, reason = "every examination has the same signature")]

mod forum;
mod machine;
mod setup;
mod state;

use anyhow::{Error, Result};
use serde::Serialize;

pub use machine::off_path;
pub use state::fix;

use crate::project::Project;
use crate::refusal::Refusal;

/// What is looked at, under which topic. An error is a finding too: something is broken.
const EXAMINATIONS: &[(&str, Examination)] = &[
    ("git", Examination::Machine(machine::git)),
    ("vx", Examination::Machine(machine::binary)),
    ("repository", Examination::Project(setup::repository)),
    ("set-up", Examination::Project(setup::scaffold)),
    ("settings", Examination::Project(setup::settings)),
    ("camps", Examination::Project(setup::camps)),
    ("harness", Examination::Project(machine::harnesses)),
    ("backend", Examination::Project(machine::backends)),
    ("disk", Examination::Project(machine::disks)),
    ("sentinel", Examination::Project(state::sentinel)),
    ("state", Examination::Project(state::audit)),
    ("whiteboards", Examination::Machine(forum::pack)),
];

enum Examination {
    Machine(fn() -> Result<Vec<Finding>>),
    Project(fn(&Project) -> Result<Vec<Finding>>),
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

    fn because_of(self, error: &Error) -> Finding {
        let hint = Refusal::hints_of(error).into_iter().next();
        Finding { hint, ..self.says(format!("{error:#}")) }
    }
}

impl Finding {
    fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// Every finding. Where the project cannot even be opened, that is one, beside the machine's.
pub fn examine(project: Result<&Project, &Error>) -> Vec<Finding> {
    let mut all = Vec::new();
    for (topic, examination) in EXAMINATIONS {
        let findings = match (examination, project) {
            (Examination::Machine(examine), _) => examine(),
            (Examination::Project(examine), Ok(project)) => examine(project),
            (Examination::Project(_), Err(_)) => continue,
        };
        let findings = findings.unwrap_or_else(|error| vec![Level::Broken.because_of(&error)]);
        all.extend(findings.into_iter().map(|finding| Finding { topic, ..finding }));
    }
    let unopened = project.err().map(|error| Level::Broken.because_of(error));
    all.extend(unopened.map(|finding| Finding { topic: "repository", ..finding }));
    all
}
