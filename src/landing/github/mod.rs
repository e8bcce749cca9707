//! GitHub, through `gh`, which knows the user's login and which repository a checkout means.
//!
//! Texts go as JSON on its stdin, so none is ever an argument.

mod gh;
mod merge;

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use merge::Mergeability;

use crate::git::{BranchName, CommitId};
use crate::os::streams;
use crate::refusal::refusal;

/// One repository on one host.
pub struct GitHub {
    host: String,
    /// `owner/repository`.
    pub slug: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Repository {
    /// Its slug today. One that was renamed or transferred still answers to its old one.
    pub full_name: Option<String>,
    /// What it is a fork of.
    parent: Option<Box<Self>>,
    permissions: Option<Permissions>,
}

#[derive(Debug, Deserialize)]
struct Permissions {
    push: bool,
}

impl Repository {
    pub fn parent(&self) -> Option<&str> {
        self.parent.as_ref()?.full_name.as_deref()
    }

    pub fn is_read_only(&self) -> bool {
        self.permissions.as_ref().is_some_and(|permissions| !permissions.push)
    }
}

#[derive(Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    state: String,
    merged_at: Option<String>,
    #[serde(default)]
    draft: bool,
    /// A list leaves it out.
    #[serde(default)]
    mergeable_state: Mergeability,
    /// Until it is merged, this is only a trial merge.
    pub merge_commit_sha: Option<CommitId>,
    pub body: Option<String>,
    pub head: End,
    pub base: End,
}

#[derive(Debug, Deserialize)]
pub struct End {
    #[serde(rename = "ref")]
    pub branch: BranchName,
    pub sha: CommitId,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn mergeability(&self) -> Mergeability {
        if self.draft { Mergeability::Draft } else { self.mergeable_state }
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}

impl GitHub {
    /// The repository that `gh` opens pull requests in from `checkout`. This proves the login.
    pub fn of(checkout: &Path) -> Result<Self> {
        let found = gh::run::<Value>(
            gh::command()?.args(["repo", "view", "--json", "url"]).current_dir(checkout),
        );
        let found = found.with_context(|| {
            refusal!("`gh` cannot find this project on GitHub").hint(
                "`gh auth status` tells whether you are logged in, and `gh auth login` logs in",
            )
        })?;
        Self::at(found["url"].as_str().unwrap_or_default())
    }

    /// The repository of a pull request, and that as it stands now.
    pub fn with_pull(url: &str) -> Result<(Self, PullRequest)> {
        let number = url.rsplit('/').next().and_then(|number| number.parse::<u64>().ok());
        let number = number.with_context(|| format!("{url:?} names no pull request"))?;
        let pull = Self::at(url)?.pull(number)?;
        // After a transfer, `gh` is led to the new address only when it reads.
        Ok((Self::at(&pull.url)?, pull))
    }

    /// The repository of `url`, which is its own or that of one of its pages.
    fn at(url: &str) -> Result<Self> {
        let [_, "", host, owner, name, ..] = url.split('/').collect::<Vec<_>>()[..] else {
            bail!("{url:?} names no repository");
        };
        Ok(Self { host: host.to_owned(), slug: format!("{owner}/{name}") })
    }

    /// Another repository on the same host.
    pub fn beside(&self, slug: &str) -> Self {
        Self { host: self.host.clone(), slug: slug.to_owned() }
    }

    pub fn repository(&self) -> Result<Repository> {
        self.call("GET", "", None)
    }

    pub fn pull(&self, number: u64) -> Result<PullRequest> {
        self.call("GET", &format!("/pulls/{number}"), None)
    }

    /// The open pull request from `head`, which is `owner:branch`.
    pub fn open_pull(&self, head: &str) -> Result<Option<PullRequest>> {
        let open: Vec<PullRequest> =
            self.call("GET", &format!("/pulls?state=open&head={head}"), None)?;
        Ok(open.into_iter().next())
    }

    pub fn create(&self, fields: &Value) -> Result<PullRequest> {
        self.call("POST", "/pulls", Some(fields))
    }

    pub fn edit(&self, pull: &PullRequest, fields: &Value) -> Result<PullRequest> {
        self.call("PATCH", &format!("/pulls/{}", pull.number), Some(fields))
    }

    /// None, if that does not exist, or is not for this user or this plan.
    fn try_get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.call("GET", path, None) {
            Err(error) if gh::has_status(&error, 403) || gh::has_status(&error, 404) => Ok(None),
            found => found.map(Some),
        }
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        fields: Option<&Value>,
    ) -> Result<T> {
        let mut command = gh::command()?;
        command.args(["api", &format!("--hostname={}", self.host), "--method", method]);
        command.arg(format!("repos/{}{path}", self.slug));
        if let Some(fields) = fields {
            command.args(["--input", "-"]).stdin(streams::input(fields.to_string().as_bytes())?);
        }
        gh::run(&mut command)
    }
}
