//! Gitea and Forgejo, through their API.

mod inspect;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Api, encoded, has_status, optional};
use super::contract::Forge;
use super::http_client::HttpClient;
use super::model::{
    Check, Inspection, Issue, Merge, Mergeability, NewPullRequest, PullRequest, Repository, Texts,
    User, owner_of,
};
use super::replies;
use super::site::RepositoryAddress;
use crate::context::Context;
use crate::git::BranchName;
use crate::progress::{Progress, refuse_cancelled};
use crate::project::ForgeKind;
use crate::words::listed;

/// Gitea knows a draft by its title.
const DRAFT: &str = "WIP: ";

/// Each way of merging, with the setting that allows it.
const STYLES: [(&str, &str); 5] = [
    ("merge", "allow_merge_commits"),
    ("squash", "allow_squash_merge"),
    ("rebase", "allow_rebase"),
    ("rebase-merge", "allow_rebase_explicit"),
    ("fast-forward-only", "allow_fast_forward_only_merge"),
];

/// How long it may go on saying that it has yet to test a merge.
const LONGEST_TEST: Duration = Duration::from_secs(30);

pub struct Gitea<'a> {
    pub(super) address: RepositoryAddress,
    pub(super) api: Api<'a>,
    pub(super) progress: &'a dyn Progress,
}

impl<'a> Gitea<'a> {
    pub fn new(address: RepositoryAddress, context: &Context<'a>) -> Result<Self> {
        let api = Api::new(ForgeKind::Gitea, HttpClient::new(&address.site, context)?);
        Ok(Self { address, api, progress: context.progress })
    }

    fn path(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.address.slug)
    }

    fn convert(&self, mut reply: replies::Pull) -> Result<PullRequest> {
        let branch = reply.head.label.take().and_then(|label| label.parse().ok());
        let is_mergeable = reply.mergeable == Some(true);
        let missed_merge_may_be_in = reply.base.sha.parse().ok();
        let mut pull =
            PullRequest { missed_merge_may_be_in, ..reply.into_model(&self.address.slug)? };
        match branch {
            Some(branch) => pull.branch = branch,
            // Any reader can open one by a push to `refs/for/`. It has no branch in the repository.
            None => pull.source = None,
        }
        if !pull.is_draft {
            pull.mergeability =
                if is_mergeable { Mergeability::Ready } else { Mergeability::ConflictOrUnknown };
        }
        Ok(pull)
    }

    /// The repository's own choice, or else the first that it allows.
    fn style(&self, squash: bool) -> Result<&'static str> {
        let settings: Value = self.api.get(&format!("repos/{}", self.address.slug))?;
        let allowed = STYLES.into_iter().filter(|(_, key)| settings[key] == true);
        let allowed = allowed.map(|(style, _)| style).filter(|style| !squash || *style == "squash");
        let way = if squash { "squash" } else { "way of merging" };
        let style = allowed.min_by_key(|style| settings["default_merge_style"] != *style);
        style.with_context(|| format!("{} allows no {way}", self.address.slug))
    }
}

