//! A pull request's checks and reviews on Gitea, and the rules of its base, which Gitea's own
//! `mergeable` leaves out.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::Gitea;
use crate::forge::api::{encoded, optional};
use crate::forge::model::{
    Check, Ci, Comment, Inspection, Mergeability, PullRequest, Review, User, last_of_each,
};
use crate::forge::replies::{self, Author};

#[derive(Deserialize)]
struct Submission {
    id: u64,
    #[serde(flatten)]
    author: Author,
    state: String,
    body: String,
    dismissed: bool,
    comments_count: u64,
}

#[derive(Deserialize)]
struct LineComment {
    id: u64,
    #[serde(flatten)]
    author: Author,
    body: String,
    path: String,
    /// A line of the new file, or else 0, with one of the old.
    position: u64,
    original_position: u64,
    resolver: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Protection {
    required_approvals: usize,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
}

impl Submission {
    fn verdict(&self) -> Option<Review> {
        match self.state.as_str() {
            "APPROVED" | "REQUEST_CHANGES" if self.dismissed => Some(Review::None),
            "APPROVED" => Some(Review::Approved),
            "REQUEST_CHANGES" => Some(Review::ChangesRequested),
            _ => None,
        }
    }
}

impl Protection {
    fn is_met(&self, checks: &[Check], approvals: usize) -> bool {
        let has_passed = |pattern: &String| {
            let glob = glob::Pattern::new(pattern);
            let is_meant = |check: &&Check| {
                check.name == *pattern || glob.as_ref().is_ok_and(|it| it.matches(&check.name))
            };
            checks.iter().filter(is_meant).map(|check| check.state).max() == Some(Ci::Passed)
        };
        let patterns = self.status_check_contexts.as_deref().unwrap_or_default();
        approvals >= self.required_approvals
            && (!self.enable_status_check
                || (!checks.is_empty() && patterns.iter().all(has_passed)))
    }
}

impl Gitea<'_> {
    pub(super) fn inspect_by_rules(&self, pull: &PullRequest) -> Result<Inspection> {
        let mut checks =
            replies::statuses(&self.api, &self.path(&format!("commits/{}", pull.head)))?;
        let origin = self.address.site.address()?.origin();
        for url in
            checks.iter_mut().filter_map(|it| it.url.as_mut()).filter(|it| it.starts_with('/'))
        {
            url.insert_str(0, &origin);
        }
        let mut submissions: Vec<Submission> =
            self.api.list(&self.path(&format!("pulls/{}/reviews", pull.number)))?;
        submissions.retain(|it| it.state != "PENDING");
        // Only a reviewer's last verdict is marked as official.
        let mark_writer = |user: User| {
            let is_theirs =
                |it: &Submission| it.author.official && it.author.user().as_ref() == Some(&user);
            let is_known_writer =
                submissions.iter().any(|it| it.verdict().is_some() && is_theirs(it));
            User { is_known_writer, ..user }
        };
        let verdicts =
            submissions.iter().filter_map(|it| it.author.user().map(mark_writer).zip(it.verdict()));
        let reviews = last_of_each(verdicts);
        let mut comments = self.comments(pull, &submissions)?;
        for comment in &mut comments {
            comment.author = mark_writer(comment.author.clone());
        }

        let counts =
            |(user, review): &&(User, Review)| user.is_known_writer && *review == Review::Approved;
        let approvals = reviews.iter().filter(counts).count();
        let protection = || {
            self.api.try_get::<Protection>(&self.path(&format!("branches/{}", encoded(&pull.base))))
        };
        let is_blocked = pull.mergeability == Mergeability::Ready
            && !protection()?.unwrap_or_default().is_met(&checks, approvals);
        let mergeability = if is_blocked { Mergeability::Blocked } else { pull.mergeability };
        Ok(Inspection { checks, reviews, comments, mergeability })
    }

    fn comments(&self, pull: &PullRequest, submissions: &[Submission]) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        for (at, review) in submissions.iter().enumerate() {
            let Some(author) = review.author.user() else { continue };
            let withdraws = |later: &Submission| {
                later.state == "APPROVED" && later.author.user().as_ref() == Some(&author)
            };
            // Gitea dismisses a review when its author makes another, which may only add to it.
            let is_followed = |later: &Submission| {
                later.verdict().is_some() && later.author.user().as_ref() == Some(&author)
            };
            let stands = !submissions[at..].iter().any(withdraws)
                && (!review.dismissed || submissions[at + 1..].iter().any(is_followed));
            comments.push(Comment {
                id: format!("review-{}", review.id),
                author,
                body: review.body.clone(),
                file: None,
                line: None,
                asks: stands && review.state == "REQUEST_CHANGES",
            });
            if review.comments_count == 0 {
                continue;
            }
            let path = self.path(&format!("pulls/{}/reviews/{}/comments", pull.number, review.id));
            let of_line = |it: LineComment| {
                Some(Comment {
                    id: format!("line-{}", it.id),
                    author: it.author.user()?,
                    body: it.body,
                    file: Some(it.path),
                    line: [it.position, it.original_position].into_iter().find(|&line| line > 0),
                    asks: stands && it.resolver.is_none(),
                })
            };
            comments.extend(self.api.get::<Vec<_>>(&path)?.into_iter().filter_map(of_line));
        }
        if pull.may_have_comments {
            let issue = self.path(&format!("issues/{}", pull.number));
            comments.extend(replies::conversation(&self.api, &issue)?);
        }
        Ok(comments)
    }

    /// Gitea Actions names a job's status "workflow / job (event)". Other CI keeps its logs itself,
    /// and only the repository's owner may list the runs.
    pub(super) fn log_of_actions(
        &self,
        pull: &PullRequest,
        check: &Check,
    ) -> Result<Option<String>> {
        if !check.url.as_ref().is_some_and(|url| url.contains("/actions/runs/")) {
            return Ok(None);
        }
        let list = |path: String, key: &str| {
            // Forgejo gives a bare list.
            let items = |page: Value| {
                page.get(key).unwrap_or(&page).as_array().cloned().unwrap_or_default()
            };
            optional(self.api.list_in(&self.path(&path), items)).map(Option::unwrap_or_default)
        };
        for run in list(format!("actions/runs?head_sha={}", pull.head), "workflow_runs")? {
            let jobs = list(format!("actions/runs/{}/jobs", run["id"]), "jobs")?;
            let is_it = |job: &&Value| {
                let name = job["name"].as_str().unwrap_or_default();
                *job.get("conclusion").unwrap_or(&job["status"]) == "failure"
                    && check.name.contains(&format!(" / {name} ("))
            };
            if let Some(job) = jobs.iter().find(is_it) {
                return self.api.text(&self.path(&format!("actions/jobs/{}/logs", job["id"])));
            }
        }
        Ok(None)
    }
}
