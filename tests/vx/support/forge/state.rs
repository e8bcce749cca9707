//! What a stand-in knows, over real bare repositories. A pull request is kept in GitHub's shape.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

use super::Verdict;
use crate::support::{output_of, tools};

pub const USERS: [&str; 3] = ["me", "writer", "stranger"];

pub struct State {
    /// The folder that holds each `owner/repository.git`.
    pub(super) root: PathBuf,
    pub(super) slug: &'static str,
    pub(super) token: &'static str,
    pub pulls: Vec<Value>,
    /// Their numbers begin at 101.
    pub(super) issues: Vec<(String, String)>,
    /// Each head that each pull request has had.
    pub(super) heads: Vec<(usize, String)>,
    pub(super) runs: Vec<Run>,
    /// As GitHub has them, beside `runs` and for any commit.
    pub workflow_runs: Vec<Value>,
    pub check_runs: Vec<Value>,
    pub(super) reviews: Vec<Review>,
    /// The issue, the author and the text of each.
    pub(super) comments: Vec<(u64, String, String)>,
    pub settings: Value,
    /// Slugs that lead to the repository, as after a transfer.
    pub old_slugs: Vec<&'static str>,
    /// Whether the user may push to it. They may always push to its fork `me/app`.
    pub may_push: bool,
    /// Only an administrator can read `protection`, and on the plain route it does not bind them.
    pub is_admin: bool,
    pub protection: Option<Value>,
    pub rules: Value,
    pub(super) needs_ci_and_approval: bool,
    /// The `mergeable_state` of a pull request that nothing else holds back, once that is known.
    pub verdict: &'static str,
    /// For how many more requests a pull request shows its old head.
    pub lag: u32,
    pub has_base_just_moved: bool,
    /// False for an older Enterprise Server.
    pub has_async_merge: bool,
    pub has_queue: bool,
    /// Each pull request that has entered the queue, and whether it is still in that.
    pub queue: Vec<(usize, bool)>,
    /// Runs once, while a merge is answered.
    pub during_merge: Option<Box<dyn FnOnce() + Send>>,
    /// Why it refuses all changes, if it does.
    pub objection: Option<&'static str>,
    pub(super) is_down: bool,
    /// The second until which it answers that the rate limit is used up.
    pub limited_until: i64,
    pub(super) page_size: usize,
    /// The requests that count against the rate limit, and those that came while that was used up.
    pub counted: usize,
    pub refused_for_rate: usize,
    /// Those that were answered with "not modified".
    pub unchanged: usize,
    /// What `vx` or the stand-in did that the forge's published schema does not allow.
    pub(super) violations: Vec<String>,
}

pub struct Run {
    pub commit: String,
    pub has_passed: bool,
    pub log: String,
}

pub struct Review {
    pub pull: usize,
    pub by: String,
    pub verdict: Verdict,
    pub comment: Option<(String, String)>,
}

impl State {
    pub(super) fn new(root: PathBuf, slug: &'static str) -> Self {
        Self {
            root,
            slug,
            token: "stand-in-token",
            pulls: Vec::new(),
            issues: Vec::new(),
            heads: Vec::new(),
            runs: Vec::new(),
            workflow_runs: Vec::new(),
            check_runs: Vec::new(),
            reviews: Vec::new(),
            comments: Vec::new(),
            settings: json!({}),
            old_slugs: Vec::new(),
            may_push: true,
            is_admin: true,
            protection: None,
            rules: json!([]),
            needs_ci_and_approval: false,
            verdict: "clean",
            lag: 0,
            has_base_just_moved: false,
            has_async_merge: true,
            has_queue: false,
            queue: Vec::new(),
            during_merge: None,
            objection: None,
            is_down: false,
            limited_until: 0,
            // Small, so that all that is listed comes in pages.
            page_size: 2,
            counted: 0,
            refused_for_rate: 0,
            unchanged: 0,
            violations: Vec::new(),
        }
    }

    pub(super) fn bare(&self) -> PathBuf {
        self.root.join(format!("{}.git", self.slug))
    }

    pub(super) fn renamed(&self, path: &str) -> String {
        self.old_slugs.iter().fold(path.to_owned(), |path, old| path.replace(old, self.slug))
    }

    /// Gives its index.
    pub(super) fn open(
        &mut self,
        author: &str,
        source: &str,
        branch: &str,
        fields: &Value,
    ) -> usize {
        let label = format!("{}:{branch}", source.rsplit_once('/').unwrap().0);
        self.pulls.push(json!({
            "number": self.pulls.len() + 1, "state": "open", "merged_at": null,
            "title": fields["title"], "body": fields["body"], "draft": fields["draft"] == true,
            "user": { "login": author }, "labels": [], "requested_reviewers": [],
            "head": { "label": label, "ref": branch, "repo": { "full_name": source } },
            "base": { "ref": fields["base"], "repo": { "full_name": self.slug } },
        }));
        self.pulls.len() - 1
    }

