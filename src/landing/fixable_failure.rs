//! What keeps a mission out, but that its soldier could fix.

use std::fmt;

use serde::Serialize;

use super::finding::Finding;
use crate::camp::FailedStep;
use crate::git::BranchName;
use crate::task::CheckFailure;
use crate::words::listed;

/// It travels inside an [`anyhow::Error`], like any other reason not to land.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FixableFailure {
    Conflict {
        base: BranchName,
        files: Vec<String>,
    },
    Check {
        command: String,
        /// How it ended: "exited with status 1".
        ending: String,
        /// The end of what it printed.
        output: String,
        /// Whether it is a step of the set-up that the checks needed.
        #[serde(skip)]
        is_set_up: bool,
    },
    /// The camp is not just the mission's last commit, so the checks cannot judge that.
    Unfinished {
        why: String,
    },
    /// At least one of the findings is blocking.
    Review {
        findings: Vec<Finding>,
    },
}

impl FixableFailure {
    pub(super) fn of_step(
        FailedStep { command, ending, output }: FailedStep,
        is_set_up: bool,
    ) -> Self {
        Self::Check { command, ending, output, is_set_up }
    }

    pub(super) fn is_of_set_up(&self) -> bool {
        matches!(self, Self::Check { is_set_up: true, .. })
    }

    pub fn headline(&self) -> String {
        match self {
            Self::Conflict { base, files } => {
                format!("it conflicts with {base} in {}", listed(files))
            }
            Self::Check { command, ending, is_set_up, .. } => {
                let what = if *is_set_up { "set-up command" } else { "check" };
                format!("the {what} `{command}` {ending}")
            }
            Self::Unfinished { why } => why.clone(),
            Self::Review { .. } => "its review has findings".into(),
        }
    }
}

impl fmt::Display for FixableFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        match self {
            Self::Conflict { .. } | Self::Unfinished { .. } => Ok(()),
            Self::Check { output, .. } => {
                output.lines().try_for_each(|line| write!(f, "\n  | {line}"))
            }
            Self::Review { findings } => {
                f.write_str(":")?;
                findings.iter().try_for_each(|finding| write!(f, "\n  - {finding}"))
            }
        }
    }
}

impl std::error::Error for FixableFailure {}

impl From<&FixableFailure> for CheckFailure {
    fn from(failure: &FixableFailure) -> Self {
        let (command, output) = match failure {
            FixableFailure::Check { command, output, .. } => {
                (Some(command.clone()), output.clone())
            }
            _ => Default::default(),
        };
        Self { command, headline: failure.headline(), output }
    }
}
