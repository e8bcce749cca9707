//! GitLab, through `glab`. It calls a pull request a merge request.

mod inspect;
mod replies;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use self::replies::{Discussion, Member, MergeRequest, Project};
use super::api::{Api, encoded};
use super::contract::Forge;
use super::model::{
    Check, Inspection, Issue, Merge, NewPullRequest, PullRequest, Repository, Texts, User,
};
use super::program::{Program, ProgramApi, Tool};
use super::site::{RepositoryAddress, glabs_own_host};
use crate::context::Context;
use crate::git::BranchName;
use crate::progress::{Progress, refuse_cancelled};
use crate::project::{ForgeKind, Settings};

const GLAB: Tool =
    Tool { name: "glab", forge: "GitLab", home_page: "https://gitlab.com/gitlab-org/cli" };

/// `glab` takes these whichever host it is pointed at: its tokens, and where to send them.
const OF_ONE_HOST: [&str; 5] =
    ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "JOB_TOKEN", "GITLAB_API_HOST"];

/// GitLab knows a draft by its title.
const DRAFT: &str = "Draft: ";

const LONGEST_PREPARATION: Duration = Duration::from_secs(30);

pub struct GitLab<'a> {
    pub(super) address: RepositoryAddress,
    pub(super) api: Api<'a>,
    pub(super) progress: &'a dyn Progress,
}

impl<'a> GitLab<'a> {
    pub fn new(address: RepositoryAddress, context: &Context<'a>) -> Result<Self> {
        let site = address.site.address()?;
        let is_only_named = Settings::forges(&context.home)?.is_the_only(ForgeKind::GitLab, &site);
        let owns_token = match glabs_own_host(context) {
            Some(host) => host == site.host,
            None => is_only_named || site.host == "gitlab.com",
        };
        let program = Program::find(&GLAB, if owns_token { &[] } else { &OF_ONE_HOST }, context)?;
        let api = Api::new(ForgeKind::GitLab, ProgramApi { program, host: site.host });
        Ok(Self { address, api, progress: context.progress })
    }

    fn path(&self, rest: &str) -> String {
        format!("projects/{}/{rest}", encoded(&self.address.slug))
    }

    /// After a transfer, only a request that reads is led to the new address.
    fn path_of(pull: &PullRequest) -> String {
        format!("projects/{}/merge_requests/{}", encoded(&pull.repository), pull.number)
    }

    fn project(&self, slug: &str) -> Result<Project> {
        self.api.get(&format!("projects/{}", encoded(slug)))
    }

    fn convert(&self, mut reply: MergeRequest) -> Result<PullRequest> {
        let start = Instant::now();
        let head = loop {
            if let Some(head) = reply.sha {
                break head;
            }
            ensure!(start.elapsed() < LONGEST_PREPARATION, "GitLab knows no commit of it");
            thread::sleep(Duration::from_millis(500));
            refuse_cancelled(self.progress)?;
            reply = self.api.get(&self.path(&format!("merge_requests/{}", reply.number())))?;
        };
        let repository = reply.repository().unwrap_or(&self.address.slug).to_owned();
        let source = match reply.source_project_id {
            Some(id) if id == reply.target_project_id => Some(repository.clone()),
            Some(id) => {
                let fork: Option<Project> = self.api.try_get(&format!("projects/{id}"))?;
                fork.map(|fork| fork.path_with_namespace)
            }
            None => None,
        };
        Ok(reply.into_model(head, repository, source))
    }
}

