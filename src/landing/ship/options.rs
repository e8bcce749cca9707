//! How a mission is to be shipped.

use serde::Deserialize;

use crate::git::BranchName;
use crate::os::shell;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub pull_request: PullRequestOptions,
    /// The name under which to push.
    pub branch: Option<BranchName>,
    pub no_review: bool,
    /// Run the checks even on files that have passed them.
    pub recheck: bool,
    /// How often the soldier may be asked to fix a fixable failure.
    pub rounds: u32,
    /// Have a follower watch the pull request from here on.
    pub follow: bool,
    /// And merge it.
    pub merge: bool,
}

/// What the user has said of the pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PullRequestOptions {
    pub title: Option<String>,
    pub body: Option<String>,
    pub draft: bool,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
}

impl Options {
    /// The flags that ship a mission in the same way, once its soldier has fixed it.
    pub fn flags_to_fix(&self) -> Vec<String> {
        let flags = [
            ("--fix", true),
            ("--follow", self.follow),
            ("--merge", self.merge),
            ("--draft", self.pull_request.draft),
            ("--no-review", self.no_review),
        ];
        let given =
            flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag.into());
        let branch =
            self.branch.iter().map(|it| format!("--branch {}", shell::quote(it.to_string())));
        given.chain(branch).collect()
    }
}
