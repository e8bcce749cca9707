//! What is remembered of a mission's checks.

use serde::{Deserialize, Serialize};

use crate::git::{CommitId, TreeId};
use crate::store::Unknown;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckNotes {
    /// `--verify` or `--no-verify`. With neither, the settings decide.
    pub verify: Option<bool>,
    /// How often a failure has gone back to the soldier since the task last stopped.
    pub rounds: u8,
    /// Whether the soldier's turn is over, and only the checks are left of it.
    pub are_due: bool,
    /// The commit that the mission was based on when the whole set-up last ran.
    pub set_up_on: Option<CommitId>,
    /// The [files of the other camp](crate::project::Settings::other_camp_digest) at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_up_with: Option<String>,
    pub result: Option<CheckResult>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl CheckNotes {
    /// For a new attempt, which has only the choice of `verify` from the last.
    pub fn start_over(&mut self) {
        (self.rounds, self.are_due, self.result) = (0, false, None);
    }
}

/// It holds for one tree, and for the steps that judged that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub commit: CommitId,
    pub tree: TreeId,
    /// The [digest](crate::project::Settings::checks_digest) of the steps.
    pub steps: String,
    pub passed: bool,
    /// Why it failed. With a pass, it is a failure that a retry did not repeat.
    pub failure: Option<CheckFailure>,
    /// The commit that keeps what changed in the camp during a check. The check may have judged that.
    pub put_back: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    /// None, if the checks could not run.
    pub command: Option<String>,
    /// "the check `npm test` exited with status 1".
    pub headline: String,
    pub output: String,
}

impl CheckResult {
    /// Whether the checks could not run, for the state that the camp was in.
    pub fn could_not_run(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.command.is_none())
    }

    pub fn is_flaky(&self) -> bool {
        self.passed && self.failure.is_some()
    }
}
