//! What keeps a mission out, but that its soldier could fix.

use std::fmt;

use serde::Serialize;

use super::finding::Finding;
use crate::git::BranchName;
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
    },
    /// At least one of the findings is blocking.
    Review {
        findings: Vec<Finding>,
    },
}

impl FixableFailure {
    pub fn headline(&self) -> String {
        match self {
            Self::Conflict { base, files } => {
                format!("it conflicts with {base} in {}", listed(files))
            }
            Self::Check { command, ending, .. } => format!("the check `{command}` {ending}"),
            Self::Review { .. } => "its review has findings".into(),
        }
    }
}

impl fmt::Display for FixableFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        match self {
            Self::Conflict { .. } => Ok(()),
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
