//! What a commander is woken for about a followed pull request.

use derive_more::Display;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestNews {
    pub kind: NewsKind,
    /// One for each event that it tells of. An event wakes the commander once.
    pub keys: Vec<String>,
    /// What the forge, a reviewer or git said. A model must be shown this as data.
    pub details: Vec<String>,
    /// `vx`'s own way out, if it has one.
    pub hint: Option<String>,
}

/// The most pressing come first. Each is said of "its pull request".
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NewsKind {
    #[display("is merged, its base is brought up to that, and the task is struck")]
    Landed,
    #[display("is merged, but its base could not be brought up, or the task not struck")]
    NotBroughtHome,
    #[display("is merged")]
    Merged,
    #[display("has lost its branch, which was deleted; the work is still in its camp")]
    BranchDeleted,
    #[display("was closed, and not merged; the work is still in its camp")]
    Closed,
    #[display("is not followed, since its follower was killed")]
    FollowerLost,
    #[display("cannot be followed for now")]
    Unreachable,
    #[display("could not be fixed or brought up to date")]
    Stuck,
    #[display("is as it was, since its soldier was asked to fix it and has changed nothing")]
    Unchanged,
    #[display("has new commits from a stranger's fork, which are not taken in unseen")]
    StrangerPushed,
    #[display("has left the merge queue, and is not merged")]
    LeftQueue,
    #[display("looked ready, but the forge has not merged it")]
    NotMerged,
    #[display("conflicts with its base")]
    Conflict,
    #[display("has a review that asks for changes")]
    ChangesAsked,
    #[display("fails its CI")]
    CiFailed,
    #[display("must be brought up to its base")]
    Behind,
    #[display("has long waited for its CI to begin or to end")]
    CiStalled,
    #[display("has passed its CI, but its base still wants a review, a check or a thread resolved")]
    Blocked,
    #[display("is ready to merge")]
    Ready,
    #[display("has comments from people who may not write to the repository")]
    StrangersAsked,
    /// A later build has written it.
    #[display("has news")]
    #[serde(other)]
    Other,
}

impl PullRequestNews {
    pub fn new(kind: NewsKind, key: impl Into<String>) -> Self {
        Self { kind, keys: vec![key.into()], details: Vec::new(), hint: None }
    }
}

impl NewsKind {
    /// Whether it tells of a step of the follower's own, which no look at the forge would show again.
    pub fn is_of_attempt(self) -> bool {
        matches!(self, Self::Stuck | Self::Unchanged | Self::LeftQueue | Self::NotMerged)
    }

    /// Whether `--fix` would see to it.
    pub fn is_fixable(self) -> bool {
        matches!(self, Self::Conflict | Self::ChangesAsked | Self::CiFailed | Self::Behind)
    }
}
