//! What keeps a mission out, but that its soldier could mend.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::review::Finding;
use crate::git::BranchName;
use crate::task::excerpt::counted;

/// How many files are named before the rest are only counted.
const NAMED: usize = 10;

/// It travels inside an [`anyhow::Error`], like any other reason not to land.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Setback {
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

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conflict { base, files } => {
                write!(f, "it conflicts with {base} in {}", some(files))
            }
            Self::Check { command, ending, output } => {
                write!(f, "the check `{command}` {ending}")?;
                output.lines().try_for_each(|line| write!(f, "\n  | {line}"))
            }
            Self::Review { findings } => {
                f.write_str("its review has findings:")?;
                findings.iter().try_for_each(|finding| write!(f, "\n  - {finding}"))
            }
        }
    }
}

impl std::error::Error for Setback {}

pub(super) fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.display().to_string()).collect()
}

/// "a, b and 3 more files".
pub fn some(files: &[String]) -> String {
    match files.split_at(files.len().min(NAMED)) {
        (all, []) => all.join(", "),
        (first, rest) => format!("{} and {}", first.join(", "), counted(rest.len(), "more file")),
    }
}
