//! Merging by the base's rules. GitHub holds no administrator to them, so they are read here.

use anyhow::{Result, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{GitHub, PullRequest, gh};
use crate::git::CommitId;
use crate::refusal::refusal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mergeability {
    #[serde(alias = "has_hooks")]
    Clean,
    /// A check that is not required has not passed.
    Unstable,
    Blocked,
    Behind,
    Dirty,
    Draft,
    /// GitHub works it out once it has been asked.
    #[default]
    #[serde(other)]
    Unknown,
}

impl Mergeability {
    /// What keeps it from being merged.
    pub fn obstacle(self) -> Option<&'static str> {
        match self {
            Self::Clean | Self::Unstable => None,
            Self::Blocked => {
                Some("a rule of its base blocks it, such as a required check or review")
            }
            Self::Behind => {
                Some("its base has moved on, and takes only branches that are up to date")
            }
            Self::Dirty => Some("it conflicts with its base"),
            Self::Draft => Some("it is a draft"),
            Self::Unknown => Some("GitHub has not yet worked out whether it can be"),
        }
    }
}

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

#[derive(Deserialize)]
struct Merged {
    sha: CommitId,
}

impl GitHub {
    /// Merges `pull` unless its head has moved, and gives the base's new commit. It is squashed if
    /// asked, and else merged in the first way that is allowed.
    pub fn merge(&self, pull: &PullRequest, squash: bool) -> Result<CommitId> {
        let mut methods = self.allowed_methods(pull)?;
        methods.retain(|&method| !squash || method == Method::Squash);
        let mut first_error = None;
        for method in methods {
            let fields = json!({ "sha": pull.head.sha, "merge_method": method });
            match self.call("PUT", &format!("/pulls/{}/merge", pull.number), Some(&fields)) {
                // Only an administrator can read a branch's protection, and the others learn it so.
                Err(error)
                    if gh::has_status(&error, 405) && error.to_string().contains("not allowed") =>
                {
                    first_error = first_error.or(Some(error))
                }
                merged => return merged.map(|Merged { sha }| sha),
            }
        }
        let (base, way) = (&pull.base.branch, if squash { "squash" } else { "way of merging" });
        bail!(first_error.unwrap_or_else(|| refusal!("{base} allows no {way}").into()))
    }

    fn allowed_methods(&self, pull: &PullRequest) -> Result<Vec<Method>> {
        let base = &pull.base.branch;
        let branch = utf8_percent_encode(&base.to_string(), NON_ALPHANUMERIC).to_string();
        let mut rules: Vec<Rule> =
            self.try_get(&format!("/rules/branches/{branch}?per_page=100"))?.unwrap_or_default();
        ensure!(
            !rules.iter().any(|rule| matches!(rule, Rule::MergeQueue)),
            refusal!("{base} has a merge queue").hint(format!(
                "`gh pr merge {}` enters that; run this again once it is through",
                pull.url
            ))
        );
        let protection: Option<Value> = self.try_get(&format!("/branches/{branch}/protection"))?;
        if protection.is_some_and(|it| it["required_linear_history"]["enabled"] == true) {
            rules.push(Rule::RequiredLinearHistory);
        }
        let settings: Value = self.call("GET", "", None)?;
        let methods = [
            (Method::Merge, "allow_merge_commit"),
            (Method::Squash, "allow_squash_merge"),
            (Method::Rebase, "allow_rebase_merge"),
        ];
        let is_allowed =
            |method, key| settings[key] != false && rules.iter().all(|rule| rule.allows(method));
        Ok(methods
            .into_iter()
            .filter(|&(method, key)| is_allowed(method, key))
            .map(|(method, _)| method)
            .collect())
    }
}