    pub(super) fn last_run(&self, commit: &Value) -> Option<(usize, &Run)> {
        self.runs.iter().enumerate().rfind(|(_, run)| *commit == run.commit)
    }

    /// Each reviewer's last verdict.
    pub(super) fn verdicts(&self, at: usize) -> Vec<(&'static str, Verdict)> {
        let last = |user: &'static str| {
            let is_theirs =
                |it: &&Review| it.pull == at && it.by == user && it.verdict != Verdict::Comment;
            Some((user, self.reviews.iter().rfind(is_theirs)?.verdict))
        };
        USERS.into_iter().filter_map(last).collect()
    }

    /// A pull request, whose head follows its branch for as long as it is open. The first answer for a
    /// new head does not know yet whether that can be merged. With its branch gone, it has no `mergeable_state`.
    pub(super) fn current(&mut self, at: usize) -> Value {
        let reviews = self.reviews.iter().filter(|review| review.pull == at).count();
        self.pulls[at]["updated_at"] =
            jiff::Timestamp::from_second(reviews.try_into().unwrap()).unwrap().to_string().into();
        if self.lag > 0 {
            self.lag -= 1;
        } else if self.pulls[at]["state"] == "open" {
            self.follow_branch(at);
        }
        self.pulls[at].clone()
    }

    fn follow_branch(&mut self, at: usize) {
        let (pull, own) = (self.pulls[at].clone(), self.bare());
        let source =
            self.root.join(format!("{}.git", pull["head"]["repo"]["full_name"].as_str().unwrap()));
        let tip = |repository: &Path, end: &str| {
            let branch = format!("refs/heads/{}", pull[end]["ref"].as_str().unwrap());
            git(repository, &["for-each-ref", "--format=%(objectname)", &branch])
        };
        let (head, base) = (tip(&source, "head"), tip(&own, "base"));
        let state = if head.is_empty() {
            Value::Null
        } else if pull["head"]["sha"] != head {
            let refs = ["pull", "merge-requests"]
                .map(|kind| format!("+{head}:refs/{kind}/{}/head", at + 1));
            git(&own, &["fetch", "-q", source.to_str().unwrap(), &refs[0], &refs[1]]);
            self.heads.push((at, head.clone()));
            self.pulls[at]["head"]["sha"] = head.into();
            "unknown".into()
        } else {
            self.judge(at, &base, &head).into()
        };
        self.pulls[at]["mergeable_state"] = state;
        self.pulls[at]["merge_commit_sha"] = "7".repeat(40).into();
        self.pulls[at]["base"]["sha"] = base.into();
    }

    fn judge(&self, at: usize, base: &str, head: &str) -> &'static str {
        let has_passed = self.last_run(&head.into()).map(|(_, run)| run.has_passed);
        let is_approved = self.verdicts(at).contains(&("writer", Verdict::Approve));
        if !try_git(&self.bare(), &["merge-tree", base, head]).status.success() {
            "dirty"
        } else if self.needs_ci_and_approval && !(has_passed == Some(true) && is_approved) {
            "blocked"
        } else if self.verdict == "behind"
            && git(&self.bare(), &["merge-base", base, head]) == base
            && has_passed.is_some()
        {
            "clean"
        } else {
            self.verdict
        }
    }

    pub(super) fn merge(&mut self, at: usize, method: &str) {
        let (pull, bare) = (self.current(at), self.bare());
        let [head, onto] = ["head", "base"].map(|end| pull[end]["sha"].as_str().unwrap());
        let (tree, subject) = (git(&bare, &["merge-tree", onto, head]), format!("By {method}"));
        let mut commit = vec!["commit-tree", &tree, "-m", &subject, "-p", onto];
        commit.extend(["-p", head].into_iter().filter(|_| method == "merge"));
        let commit = git(&bare, &commit);
        git(&bare, &["branch", "-f", pull["base"]["ref"].as_str().unwrap(), &commit]);
        self.pulls[at]["merge_commit_sha"] = commit.into();
        self.pulls[at]["state"] = "closed".into();
        self.pulls[at]["merged_at"] = jiff::Timestamp::now().to_string().into();
    }
}

fn try_git(bare: &Path, args: &[&str]) -> Output {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", tools::system_programs()).current_dir(bare);
    command.args(["-c", "user.name=Forge", "-c", "user.email=forge@example.invalid"]);
    output_of(command.args(args))
}

pub fn git(bare: &Path, args: &[&str]) -> String {
    let output = try_git(bare, args);
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// One request, with its path below the root of the API.
pub struct Asked<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: Vec<(String, String)>,
    pub fields: Value,
}

/// A list is cut into pages, and text is sent as it is.
pub type Answer = (u16, Value);

impl Asked<'_> {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

pub fn refusal(status: u16, message: &str) -> Answer {
    (status, json!({ "message": message }))
}

/// The index of what has this number.
pub fn index(number: &str) -> usize {
    number.parse::<usize>().unwrap() - 1
}
