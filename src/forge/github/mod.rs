//! GitHub and GitHub Enterprise, through `gh`.

mod inspect;
mod merge;

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::api::{Api, encoded, has_status, optional};
use super::contract::Forge;
use super::model::{
    Check, Inspection, Issue, Merge, NewPullRequest, PullRequest, Repository, Texts, User, owner_of,
};
use super::program::{self, Program, ProgramApi, Tool};
use super::replies;
use super::site::RepositoryAddress;
use crate::context::Context;
use crate::git::BranchName;
use crate::progress::Progress;
use crate::project::ForgeKind;

const GH: Tool = Tool { name: "gh", forge: "GitHub", home_page: "https://cli.github.com" };

pub struct GitHub<'a> {
    pub(super) address: RepositoryAddress,
    pub(super) api: Api<'a>,
    pub(super) progress: &'a dyn Progress,
}

/// The repository that `gh` opens pull requests in from `checkout`. It picks only among hosts that it
/// has a login for.
pub fn default_repository(checkout: &Path, context: &Context) -> Result<RepositoryAddress> {
    let output =
        Program::find(&GH, &[], context)?.run(["repo", "view", "--json", "url"], b"", checkout)?;
    ensure!(output.status.success(), anyhow!(program::complaint(&output)));
    let found: Value =
        serde_json::from_slice(&output.stdout).context("cannot read the answer of `gh`")?;
    RepositoryAddress::on_github(found["url"].as_str().unwrap_or_default())
}

impl<'a> GitHub<'a> {
    pub fn new(address: RepositoryAddress, context: &Context<'a>) -> Result<Self> {
        let (program, host) = (Program::find(&GH, &[], context)?, address.site.address()?.host);
        let api = Api::new(ForgeKind::GitHub, ProgramApi { program, host });
        Ok(Self { address, api, progress: context.progress })
    }

    fn path(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.address.slug)
    }

    /// After a transfer, `gh` is led to the new address only when it reads.
    fn change<T: DeserializeOwned>(
        &self,
        pull: &PullRequest,
        method: Method,
        rest: &str,
        body: &Value,
    ) -> Result<T> {
        self.api.send(method, &format!("repos/{}/{rest}", pull.repository), body)
    }

    fn convert(&self, pull: replies::Pull) -> Result<PullRequest> {
        pull.into_model(&self.address.slug)
    }
}

impl Forge for GitHub<'_> {
    fn address(&self) -> &RepositoryAddress {
        &self.address
    }

    fn repository(&self, slug: &str) -> Result<Repository> {
        replies::repository(&self.api, slug)
    }

    fn may_write(&self, user: &User) -> Result<Option<bool>> {
        if user.is_known_writer {
            return Ok(Some(true));
        }
        let path = self.path(&format!("collaborators/{}/permission", encoded(&user.login)));
        match self.api.get::<replies::Permission>(&path) {
            // A bot is no user.
            Err(error) if has_status(&error, 404) => Ok(Some(false)),
            permission => Ok(optional(permission)?.map(|it| it.allows_writing())),
        }
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        replies::issue(&self.api, &self.path(&format!("issues/{number}")))
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        self.convert(self.api.get(&self.path(&format!("pulls/{number}")))?)
    }

    fn open_pull(&self, source: &str, branch: &BranchName) -> Result<Option<PullRequest>> {
        let head = encoded(format_args!("{}:{branch}", owner_of(source)));
        let open: Vec<_> = self.api.get(&self.path(&format!("pulls?state=open&head={head}")))?;
        open.into_iter().next().map(|pull| self.convert(pull)).transpose()
    }

    fn create(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let mut fields = json!({
            "title": new.title, "body": new.body, "draft": new.is_draft,
            "head": format!("{}:{}", owner_of(new.source), new.branch), "base": new.base,
        });
        if new.source != self.address.slug && owner_of(new.source) == owner_of(&self.address.slug) {
            fields["head_repo"] = new.source.into();
        }
        self.convert(self.api.send(Method::POST, &self.path("pulls"), &fields)?)
    }

    fn edit(&self, pull: &PullRequest, texts: &Texts) -> Result<PullRequest> {
        let path = format!("pulls/{}", pull.number);
        self.convert(self.change(pull, Method::PATCH, &path, &texts.fields("body", ""))?)
    }

    fn retarget(&self, pull: &PullRequest, base: &BranchName) -> Result<PullRequest> {
        let path = format!("pulls/{}", pull.number);
        self.convert(self.change(pull, Method::PATCH, &path, &json!({ "base": base }))?)
    }

    fn add_labels(&self, pull: &PullRequest, labels: &[String]) -> Result<()> {
        let path = format!("issues/{}/labels", pull.number);
        self.change::<IgnoredAny>(pull, Method::POST, &path, &json!({ "labels": labels })).map(drop)
    }

    fn add_reviewers(&self, pull: &PullRequest, reviewers: &[String]) -> Result<()> {
        let path = format!("pulls/{}/requested_reviewers", pull.number);
        self.change::<IgnoredAny>(pull, Method::POST, &path, &replies::reviewers(reviewers))
            .map(drop)
    }

    fn inspect(&self, pull: &PullRequest) -> Result<Inspection> {
        Ok(Inspection::new(pull, self.feedback(pull)?, self.checks(pull)?))
    }

    fn log(&self, _pull: &PullRequest, check: &Check) -> Result<Option<String>> {
        self.api.log_of(check)
    }

    fn merge(&self, pull: &PullRequest, squash: bool) -> Result<Merge> {
        self.merge_by_rules(pull, squash)
    }

    fn is_queued(&self, pull: &PullRequest) -> Result<bool> {
        let events: Vec<Value> =
            self.api.list(&self.path(&format!("issues/{}/events", pull.number)))?;
        let mut names = events.iter().filter_map(|event| event["event"].as_str());
        Ok(names.rfind(|name| name.ends_with("_merge_queue")) == Some("added_to_merge_queue"))
    }
}
