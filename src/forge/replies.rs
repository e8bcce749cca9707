//! GitHub's replies, as far as Gitea's have the same shape.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::Api;
use super::model::{self, Ci, Mergeability, PullRequestState};
use crate::git::{BranchName, CommitId};
use crate::refusal::refusal;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    full_name: Option<String>,
    parent: Option<Box<Self>>,
    permissions: Option<Permissions>,
}

#[derive(Deserialize)]
struct Permissions {
    push: bool,
    #[serde(default)]
    admin: bool,
}

#[derive(Deserialize)]
pub struct Permission {
    permission: String,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

/// Who has written something. The user is missing if their account was deleted.
#[derive(Deserialize)]
pub struct Author {
    user: Option<User>,
    #[serde(rename = "author_association")]
    association: Option<String>,
    /// On Gitea, whether this review counts for the branch's rules.
    #[serde(default)]
    pub official: bool,
}

#[derive(Deserialize)]
pub struct Pull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<String>,
    #[serde(default)]
    draft: bool,
    /// Gitea has only this.
    pub mergeable: Option<bool>,
    /// GitHub's. A list leaves it out.
    mergeable_state: Option<String>,
    merge_commit_sha: Option<CommitId>,
    title: Option<String>,
    body: Option<String>,
    #[serde(flatten)]
    author: Author,
    pub head: End,
    pub base: End,
    updated_at: Option<String>,
    comments: Option<u64>,
}

#[derive(Deserialize)]
pub struct End {
    #[serde(rename = "ref")]
    pub branch: BranchName,
    /// On Gitea, the branch's name even after that was deleted.
    pub label: Option<String>,
    /// Gitea leaves that of a deleted base empty.
    pub sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Issue {
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    #[serde(flatten)]
    author: Author,
    body: Option<String>,
}

#[derive(Deserialize)]
struct CombinedStatus {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl Permission {
    pub fn allows_writing(&self) -> bool {
        matches!(self.permission.as_str(), "write" | "admin" | "owner")
    }
}

impl Author {
    /// A member or a collaborator may be one who only reads, so those are still asked about.
    pub fn user(&self) -> Option<model::User> {
        let is_known_writer = self.association.as_deref() == Some("OWNER");
        Some(model::User { login: self.user.as_ref()?.login.clone(), id: 0, is_known_writer })
    }
}

impl Pull {
    pub fn into_model(self, asked_in: &str) -> Result<model::PullRequest> {
        let slug = |end: &End| end.repo.as_ref()?.full_name.clone();
        Ok(model::PullRequest {
            number: self.number,
            repository: slug(&self.base).unwrap_or_else(|| asked_in.to_owned()),
            state: match (&self.merged_at, self.state.as_str()) {
                (Some(_), _) => PullRequestState::Merged,
                (None, "open") => PullRequestState::Open,
                (None, _) => PullRequestState::Closed,
            },
            mergeability: match self.mergeable_state.as_deref() {
                _ if self.draft => Mergeability::Draft,
                Some("clean" | "has_hooks") => Mergeability::Ready,
                Some("unstable") => Mergeability::Unstable,
                Some("blocked") => Mergeability::Blocked,
                Some("behind") => Mergeability::Behind,
                Some("dirty") => Mergeability::Conflict,
                _ => Mergeability::Unknown,
            },
            is_draft: self.draft,
            author: self.author.user(),
            source: slug(&self.head),
            head: self.head.sha.parse()?,
            branch: self.head.branch,
            base: self.base.branch,
            missed_merge_may_be_in: None,
            is_left_open: false,
            url: self.html_url,
            title: self.title.unwrap_or_default(),
            body: self.body.unwrap_or_default(),
            merge_commit: self.merge_commit_sha,
            updated_at: self.updated_at.unwrap_or_default(),
            may_have_comments: self.comments != Some(0),
        })
    }
}

pub fn repository(api: &Api, slug: &str) -> Result<model::Repository> {
    let Repository { full_name, parent, permissions } = api.get(&format!("repos/{slug}"))?;
    Ok(model::Repository {
        slug: full_name.unwrap_or_else(|| slug.to_owned()),
        parent: parent.and_then(|parent| parent.full_name),
        is_own: permissions.as_ref().is_some_and(|permissions| permissions.admin),
        may_push: permissions.map(|permissions| permissions.push),
    })
}

pub fn issue(api: &Api, path: &str) -> Result<model::Issue> {
    let issue: Issue = api.get(path)?;
    ensure!(
        issue.pull_request.is_none(),
        refusal!("{} is a pull request", issue.html_url).hint("`--pr` goes on with one")
    );
    Ok(model::Issue {
        url: issue.html_url,
        title: issue.title,
        body: issue.body.unwrap_or_default(),
        is_open: issue.state == "open",
        comments: conversation(api, path)?,
    })
}

/// What was said under the issue at `path`. A pull request is an issue too.
pub fn conversation(api: &Api, path: &str) -> Result<Vec<model::Comment>> {
    let convert = |comment: Comment| {
        Some(model::Comment {
            id: format!("comment-{}", comment.id),
            author: comment.author.user()?,
            body: comment.body?,
            file: None,
            line: None,
            asks: false,
        })
    };
    Ok(api.list(&format!("{path}/comments"))?.into_iter().filter_map(convert).collect())
}

/// The newest status of each name, for the commit at `path`.
pub fn statuses(api: &Api, path: &str) -> Result<Vec<model::Check>> {
    let convert = |status: Status| model::Check {
        state: match status.state.as_str() {
            "success" | "skipped" => Ci::Passed,
            "pending" => Ci::Pending,
            _ => Ci::Failed,
        },
        name: status.context,
        summary: status.description.unwrap_or_default(),
        url: status.target_url.filter(|url| !url.is_empty()),
        log_path: None,
    };
    let of_page = |page: CombinedStatus| page.statuses.unwrap_or_default();
    Ok(api.list_in(&format!("{path}/status"), of_page)?.into_iter().map(convert).collect())
}

/// The request for these reviewers, of which each `organization/team` is a team.
pub fn reviewers(names: &[String]) -> Value {
    let teams: Vec<_> = names.iter().filter_map(|name| Some(name.split_once('/')?.1)).collect();
    let users: Vec<_> = names.iter().filter(|name| !name.contains('/')).collect();
    json!({ "reviewers": users, "team_reviewers": teams })
}
