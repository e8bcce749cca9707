//! A pull request's checks and reviews on GitHub.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::GitHub;
use crate::forge::api::{has_status, optional};
use crate::forge::model::{Check, Ci, Comment, Feedback, PullRequest, Review, last_of_each};
use crate::forge::replies::{self, Author};
use crate::refusal::refusal;

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Value,
    app: Value,
    check_suite: Value,
}

#[derive(Deserialize)]
struct WorkflowRuns {
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    workflow_id: u64,
    event: String,
    check_suite_id: Option<u64>,
    conclusion: Option<String>,
    html_url: String,
}

impl WorkflowRun {
    /// What its jobs cannot show: a later one has no check until it is reached, and none has while the
    /// run awaits approval or cannot start.
    fn check(&self) -> Option<Check> {
        let state = match self.conclusion.as_deref() {
            None | Some("action_required") => Ci::Pending,
            Some("startup_failure") => Ci::Failed,
            Some(_) => return None,
        };
        let (name, summary) =
            (self.name.clone().unwrap_or_default(), self.conclusion.clone().unwrap_or_default());
        Some(Check { name, state, summary, url: Some(self.html_url.clone()), log_path: None })
    }
}

#[derive(Deserialize)]
struct Submission {
    id: u64,
    #[serde(flatten)]
    author: Author,
    state: String,
    body: String,
}

#[derive(Deserialize)]
struct LineComment {
    id: u64,
    pull_request_review_id: Option<u64>,
    in_reply_to_id: Option<u64>,
    #[serde(flatten)]
    author: Author,
    body: String,
    path: String,
    /// None, once that line has changed.
    line: Option<u64>,
    original_line: Option<u64>,
}

impl GitHub<'_> {
    /// GitHub has two kinds: statuses, and the runs of Actions and other apps.
    pub(super) fn checks(&self, pull: &PullRequest) -> Result<Vec<Check>> {
        let commit = self.path(&format!("commits/{}", pull.head));
        // First, so that a workflow which ends in between is not taken for passed on its first jobs.
        let (workflows, superseded) = self.workflows(pull)?;
        let runs = self.api.list_in(&format!("{commit}/check-runs"), |it: CheckRuns| it.check_runs);
        let mut runs = match runs {
            Err(error) if has_status(&error, 403) => Err(error.context(
                refusal!("this login may not read checks, as no fine-grained token may")
                    .hint("use `gh auth login` in a browser, or a classic token"),
            )),
            runs => runs,
        }?;
        runs.retain(|run| {
            run.check_suite["id"].as_u64().is_none_or(|suite| !superseded.contains(&suite))
        });
        let convert = |run: CheckRun| {
            let said = ["title", "summary", "text"].map(|part| run.output[part].as_str());
            Check {
                state: match run.conclusion.as_deref() {
                    None => Ci::Pending,
                    Some("success" | "neutral" | "skipped") => Ci::Passed,
                    Some(_) => Ci::Failed,
                },
                summary: said.into_iter().flatten().collect::<Vec<_>>().join("\n"),
                // A job of Actions has the id of its run.
                log_path: (run.app["slug"] == "github-actions")
                    .then(|| self.path(&format!("actions/jobs/{}/logs", run.id))),
                name: run.name,
                url: run.html_url,
            }
        };
        let checks =
            runs.into_iter().map(convert).chain(workflows.iter().filter_map(WorkflowRun::check));
        Ok(checks.chain(replies::statuses(&self.api, &commit)?).collect())
    }

    /// The newest run of each workflow for each event, and the suites of the others. A run that the next
    /// has cancelled keeps its failed checks.
    fn workflows(&self, pull: &PullRequest) -> Result<(Vec<WorkflowRun>, Vec<u64>)> {
        let path = self.path(&format!("actions/runs?head_sha={}", pull.head));
        let runs = optional(self.api.list_in(&path, |it: WorkflowRuns| it.workflow_runs))?;
        let (mut runs, mut seen) = (runs.unwrap_or_default(), HashSet::new());
        runs.sort_by_key(|run| Reverse(run.id));
        let (newest, older): (_, Vec<_>) =
            runs.into_iter().partition(|run| seen.insert((run.workflow_id, run.event.clone())));
        Ok((newest, older.iter().filter_map(|run| run.check_suite_id).collect()))
    }

    pub(super) fn feedback(&self, pull: &PullRequest) -> Result<Feedback> {
        let path = self.path(&format!("pulls/{}", pull.number));
        let submissions: Vec<Submission> = self.api.list(&format!("{path}/reviews"))?;
        let verdict = |it: &Submission| match it.state.as_str() {
            "APPROVED" => Some(Review::Approved),
            "CHANGES_REQUESTED" => Some(Review::ChangesRequested),
            "DISMISSED" => Some(Review::None),
            _ => None,
        };
        let reviews =
            last_of_each(submissions.iter().filter_map(|it| it.author.user().zip(verdict(it))));
        // Whether what it asked for still stands.
        let stands = |it: &Submission| {
            let user = it.author.user();
            let withdraws = |later: &Submission| {
                later.id >= it.id && later.state == "APPROVED" && later.author.user() == user
            };
            it.state != "DISMISSED" && !submissions.iter().any(withdraws)
        };

        let of_review = |it: &Submission| {
            Some(Comment {
                id: format!("review-{}", it.id),
                author: it.author.user().filter(|_| it.state != "PENDING")?,
                body: it.body.clone(),
                file: None,
                line: None,
                asks: it.state == "CHANGES_REQUESTED" && stands(it),
            })
        };
        let of_line = |it: LineComment| {
            let review = submissions.iter().find(|its| Some(its.id) == it.pull_request_review_id);
            // Its author has yet to submit it, or has done so since the reviews were read.
            let review = review.filter(|review| review.state != "PENDING")?;
            Some(Comment {
                id: format!("line-{}", it.id),
                author: it.author.user()?,
                body: it.body,
                file: Some(it.path),
                line: it.line.or(it.original_line),
                asks: it.in_reply_to_id.is_none() && stands(review),
            })
        };
        let mut comments: Vec<_> = submissions.iter().filter_map(of_review).collect();
        if !submissions.is_empty() {
            let on_lines = self.api.list(&format!("{path}/comments"))?;
            comments.extend(on_lines.into_iter().filter_map(of_line));
        }
        if pull.may_have_comments {
            let issue = self.path(&format!("issues/{}", pull.number));
            comments.extend(replies::conversation(&self.api, &issue)?);
        }
        Ok((reviews, comments))
    }
}