impl Forge for Gitea<'_> {
    fn address(&self) -> &RepositoryAddress {
        &self.address
    }

    fn repository(&self, slug: &str) -> Result<Repository> {
        replies::repository(&self.api, slug)
    }

    fn may_write(&self, user: &User) -> Result<Option<bool>> {
        let path = self.path(&format!("collaborators/{}/permission", encoded(&user.login)));
        if let Some(permission) = self.api.try_get::<replies::Permission>(&path)? {
            return Ok(Some(permission.allows_writing()));
        }
        // Only an administrator may ask that. Those who can be assigned are the writers, but in an
        // organization also teams that only read. A user's repository refuses to list teams.
        match self.api.get::<IgnoredAny>(&self.path("teams")) {
            Err(error) if has_status(&error, 405) => {
                let assignees: Vec<replies::User> = self.api.get(&self.path("assignees"))?;
                Ok(Some(assignees.iter().any(|it| it.login == user.login)))
            }
            other => optional(other).map(|_| user.is_known_writer.then_some(true)),
        }
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        replies::issue(&self.api, &self.path(&format!("issues/{number}")))
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        self.convert(self.api.get(&self.path(&format!("pulls/{number}")))?)
    }

    /// Its route for one branch gives the oldest pull request, which may be closed.
    fn open_pull(&self, source: &str, branch: &BranchName) -> Result<Option<PullRequest>> {
        let open = self.api.list(&self.path("pulls?state=open"))?;
        let is_it = |pull: &PullRequest| pull.branch == *branch && pull.is_from(source);
        Ok(open.into_iter().filter_map(|pull| self.convert(pull).ok()).find(is_it))
    }

    fn create(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let fields = json!({
            "title": format!("{}{}", if new.is_draft { DRAFT } else { "" }, new.title),
            "body": new.body, "base": new.base,
            "head": format!("{}:{}", owner_of(new.source), new.branch),
        });
        self.convert(self.api.send(Method::POST, &self.path("pulls"), &fields)?)
    }

    fn edit(&self, pull: &PullRequest, texts: &Texts) -> Result<PullRequest> {
        let fields = texts.fields("body", if pull.is_draft { DRAFT } else { "" });
        let path = self.path(&format!("pulls/{}", pull.number));
        self.convert(self.api.send(Method::PATCH, &path, &fields)?)
    }

    fn retarget(&self, pull: &PullRequest, base: &BranchName) -> Result<PullRequest> {
        let path = self.path(&format!("pulls/{}", pull.number));
        self.convert(self.api.send(Method::PATCH, &path, &json!({ "base": base }))?)
    }

    fn add_labels(&self, pull: &PullRequest, labels: &[String]) -> Result<()> {
        let path = self.path(&format!("issues/{}/labels", pull.number));
        let now: Vec<Value> = self.api.send(Method::POST, &path, &json!({ "labels": labels }))?;
        // It passes over a name that it does not know.
        let is_missing = |label: &&String| now.iter().all(|it| it["name"] != label.as_str());
        let missing: Vec<_> = labels.iter().filter(is_missing).cloned().collect();
        ensure!(missing.is_empty(), "{} has no label {}", self.address.slug, listed(&missing));
        Ok(())
    }

    fn add_reviewers(&self, pull: &PullRequest, reviewers: &[String]) -> Result<()> {
        let path = self.path(&format!("pulls/{}/requested_reviewers", pull.number));
        self.api.send::<IgnoredAny>(Method::POST, &path, &replies::reviewers(reviewers)).map(drop)
    }

    fn inspect(&self, pull: &PullRequest) -> Result<Inspection> {
        self.inspect_by_rules(pull)
    }

    fn log(&self, pull: &PullRequest, check: &Check) -> Result<Option<String>> {
        self.log_of_actions(pull, check)
    }

    /// Without `force_merge`, Gitea holds an administrator to the rules too.
    fn merge(&self, pull: &PullRequest, squash: bool) -> Result<Merge> {
        let fields = json!({ "Do": self.style(squash)?, "head_commit_id": pull.head });
        let (path, start) = (self.path(&format!("pulls/{}/merge", pull.number)), Instant::now());
        while let Err(error) = self.api.send::<IgnoredAny>(Method::POST, &path, &fields) {
            let says = |words| error.to_string().contains(words);
            if says("is behind the base") || says("Diverging") {
                bail!(Mergeability::Behind);
            }
            if !says("try again later") || start.elapsed() > LONGEST_TEST {
                return Err(error);
            }
            thread::sleep(Duration::from_millis(500));
            refuse_cancelled(self.progress)?;
        }
        let commit = self.pull(pull.number)?.merge_commit;
        commit.map(Merge::Done).context("it names no merge commit")
    }

    /// It could be marked as merged only under a setting that is off by default.
    fn close_merged(&self, pull: &PullRequest) -> Result<()> {
        let path = self.path(&format!("pulls/{}", pull.number));
        self.api.send::<IgnoredAny>(Method::PATCH, &path, &json!({ "state": "closed" })).map(drop)
    }
}
