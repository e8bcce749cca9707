//! What keeps a mission out, but that its soldier could fix.

use std::fmt;

use serde::Serialize;

use super::finding::Finding;
use crate::camp::FailedStep;
use crate::git::CommitId;
use crate::task::CheckFailure;
use crate::words::listed;

/// It travels inside an [`anyhow::Error`], like any other reason not to land.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FixableFailure {
    Conflict {
        /// The name of its base, or of its parent.
        base: String,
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
    /// Its branch has commits of others, so `commit` must be merged in, where else it would be rebased.
    Merge {
        /// What that commit is: "main".
        with: String,
        commit: CommitId,
        files: Vec<String>,
    },
    Ci {
        jobs: Vec<FailedJob>,
    },
    /// By people who may write to the repository.
    Comments {
        comments: Vec<Remark>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct FailedJob {
    pub name: String,
    pub url: Option<String>,
    /// What it says of itself, and the end of its log.
    pub output: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    pub author: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub body: String,
}

impl FixableFailure {
    pub(super) fn of_step(
        FailedStep { command, ending, output, .. }: FailedStep,
        is_set_up: bool,
    ) -> Self {
        Self::Check { command, ending, output, is_set_up }
    }

    pub(super) fn is_of_set_up(&self) -> bool {
        matches!(self, Self::Check { is_set_up: true, .. })
    }

    /// Those of a conflict.
    pub(super) fn files(self) -> Vec<String> {
        match self {
            Self::Conflict { files, .. } | Self::Merge { files, .. } => files,
            _ => Vec::new(),
        }
    }

    pub fn headline(&self) -> String {
        match self {
            Self::Conflict { base: with, files } | Self::Merge { with, files, .. } => {
                format!("it conflicts with {with} in {}", listed(files))
            }
            Self::Check { command, ending, is_set_up, .. } => {
                let what = if *is_set_up { "set-up command" } else { "check" };
                format!("the {what} `{command}` {ending}")
            }
            Self::Unfinished { why } => why.clone(),
            Self::Review { .. } => "its review has findings".into(),
            Self::Ci { .. } => "its CI has failed".into(),
            Self::Comments { .. } => "a review asks for changes".into(),
        }
    }
}

impl fmt::Display for FixableFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        match self {
            Self::Conflict { .. }
            | Self::Unfinished { .. }
            | Self::Merge { .. }
            | Self::Ci { .. }
            | Self::Comments { .. } => Ok(()),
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

impl fmt::Display for FailedJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.url.iter().try_for_each(|url| write!(f, " ({url})"))?;
        if self.output.is_empty() { Ok(()) } else { write!(f, ":\n{}", self.output) }
    }
}

/// "alice, at src/a.rs:12: Why?".
impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.author)?;
        self.file.iter().try_for_each(|file| write!(f, ", at {file}"))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        if self.body.is_empty() {
            f.write_str(" asks for changes")
        } else {
            write!(f, ": {}", self.body)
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
