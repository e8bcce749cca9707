//! What a dispatch is asked for.

use std::path::PathBuf;

use serde::Deserialize;

use crate::forge::Link;
use crate::git::BranchName;
use crate::project::models::ProfileOverrides;
use crate::project::{Backend, Budget, Permissions};
use crate::task::{Kind, TaskName};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub prompt: String,
    pub kind: Kind,
    pub name: Option<TaskName>,
    pub profile: Option<String>,
    pub overrides: ProfileOverrides,
    pub backend: Option<Backend>,
    pub permissions: Option<Permissions>,
    /// A local branch, a mission, or a remote's branch.
    pub base: Option<String>,
    /// The commit to start from, in git's words.
    pub from: Option<String>,
    /// Start from the checkout, with what is uncommitted there.
    pub with_changes: bool,
    /// The name under which it is pushed.
    pub branch: Option<BranchName>,
    /// The mission whose camp it uses, in any project.
    pub with: Option<String>,
    /// Send so many rivals.
    pub tries: Option<usize>,
    /// Or one with each of these profiles.
    pub try_profiles: Vec<String>,
    /// The tasks whose work must be in before it starts.
    pub after: Vec<String>,
    /// A folder of the repository to work in, where that is not the caller's.
    pub project: Option<PathBuf>,
    /// Whether the checks run before it is done. With none, the settings decide.
    pub verify: Option<bool>,
    /// Give it a camp with nothing left of earlier tasks or set-ups.
    pub fresh: bool,
    /// Limits that outrank those of the settings.
    pub budget: Budget,
    /// The issue to brief the soldier with. The prompt may then be empty.
    pub issue: Option<Link>,
    /// The pull request whose branch it goes on with.
    pub pr: Option<Link>,
}
