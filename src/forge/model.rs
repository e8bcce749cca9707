//! What all forges have in common.

use derive_more::{Display, Error};
use serde::{Deserialize, Serialize};

use crate::git::{BranchName, CommitId};

#[derive(Clone, Debug)]
pub struct Repository {
    /// Its slug today. One that was renamed or transferred still answers to its old one.
    pub slug: String,
    /// What it is a fork of.
    pub parent: Option<String>,
    /// None, if the forge does not say.
    pub may_push: Option<bool>,
    /// Whether this login administers it. A stranger may let anybody push.
    pub is_own: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub login: String,
    /// GitLab asks for this.
    pub id: u64,
    /// Whether the forge has said beside their words that they may write.
    pub is_known_writer: bool,
}

pub struct Issue {
    pub url: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// The slug of the repository that takes it, today.
    pub repository: String,
    pub state: PullRequestState,
    pub is_draft: bool,
    pub title: String,
    pub body: String,
    pub author: Option<User>,
    /// The slug of the repository that has its branch, unless that was deleted.
    pub source: Option<String>,
    pub branch: BranchName,
    pub head: CommitId,
    pub base: BranchName,
    /// The base's tip, from a forge that can miss a merge, as Gitea does if its client goes away during one.
    pub missed_merge_may_be_in: Option<CommitId>,
    /// Whether the forge has missed its merge, and still shows it as open.
    pub is_left_open: bool,
    pub mergeability: Mergeability,
    /// Until it is merged, this is at most a trial merge.
    pub merge_commit: Option<CommitId>,
    /// Changes with each push, review and comment, but not with CI.
    pub updated_at: String,
    /// False, if the forge has said that nothing was written under it, apart from reviews.
    pub may_have_comments: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum PullRequestState {
    Open,
    Merged,
    Closed,
}

/// Whether the forge would merge a pull request now. It is also the error of a merge that shows why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Error, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mergeability {
    #[display("nothing is in its way")]
    Ready,
    #[display("a check has not passed, but is not required")]
    Unstable,
    #[display("a rule of its base blocks it, such as a required check or review")]
    Blocked,
    #[display("its base has moved on, and takes only branches that are up to date")]
    Behind,
    #[display("it conflicts with its base")]
    Conflict,
    /// Gitea gives one answer for both.
    #[display("it conflicts with its base, or the forge has yet to look")]
    ConflictOrUnknown,
    #[display("it is a draft")]
    Draft,
    #[display("its branch is gone, or has no commits")]
    NoCommits,
    #[display("the forge has not yet worked out whether it can be")]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ci {
    // Of several checks, the last in this order counts.
    None,
    Passed,
    Pending,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub state: Ci,
    /// What it says of itself.
    pub summary: String,
    pub url: Option<String>,
    /// Where the forge's API has its log.
    pub log_path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    // Of several reviewers, the last in this order counts.
    None,
    Approved,
    ChangesRequested,
}

#[derive(Clone, Debug)]
pub struct Comment {
    /// Tells it from all else that was said on this pull request.
    pub id: String,
    pub author: User,
    pub body: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    /// Whether it asks for a change: a review that says so, or the start of an open thread. A reply
    /// does not, nor a remark that comes with an approval.
    pub asks: bool,
}

#[derive(Clone, Debug)]
pub struct Inspection {
    pub checks: Vec<Check>,
    /// Each reviewer's last word.
    pub reviews: Vec<(User, Review)>,
    pub comments: Vec<Comment>,
    /// As the pull request's own, with any rule that only the checks and reviews can show.
    pub mergeability: Mergeability,
}

/// Each reviewer's last word, and all comments.
pub(super) type Feedback = (Vec<(User, Review)>, Vec<Comment>);

/// With none, that text stays as it is.
#[derive(Default)]
pub struct Texts {
    pub title: Option<String>,
    pub body: Option<String>,
}

pub struct NewPullRequest<'a> {
    pub source: &'a str,
    pub branch: &'a BranchName,
    pub base: &'a BranchName,
    pub title: &'a str,
    pub body: &'a str,
    pub is_draft: bool,
}

pub enum Merge {
    /// With the base's new commit.
    Done(CommitId),
    Queued,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state == PullRequestState::Open
    }

    pub(super) fn is_from(&self, repository: &str) -> bool {
        self.source.as_deref().is_some_and(|source| source.eq_ignore_ascii_case(repository))
    }

    pub fn is_merged(&self) -> bool {
        self.state == PullRequestState::Merged
    }
}

impl Mergeability {
    pub fn allows_merge(self) -> bool {
        matches!(self, Self::Ready | Self::Unstable)
    }
}

impl Texts {
    /// As JSON, with the forge's word for the body, and with `mark` before the title.
    pub(super) fn fields(&self, body_key: &str, mark: &str) -> serde_json::Value {
        let title = self.title.as_ref().map(|title| ("title", format!("{mark}{title}")));
        title.into_iter().chain(self.body.clone().map(|body| (body_key, body))).collect()
    }
}

impl Inspection {
    /// For a forge whose own mergeability heeds all of its rules.
    pub(super) fn new(
        pull: &PullRequest,
        (reviews, comments): Feedback,
        checks: Vec<Check>,
    ) -> Self {
        Self { checks, reviews, comments, mergeability: pull.mergeability }
    }

    pub fn ci(&self) -> Ci {
        self.checks.iter().map(|check| check.state).max().unwrap_or(Ci::None)
    }
}

/// The last of each user's `reviews`, which are in order.
pub(super) fn last_of_each(
    reviews: impl IntoIterator<Item = (User, Review)>,
) -> Vec<(User, Review)> {
    let mut last: Vec<(User, Review)> = Vec::new();
    for (user, review) in reviews {
        last.retain(|(other, _)| other.login != user.login);
        last.push((user, review));
    }
    last
}

/// The `owner` of `owner/repository`.
pub(super) fn owner_of(slug: &str) -> &str {
    slug.rsplit_once('/').map_or(slug, |(owner, _)| owner)
}
