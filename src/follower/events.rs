//! What a look at an open pull request calls for.

use std::time::Duration;

use anyhow::Result;

use super::look::Look;
use crate::excerpt;
use crate::forge::{Check, Ci, Comment, Mergeability, Review, Trouble};
use crate::git::CommitId;
use crate::landing::{FailedJob, FixableFailure, Remark};
use crate::task::{Following, NewsKind, PullRequestNews, PullRequestNotes};

/// Of what a soldier is given in one round. What does not fit of the comments comes in the next.
const MOST_JOBS: usize = 5;
const LONGEST_LOG: usize = 8 << 10;
const MOST_COMMENTS: usize = 50;
const LONGEST_COMMENT: usize = 4 << 10;

const LONG_WAIT_FOR_START: Duration = Duration::from_mins(15);
const LONG_RUN: Duration = Duration::from_hours(3);

/// Of one job or comment in a wake.
const LONGEST_DETAIL: usize = 300;

pub struct Events<'a> {
    look: &'a Look<'a>,
    notes: &'a PullRequestNotes,
}

impl<'a> Events<'a> {
    pub fn new(look: &'a Look<'a>, notes: &'a PullRequestNotes) -> Self {
        Self { look, notes }
    }

    pub fn head(&self) -> CommitId {
        self.look.pull.head
    }

    pub fn conflict_key(head: CommitId) -> String {
        format!("conflict:{head}")
    }

    pub fn ready_key(head: CommitId) -> String {
        format!("ready:{head}")
    }

    /// All that holds and that no push has answered, the most pressing first.
    pub fn news(&self, following: &Following) -> Vec<PullRequestNews> {
        let (head, mergeability) = (self.look.pull.head, self.look.inspection.mergeability);
        let of_head = |kind, key, holds: bool| holds.then(|| PullRequestNews::new(kind, key));
        let is_green = self.is_green(following);
        let news = [
            of_head(
                NewsKind::Conflict,
                Self::conflict_key(head),
                mergeability == Mergeability::Conflict,
            ),
            self.changes_asked(),
            self.ci_failed(),
            // Any sooner, a busy base would have it pushed again and again.
            of_head(
                NewsKind::Behind,
                format!("behind:{head}"),
                is_green && mergeability == Mergeability::Behind,
            ),
            of_head(
                NewsKind::Ready,
                Self::ready_key(head),
                is_green && mergeability.allows_merge(),
            ),
            of_head(NewsKind::CiStalled, format!("stalled:{head}"), self.is_stalled(following)),
            of_head(
                NewsKind::Blocked,
                format!("blocked:{head}"),
                is_green
                    && mergeability == Mergeability::Blocked
                    && self.look.age_of_head() > LONG_RUN,
            ),
            self.strangers_asked(),
        ];
        news.into_iter().flatten().collect()
    }

    /// Whether CI has passed, or there is none, and nobody who counts asks for changes.
    pub fn is_green(&self, following: &Following) -> bool {
        let has_passed = match self.look.inspection.ci() {
            Ci::None => !following.has_had_ci && !self.look.may_yet_get_ci(),
            ci => ci == Ci::Passed,
        };
        has_passed
            && self.look.seen().review != Some(Review::ChangesRequested)
            && self.new_comments().is_empty()
    }

    /// As after `[skip ci]`, or where a run awaits somebody's approval.
    fn is_stalled(&self, following: &Following) -> bool {
        match self.look.inspection.ci() {
            Ci::None => following.has_had_ci && self.look.age_of_head() > LONG_WAIT_FOR_START,
            Ci::Pending => self.look.age_of_head() > LONG_RUN,
            Ci::Passed | Ci::Failed => false,
        }
    }

    fn failed_checks(&self) -> Vec<(String, &'a Check)> {
        let failed = self.look.inspection.checks.iter().filter(|check| check.state == Ci::Failed);
        failed.map(|check| (format!("ci:{}:{}", self.look.pull.head, check.name), check)).collect()
    }

    fn ci_failed(&self) -> Option<PullRequestNews> {
        let detail = |check: &Check| excerpt::start(&job(check, None).to_string(), LONGEST_DETAIL);
        let failed = self.failed_checks().into_iter().map(|(key, check)| (key, detail(check)));
        news_of(NewsKind::CiFailed, failed)
    }