impl Forge for GitLab<'_> {
    fn address(&self) -> &RepositoryAddress {
        &self.address
    }

    fn repository(&self, slug: &str) -> Result<Repository> {
        self.project(slug).map(Into::into)
    }

    fn may_write(&self, user: &User) -> Result<Option<bool>> {
        let member = self.api.try_get(&self.path(&format!("members/all/{}", user.id)))?;
        Ok(Some(member.as_ref().is_some_and(Member::may_write)))
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        let path = self.path(&format!("issues/{number}"));
        let issue: replies::Issue = self.api.get(&path)?;
        let discussions = self.api.list(&format!("{path}/discussions"))?;
        Ok(Issue {
            url: issue.web_url,
            title: issue.title,
            body: issue.description.unwrap_or_default(),
            is_open: issue.state == "opened",
            comments: discussions.into_iter().flat_map(Discussion::into_comments).collect(),
        })
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        self.convert(self.api.get(&self.path(&format!("merge_requests/{number}")))?)
    }

    fn open_pull(&self, source: &str, branch: &BranchName) -> Result<Option<PullRequest>> {
        let query = format!("merge_requests?state=opened&source_branch={}", encoded(branch));
        let open = self.api.list(&self.path(&query))?.into_iter().map(|it| self.convert(it));

        Ok(open.collect::<Result<Vec<_>>>()?.into_iter().find(|pull| pull.is_from(source)))
    }

    fn head_ref(&self, number: u64) -> String {
        format!("refs/merge-requests/{number}/head")
    }

    /// It is made in the repository that has the branch.
    fn create(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let fields = json!({
            "title": format!("{}{}", if new.is_draft { DRAFT } else { "" }, new.title),
            "description": new.body, "source_branch": new.branch, "target_branch": new.base,
            "target_project_id": self.project(&self.address.slug)?.id,
        });
        let path = format!("projects/{}/merge_requests", encoded(new.source));
        self.convert(self.api.send(Method::POST, &path, &fields)?)
    }

    fn edit(&self, pull: &PullRequest, texts: &Texts) -> Result<PullRequest> {
        let fields = texts.fields("description", if pull.is_draft { DRAFT } else { "" });
        self.convert(self.api.send(Method::PUT, &Self::path_of(pull), &fields)?)
    }

    fn retarget(&self, pull: &PullRequest, base: &BranchName) -> Result<PullRequest> {
        let fields = json!({ "target_branch": base });
        self.convert(self.api.send(Method::PUT, &Self::path_of(pull), &fields)?)
    }

    fn add_labels(&self, pull: &PullRequest, labels: &[String]) -> Result<()> {
        let fields = json!({ "add_labels": labels.join(",") });
        self.api.send::<IgnoredAny>(Method::PUT, &Self::path_of(pull), &fields).map(drop)
    }

    /// The list replaces those that it has.
    fn add_reviewers(&self, pull: &PullRequest, reviewers: &[String]) -> Result<()> {
        let path = Self::path_of(pull);
        let mut users = self.api.get::<MergeRequest>(&path)?.reviewers.unwrap_or_default();
        for name in reviewers {
            let mut found: Vec<_> = self.api.get(&format!("users?username={}", encoded(name)))?;
            users.push(found.pop().with_context(|| format!("there is no user {name}"))?);
        }
        let fields = json!({ "reviewer_ids": users.iter().map(|it| it.id).collect::<Vec<_>>() });
        self.api.send::<IgnoredAny>(Method::PUT, &path, &fields).map(drop)
    }

    fn inspect(&self, pull: &PullRequest) -> Result<Inspection> {
        Ok(Inspection::new(pull, self.feedback(pull)?, self.checks(pull)?))
    }

    fn log(&self, _pull: &PullRequest, check: &Check) -> Result<Option<String>> {
        self.api.log_of(check)
    }

    /// The project's settings choose the way of merging. Its rules bind an owner too.
    fn merge(&self, pull: &PullRequest, squash: bool) -> Result<Merge> {
        let project = self.project(&pull.repository)?;
        let option = project.squash_option.as_deref();
        ensure!(!squash || option != Some("never"), "{} allows no squash", pull.repository);
        let mut fields = json!({ "sha": pull.head });
        if squash || option == Some("always") {
            fields["squash"] = true.into();
        }
        if project.merge_trains_enabled == Some(true) {
            if self.is_queued(pull)? {
                return Ok(Merge::Queued);
            }
            let path =
                format!("projects/{}/merge_trains/merge_requests/{}", project.id, pull.number);
            return self
                .api
                .send::<IgnoredAny>(Method::POST, &path, &fields)
                .map(|_| Merge::Queued);
        }
        let path = format!("{}/merge", Self::path_of(pull));
        let merged = self.convert(self.api.send(Method::PUT, &path, &fields)?)?;
        merged.merge_commit.map(Merge::Done).context("it is still open")
    }

    fn is_queued(&self, pull: &PullRequest) -> Result<bool> {
        let path = self.path(&format!("merge_trains/merge_requests/{}", pull.number));
        Ok(self.api.try_get::<Value>(&path)?.is_some())
    }
}
