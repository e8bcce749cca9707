//! The three forges: a real Gitea, and stand-ins for GitHub and GitLab behind the real `gh` and `glab`.
//!
//! Each has the user `me`, who administers the repository, `writer`, who may push, and `stranger`.

mod gitea;
mod gitea_server;
mod github;
mod github_schema;
mod gitlab;
mod stand_in;
mod state;

#[allow(unused_imports)]
pub use {gitea::Gitea, stand_in::StandIn};

use super::{Sandbox, commit};

/// What people and CI do on a forge.
pub trait Forge {
    /// As in a task's JSON.
    fn name(&self) -> &'static str;

    /// The address of the repository for git, or that of a fork of it.
    fn url(&self) -> String;
    fn fork_as_stranger(&self) -> String;

    /// Has `main` require the check `ci` and one approval.
    fn protect(&self);

    fn report_ci(&self, commit: &str, has_passed: bool, output: &str);

    /// With a comment on the first line of a file, if one is given.
    fn review(&self, number: u64, by: &str, verdict: Verdict, comment: Option<(&str, &str)>);

    fn open_issue(&self, title: &str, body: &str) -> (u64, String);
    fn comment_on_issue(&self, number: u64, by: &str, body: &str);

    /// The stranger's is from their fork.
    fn open_pull(&self, by: &str, branch: &str) -> u64;
    fn pull(&self, number: u64) -> Pull;
    fn close(&self, number: u64);
    fn squash(&self, number: u64);

    fn set_down(&self, is_down: bool);
    fn token(&self) -> String;
    fn expire_token(&self);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Approve,
    RequestChanges,
    Comment,
}

#[derive(Debug)]
pub struct Pull {
    /// `open`, `closed` or `merged`.
    pub state: String,
    pub base: String,
    pub is_draft: bool,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
}

impl Sandbox {
    /// Somebody else commits in a clone of their own, and pushes that to `branch` at `url`.
    pub fn push_as_another(&self, url: &str, branch: &str, script: &str) -> String {
        let clone = format!(
            "cd $(mktemp -d); git clone -q {url} .; git switch -q {branch} || git switch -qc {branch}"
        );
        self.sh(&format!("{clone}; {script}; git push -q origin HEAD; git rev-parse HEAD")).ok()
    }

    pub fn add_as_another(&self, url: &str, branch: &str, file: &str) -> String {
        self.push_as_another(url, branch, &commit(file))
    }

    /// Where `branch` is at `url`, or nothing.
    pub fn tip_at(&self, url: &str, branch: &str) -> String {
        self.git(["ls-remote", "--heads", url, branch]).ok().chars().take(40).collect()
    }
}