    /// The checks that have failed, with the ends of their logs.
    pub fn ci_failure(&self) -> Result<FixableFailure> {
        let Look { forge, pull, .. } = self.look;
        let with_log = |(_, check): (String, &Check)| match forge.log(pull, check) {
            Err(error) if matches!(error.downcast_ref(), Some(Trouble::RateLimit { .. })) => {
                Err(error)
            }
            // A log may be too long, or kept on a host that cannot be reached from here.
            log => Ok(job(check, log.ok().flatten().as_deref())),
        };
        let jobs = self.failed_checks().into_iter().take(MOST_JOBS).map(with_log);
        Ok(FixableFailure::Ci { jobs: jobs.collect::<Result<_>>()? })
    }

    /// What writers have said that no push has answered, if any of that asks for a change.
    fn new_comments(&self) -> Vec<(String, &'a Comment)> {
        let (by_writers, _) = self.look.comments();
        let keyed =
            by_writers.into_iter().map(|it| (format!("{}{}", PullRequestNotes::SAID, it.id), it));
        let mut new: Vec<_> = keyed.filter(|(key, _)| !self.notes.answered.contains(key)).collect();
        new.retain(|(_, comment)| comment.asks || !comment.body.trim().is_empty());
        if new.len() > MOST_COMMENTS {
            new.sort_by_key(|(_, comment)| !comment.asks);
            new.truncate(MOST_COMMENTS);
        }
        if new.iter().any(|(_, comment)| comment.asks) { new } else { Vec::new() }
    }

    fn changes_asked(&self) -> Option<PullRequestNews> {
        let asking = self.new_comments().into_iter().filter(|(_, comment)| comment.asks);
        let detail = |comment| excerpt::start(&remark(comment).to_string(), LONGEST_DETAIL);
        news_of(NewsKind::ChangesAsked, asking.map(|(key, comment)| (key, detail(comment))))
    }

    /// The comments with the talk around them, and the keys of all.
    pub fn comments_failure(&self) -> (FixableFailure, Vec<String>) {
        let (keys, comments) =
            self.new_comments().into_iter().map(|(key, it)| (key, remark(it))).unzip();
        (FixableFailure::Comments { comments }, keys)
    }

    /// Each stranger wakes the commander once. What they wrote is kept nowhere.
    fn strangers_asked(&self) -> Option<PullRequestNews> {
        let (_, by_strangers) = self.look.comments();
        let asking = by_strangers.into_iter().filter(|comment| comment.asks);
        let mut keys: Vec<_> = asking.map(|it| format!("stranger:{}", it.author.login)).collect();
        keys.sort();
        keys.dedup();
        let kind = NewsKind::StrangersAsked;
        (!keys.is_empty()).then(|| PullRequestNews { kind, keys, details: Vec::new(), hint: None })
    }
}

fn news_of(
    kind: NewsKind,
    events: impl Iterator<Item = (String, String)>,
) -> Option<PullRequestNews> {
    let (keys, details): (Vec<_>, _) = events.unzip();
    (!keys.is_empty()).then_some(PullRequestNews { kind, keys, details, hint: None })
}

fn job(check: &Check, log: Option<&str>) -> FailedJob {
    let summary = excerpt::start(&check.summary, LONGEST_LOG / 2);
    let output = log.iter().fold(summary, |summary, log| format!("{summary}\n{}", end_of_log(log)));
    FailedJob { name: check.name.clone(), url: check.url.clone(), output: output.trim().to_owned() }
}

/// GitHub's runner goes on to clean up after its last error, at a length that would push that out.
fn end_of_log(log: &str) -> String {
    let last_error =
        log.rfind("##[error]").map(|at| at + log[at..].find('\n').unwrap_or(log.len() - at));
    excerpt::end(&console::strip_ansi_codes(&log[..last_error.unwrap_or(log.len())]), LONGEST_LOG)
}

fn remark(comment: &Comment) -> Remark {
    let (author, body) =
        (comment.author.login.clone(), excerpt::start(&comment.body, LONGEST_COMMENT));
    Remark { author, file: comment.file.clone(), line: comment.line, body }
}
