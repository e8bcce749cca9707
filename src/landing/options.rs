//! How missions are to land.

use anyhow::Result;
use serde::Deserialize;

use crate::git::{BranchName, CommitId, CommitPrefix};
use crate::os::shell;
use crate::project::Settings;
use crate::task::{Target, Task};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub squash: bool,
    /// Commit what is uncommitted in the camp.
    pub commit: bool,
    pub no_checks: bool,
    /// Run the checks even on files that have passed them.
    pub recheck: bool,
    /// Check the missions together, and move the base once.
    pub batch: bool,
    /// Land all, on whichever bases, or none.
    pub together: bool,
    /// With any, a mission lands only if its work is what one of these commits showed.
    pub expect: Vec<CommitPrefix>,
    /// Land on this branch, and not on the task's base.
    pub onto: Option<BranchName>,
    /// Merge the task's pull request instead.
    pub merge_pr: bool,
    /// And only if just this commit is its head.
    pub head: Option<CommitId>,
}

impl Options {
    pub(super) fn base_of<'a>(&'a self, task: &'a Task) -> &'a BranchName {
        self.onto.as_ref().unwrap_or(&task.camp_base)
    }

    /// The settings whose checks `target` must pass, unless it needs none.
    pub(super) fn settings_to_check(&self, target: &Target) -> Result<Option<Settings>> {
        (!self.no_checks && !self.merge_pr)
            .then(|| target.task.settings(&target.project.home))
            .transpose()
    }

    /// The flags that land a mission in the same way, once its soldier has fixed it.
    pub fn flags_to_fix(&self) -> Vec<String> {
        let squash = self.squash.then(|| "--squash".into());
        let onto = self.onto.as_ref().map(|it| format!("--onto {}", shell::quote(it.to_string())));
        let no_checks = self.no_checks.then(|| "--no-checks".into());
        [Some("--fix".into()), squash, onto, no_checks].into_iter().flatten().collect()
    }
}
