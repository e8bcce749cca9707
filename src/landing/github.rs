//! GitHub, through `gh`, which knows the user's login and which repository a checkout means.
//!
//! Texts go as JSON on its stdin, so none is ever an argument.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::git::{BranchName, CommitId, unbound_command};
use crate::os::streams;
use crate::refusal::refusal;

/// One repository on one host.
pub struct GitHub {
    host: String,
    /// `owner/repository`.
    pub slug: String,
}

#[derive(Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    state: String,
    merged_at: Option<String>,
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

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}

impl GitHub {
    /// The repository that `gh` opens pull requests in from `checkout`. This proves the login.
    pub fn of(checkout: &Path) -> Result<Self> {
        let found =
            run::<Value>(gh()?.args(["repo", "view", "--json", "url"]).current_dir(checkout));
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
        let github = Self::at(url)?;
        let pull = github.call("GET", &format!("/pulls/{number}"), None)?;
        Ok((github, pull))
    }

    fn at(url: &str) -> Result<Self> {
        let [_, "", host, owner, name, ..] = url.split('/').collect::<Vec<_>>()[..] else {
            bail!("{url:?} names no repository");
        };
        Ok(Self { host: host.to_owned(), slug: format!("{owner}/{name}") })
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

    /// Merges `pull` if its head is still `head`: squashed if asked, and else in the first way that
    /// the repository allows.
    pub fn merge(&self, pull: &PullRequest, head: CommitId, squash: bool) -> Result<()> {
        let settings: Value = self.call("GET", "", None)?;
        let ways =
            [("merge", "merge_commit"), ("squash", "squash_merge"), ("rebase", "rebase_merge")];
        let allowed = ways.iter().find(|(_, key)| settings[format!("allow_{key}")] != false);
        let way = allowed.filter(|_| !squash).map_or("squash", |(way, _)| way);
        let fields = json!({ "sha": head, "merge_method": way });
        self.call::<Value>("PUT", &format!("/pulls/{}/merge", pull.number), Some(&fields)).map(drop)
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        fields: Option<&Value>,
    ) -> Result<T> {
        let mut command = gh()?;
        command.args(["api", &format!("--hostname={}", self.host), "--method", method]);
        command.arg(format!("repos/{}{path}", self.slug));
        if let Some(fields) = fields {
            command.args(["--input", "-"]).stdin(streams::input(fields.to_string().as_bytes())?);
        }
        run(&mut command)
    }
}

fn gh() -> Result<Command> {
    let program = which::which("gh").ok().with_context(|| {
        refusal!("pull requests need GitHub's `gh`, which is not on your PATH")
            .hint("install it from https://cli.github.com, and run `gh auth login`")
    })?;
    let mut command = unbound_command(program);
    command.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE").stdin(Stdio::null());
    Ok(command)
}

fn run<T: DeserializeOwned>(command: &mut Command) -> Result<T> {
    let output = command.output().context("cannot run gh")?;
    if output.status.success() {
        return serde_json::from_slice(&output.stdout).context("cannot read the answer of `gh`");
    }
    // `gh` says "Validation Failed", and only the body says why.
    let body: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten();
    let said = String::from_utf8_lossy(&output.stderr);
    let mut lines = vec![said.trim()];
    lines.extend(details.filter_map(|error| error["message"].as_str()));
    bail!("{}", lines.join(": "))
}
