//! Merging by the base's rules.
//!
//! The asynchronous route keeps to them for an administrator too, and enters a merge queue. An older
//! Enterprise Server has only the plain one, which does neither.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::GitHub;
use crate::forge::api::{encoded, has_status, optional};
use crate::forge::model::{Merge, PullRequest};
use crate::git::CommitId;
use crate::progress::refuse_cancelled;
use crate::refusal::refusal;

const LONGEST_MERGE: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    Merge,
    Squash,
    Rebase,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Rule {
    MergeQueue,
    RequiredLinearHistory,
    PullRequest {
        #[serde(default)]
        parameters: PullRequestRule,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
struct PullRequestRule {
    allowed_merge_methods: Option<Vec<Method>>,
}

#[derive(Deserialize)]
#[serde(tag = "status", content = "details", rename_all = "lowercase")]
enum Outcome {
    Pending { uuid: String },
    Merged { sha: CommitId },
    Enqueued {},
    Failed { message: String },
}

#[derive(Deserialize)]
struct Merged {
    sha: CommitId,
}

impl Rule {
    fn allows(&self, method: Method) -> bool {
        match self {
            Self::RequiredLinearHistory => method != Method::Merge,
            Self::PullRequest { parameters } => {
                parameters.allowed_merge_methods.as_ref().is_none_or(|all| all.contains(&method))
            }
            Self::MergeQueue | Self::Other => true,
        }
    }
}

impl GitHub<'_> {
    pub(super) fn merge_by_rules(&self, pull: &PullRequest, squash: bool) -> Result<Merge> {
        let (base, rules) = (&pull.base, self.rules(pull)?);
        let raw: Value = self.api.get(&self.path(&format!("pulls/{}", pull.number)))?;
        ensure!(
            raw["stack"]["position"].as_u64().is_none_or(|position| position <= 1),
            refusal!("it is in a stack, and GitHub would merge those below it too")
                .hint("merge those first")
        );
        if rules.iter().any(|rule| matches!(rule, Rule::MergeQueue)) || self.has_queue(pull) {
            let queued = self.merge_in_background(pull, &json!({ "sha": pull.head }))?;
            return queued.with_context(|| {
                refusal!("{base} has a merge queue, which this GitHub has no route to enter")
                    .hint(format!("`gh pr merge {}` enters it", pull.url))
            });
        }
        let mut methods = self.allowed_methods(&rules)?;
        methods.retain(|&method| !squash || method == Method::Squash);
        let mut first_error = None;
        for method in methods {
            match self.merge_with(pull, method) {
                // Only an administrator can read a branch's protection, so the others have to try.
                Err(error) if error.to_string().contains("not allowed") => {
                    first_error = first_error.or(Some(error))
                }
                merged => return merged,
            }
        }
        let way = if squash { "squash" } else { "way of merging" };
        bail!(first_error.unwrap_or_else(|| refusal!("{base} allows no {way}").into()))
    }

    fn merge_with(&self, pull: &PullRequest, method: Method) -> Result<Merge> {
        let fields = json!({ "sha": pull.head, "merge_method": method });
        if let Some(merge) = self.merge_in_background(pull, &fields)? {
            return Ok(merge);
        }
        let path = format!("pulls/{}/merge", pull.number);
        self.change(pull, http::Method::PUT, &path, &fields).map(|Merged { sha }| Merge::Done(sha))
    }

    /// None, if this GitHub has no such route.
    fn merge_in_background(&self, pull: &PullRequest, fields: &Value) -> Result<Option<Merge>> {
        let (path, start) = (format!("pulls/{}/merge-async", pull.number), Instant::now());
        let mut outcome = match self.change(pull, http::Method::PUT, &path, fields) {
            Err(error) if has_status(&error, 404) => return Ok(None),
            outcome => outcome?,
        };
        loop {
            let uuid = match outcome {
                Outcome::Pending { uuid } => uuid,
                Outcome::Merged { sha } => return Ok(Some(Merge::Done(sha))),
                Outcome::Enqueued {} => return Ok(Some(Merge::Queued)),
                Outcome::Failed { message } => bail!(message),
            };
            ensure!(start.elapsed() < LONGEST_MERGE, "it is still merging after two minutes");
            thread::sleep(Duration::from_millis(250) + start.elapsed() / 4);
            refuse_cancelled(self.progress)?;
            outcome = self.api.get(&self.path(&format!("{path}/{}", encoded(uuid))))?;
        }
    }

    /// Only GraphQL shows the queue of a classic protection. An older server does not know the field.
    fn has_queue(&self, pull: &PullRequest) -> bool {
        let query = "query($owner: String!, $name: String!, $number: Int!) { \
            repository(owner: $owner, name: $name) { pullRequest(number: $number) { isMergeQueueEnabled } } }";
        let (owner, name) = pull.repository.split_once('/').unwrap_or_default();
        let body = json!({ "query": query, "variables": { "owner": owner, "name": name, "number": pull.number } });
        let reply = self.api.send::<Value>(http::Method::POST, "graphql", &body);
        reply.is_ok_and(|it| it["data"]["repository"]["pullRequest"]["isMergeQueueEnabled"] == true)
    }

    fn rules(&self, pull: &PullRequest) -> Result<Vec<Rule>> {
        let branch = encoded(&pull.base);
        let rules = optional(self.api.list(&self.path(&format!("rules/branches/{branch}"))))?;
        let mut rules = rules.unwrap_or_default();
        let protection: Option<Value> =
            self.api.try_get(&self.path(&format!("branches/{branch}/protection")))?;
        if protection.is_some_and(|it| it["required_linear_history"]["enabled"] == true) {
            rules.push(Rule::RequiredLinearHistory);
        }
        Ok(rules)
    }

    fn allowed_methods(&self, rules: &[Rule]) -> Result<Vec<Method>> {
        let settings: Value = self.api.get(&format!("repos/{}", self.address.slug))?;
        let methods = [
            (Method::Merge, "allow_merge_commit"),
            (Method::Squash, "allow_squash_merge"),
            (Method::Rebase, "allow_rebase_merge"),
        ];
        let is_allowed = |&(method, key): &(Method, &str)| {
            settings[key] != false && rules.iter().all(|rule| rule.allows(method))
        };
        Ok(methods.into_iter().filter(is_allowed).map(|(method, _)| method).collect())
    }
}
