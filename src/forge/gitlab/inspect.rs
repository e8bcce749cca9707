//! A merge request's pipeline and reviews on GitLab.

use anyhow::Result;
use serde::Deserialize;

use super::GitLab;
use super::replies::{self, Discussion};
use crate::forge::api::optional;
use crate::forge::model::{Check, Ci, Comment, Feedback, PullRequest, Review, User, last_of_each};
use crate::git::CommitId;

/// As deep as GitLab lets child pipelines go.
const MOST_NESTING: u8 = 2;

#[derive(Deserialize)]
struct WithPipeline {
    /// That of its head, or of a trial merge of that.
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    /// It may run in a fork.
    project_id: u64,
    sha: CommitId,
    #[serde(rename = "ref")]
    reference: String,
    status: String,
    web_url: Option<String>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    allow_failure: bool,
    failure_reason: Option<String>,
    web_url: Option<String>,
    downstream_pipeline: Option<Downstream>,
}

#[derive(Deserialize)]
struct Downstream {
    id: u64,
    project_id: Option<u64>,
}

#[derive(Deserialize)]
struct Commit {
    parent_ids: Vec<CommitId>,
}

#[derive(Deserialize)]
struct Reviewer {
    user: replies::User,
    state: Option<String>,
}

#[derive(Deserialize)]
struct Approvals {
    approved_by: Vec<Reviewer>,
}

impl GitLab<'_> {
    /// The jobs that have failed, or else the pipeline as a whole.
    pub(super) fn checks(&self, pull: &PullRequest) -> Result<Vec<Check>> {
        let WithPipeline { head_pipeline } = self.api.get(&Self::path_of(pull))?;
        let Some(pipeline) = head_pipeline else { return Ok(Vec::new()) };
        let state = match pipeline.status.as_str() {
            // Just after a push it is still that of the commit before.
            _ if !self.is_of_head(&pipeline, pull)? => Ci::Pending,
            "success" => Ci::Passed,
            "failed" | "canceled" => Ci::Failed,
            // It has stopped at a job that waits for a person, and no rule asks for that.
            "manual" if pull.mergeability.allows_merge() => Ci::Passed,
            "skipped" => Ci::None,
            _ => Ci::Pending,
        };
        if state == Ci::Failed
            && let jobs @ [_, ..] =
                &self.failed_jobs(pipeline.project_id, pipeline.id, MOST_NESTING)?[..]
        {
            return Ok(jobs.to_vec());
        }
        let (name, summary, url) = ("pipeline".to_owned(), pipeline.status, pipeline.web_url);
        Ok(vec![Check { name, state, summary, url, log_path: None }])
    }

    /// With those of the pipelines that it has triggered, to this `depth`.
    fn failed_jobs(&self, project: u64, pipeline: u64, depth: u8) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for kind in ["jobs", "bridges"] {
            let path = format!("projects/{project}/pipelines/{pipeline}/{kind}?scope=failed");
            let jobs: Vec<Job> = optional(self.api.list(&path))?.unwrap_or_default();
            for job in jobs.into_iter().filter(|job| !job.allow_failure) {
                match job.downstream_pipeline.zip(depth.checked_sub(1)) {
                    Some((its, depth)) => checks.extend(self.failed_jobs(
                        its.project_id.unwrap_or(project),
                        its.id,
                        depth,
                    )?),
                    None => checks.push(Check {
                        name: job.name,
                        state: Ci::Failed,
                        summary: job.failure_reason.unwrap_or_default(),
                        url: job.web_url,
                        log_path: Some(format!("projects/{project}/jobs/{}/trace", job.id)),
                    }),
                }
            }
        }
        Ok(checks)
    }

    fn is_of_head(&self, pipeline: &Pipeline, pull: &PullRequest) -> Result<bool> {
        if pipeline.sha == pull.head || !pipeline.reference.starts_with("refs/merge-requests/") {
            return Ok(pipeline.sha == pull.head);
        }
        let path = format!("projects/{}/repository/commits/{}", pipeline.project_id, pipeline.sha);
        let trial: Option<Commit> = self.api.try_get(&path)?;
        Ok(trial.is_some_and(|it| it.parent_ids.contains(&pull.head)))
    }

    pub(super) fn feedback(&self, pull: &PullRequest) -> Result<Feedback> {
        let path = Self::path_of(pull);
        let Approvals { approved_by } = self.api.get(&format!("{path}/approvals"))?;
        let reviewers: Vec<Reviewer> = self.api.list(&format!("{path}/reviewers"))?;
        let objectors =
            reviewers.into_iter().filter(|it| it.state.as_deref() == Some("requested_changes"));
        let objectors: Vec<User> = objectors.map(|it| it.user.into()).collect();
        let approvals = approved_by.into_iter().map(|it| (it.user.into(), Review::Approved));
        let objections = objectors.iter().map(|user| (user.clone(), Review::ChangesRequested));
        let reviews = last_of_each(approvals.chain(objections));
        if objectors.is_empty() && !pull.may_have_comments {
            return Ok((reviews, Vec::new()));
        }

        let discussions: Vec<Discussion> = self.api.list(&format!("{path}/discussions"))?;
        let request = |author: User| {
            let last = discussions.iter().rev().find_map(|it| it.request_for_changes_by(&author));
            let id = format!("changes-{}-{}", author.id, last.unwrap_or_default());
            Comment { id, author, body: String::new(), file: None, line: None, asks: true }
        };
        let mut comments: Vec<_> = objectors.into_iter().map(request).collect();
        comments.extend(discussions.into_iter().flat_map(Discussion::into_comments));
        Ok((reviews, comments))
    }
}
