//! GitLab's replies.

use serde::Deserialize;

use crate::forge::model::{self, Mergeability, PullRequestState};
use crate::git::{BranchName, CommitId};

/// The least access level that may push.
const DEVELOPER: u8 = 30;
const OWNER: u8 = 50;

#[derive(Deserialize)]
pub struct Project {
    pub id: u64,
    pub path_with_namespace: String,
    #[serde(rename = "forked_from_project")]
    parent: Option<Box<Self>>,
    permissions: Option<Permissions>,
    #[serde(default)]
    pub merge_trains_enabled: Option<bool>,
    pub squash_option: Option<String>,
}

#[derive(Deserialize)]
struct Permissions {
    project_access: Option<Member>,
    group_access: Option<Member>,
}

#[derive(Deserialize)]
pub struct Member {
    access_level: u8,
}

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: u64,
    username: String,
}

#[derive(Deserialize)]
pub struct MergeRequest {
    iid: u64,
    web_url: String,
    state: String,
    #[serde(default)]
    draft: bool,
    title: String,
    description: Option<String>,
    author: Option<User>,
    /// None, if that was deleted.
    pub source_project_id: Option<u64>,
    pub target_project_id: u64,
    source_branch: BranchName,
    target_branch: BranchName,
    /// None, while a new one is being prepared.
    pub sha: Option<CommitId>,
    detailed_merge_status: Option<String>,
    #[serde(default)]
    has_conflicts: bool,
    merge_commit_sha: Option<CommitId>,
    squash_commit_sha: Option<CommitId>,
    updated_at: String,
    user_notes_count: Option<u64>,
    #[serde(default)]
    references: serde_json::Value,
    pub reviewers: Option<Vec<User>>,
}

#[derive(Deserialize)]
pub struct Issue {
    pub web_url: String,
    pub title: String,
    pub description: Option<String>,
    pub state: String,
}

#[derive(Deserialize)]
pub struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    author: User,
    body: String,
    /// GitLab's own record of an event.
    system: bool,
    #[serde(default)]
    resolvable: bool,
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

impl Member {
    pub fn may_write(&self) -> bool {
        self.access_level >= DEVELOPER
    }
}

impl From<Project> for model::Repository {
    fn from(project: Project) -> Self {
        let access = |it: Permissions| [it.project_access, it.group_access];
        let members = project.permissions.into_iter().flat_map(access).flatten();
        let level = members.map(|member| member.access_level).max().unwrap_or_default();
        Self {
            slug: project.path_with_namespace,
            parent: project.parent.map(|parent| parent.path_with_namespace),
            may_push: Some(level >= DEVELOPER),
            is_own: level >= OWNER,
        }
    }
}

impl From<User> for model::User {
    fn from(user: User) -> Self {
        Self { login: user.username, id: user.id, is_known_writer: false }
    }
}

impl MergeRequest {
    pub fn number(&self) -> u64 {
        self.iid
    }

    /// The slug of the repository that takes it, from `group/project!1`.
    pub fn repository(&self) -> Option<&str> {
        Some(self.references["full"].as_str()?.rsplit_once('!')?.0)
    }

    pub fn into_model(
        self,
        head: CommitId,
        repository: String,
        source: Option<String>,
    ) -> model::PullRequest {
        let state = match self.state.as_str() {
            "merged" => PullRequestState::Merged,
            "closed" => PullRequestState::Closed,
            _ => PullRequestState::Open,
        };
        // After a fast-forward there is neither.
        let merge_commit = self.merge_commit_sha.or(self.squash_commit_sha).unwrap_or(head);
        model::PullRequest {
            number: self.iid,
            mergeability: self.mergeability(),
            url: self.web_url,
            repository,
            state,
            is_draft: self.draft,
            title: self.title,
            body: self.description.unwrap_or_default(),
            author: self.author.map(Into::into),
            source,
            branch: self.source_branch,
            head,
            base: self.target_branch,
            merge_commit: (state == PullRequestState::Merged).then_some(merge_commit),
            updated_at: self.updated_at,
            missed_merge_may_be_in: None,
            is_left_open: false,
            may_have_comments: self.user_notes_count != Some(0),
        }
    }

    /// The status names only the first obstacle, and GitLab adds new ones.
    fn mergeability(&self) -> Mergeability {
        match self.detailed_merge_status.as_deref() {
            None | Some("unchecked" | "checking" | "preparing" | "approvals_syncing") => {
                Mergeability::Unknown
            }
            Some("mergeable") => Mergeability::Ready,
            Some("commits_status" | "broken_status") => Mergeability::NoCommits,
            Some("conflict") => Mergeability::Conflict,
            _ if self.has_conflicts => Mergeability::Conflict,
            Some("need_rebase") => Mergeability::Behind,
            Some("draft_status") => Mergeability::Draft,
            Some(_) => Mergeability::Blocked,
        }
    }
}

impl Discussion {
    /// GitLab has no id for a request for changes, but notes each.
    pub fn request_for_changes_by(&self, user: &model::User) -> Option<u64> {
        let is_it = |note: &&Note| {
            note.system && note.author.id == user.id && note.body.starts_with("requested changes")
        };
        self.notes.iter().find(is_it).map(|note| note.id)
    }

    pub fn into_comments(self) -> impl Iterator<Item = model::Comment> {
        let notes = self.notes.into_iter().enumerate().filter(|(_, note)| !note.system);
        notes.map(|(at, note)| model::Comment {
            id: format!("note-{}", note.id),
            author: note.author.into(),
            body: note.body,
            line: note.position.as_ref().and_then(|it| it.new_line.or(it.old_line)),
            file: note.position.and_then(|it| it.new_path),
            asks: at == 0 && note.resolvable && note.resolved != Some(true),
        })
    }
}
