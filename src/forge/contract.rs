//! What `vx` asks of a forge.

use anyhow::Result;

use super::model::{
    Check, Inspection, Issue, Merge, NewPullRequest, PullRequest, Repository, Texts, User,
};
use super::site::RepositoryAddress;
use crate::git::BranchName;

/// One repository on a forge.
pub trait Forge {
    fn address(&self) -> &RepositoryAddress;

    /// This repository, or another on the same site.
    fn repository(&self, slug: &str) -> Result<Repository>;

    /// None, if the forge does not tell this login.
    fn may_write(&self, user: &User) -> Result<Option<bool>>;

    fn issue(&self, number: u64) -> Result<Issue>;

    fn pull(&self, number: u64) -> Result<PullRequest>;

    /// The open pull request from `branch` of the repository `source`.
    fn open_pull(&self, source: &str, branch: &BranchName) -> Result<Option<PullRequest>>;

    /// The ref that keeps a pull request's head.
    fn head_ref(&self, number: u64) -> String {
        format!("refs/pull/{number}/head")
    }

    fn create(&self, new: &NewPullRequest) -> Result<PullRequest>;

    /// A draft stays one.
    fn edit(&self, pull: &PullRequest, texts: &Texts) -> Result<PullRequest>;

    /// Has it go into another branch.
    fn retarget(&self, pull: &PullRequest, base: &BranchName) -> Result<PullRequest>;

    fn add_labels(&self, pull: &PullRequest, labels: &[String]) -> Result<()>;

    fn add_reviewers(&self, pull: &PullRequest, reviewers: &[String]) -> Result<()>;

    /// What CI and the reviewers say of it.
    fn inspect(&self, pull: &PullRequest) -> Result<Inspection>;

    /// The output of a check that has failed, if the forge has that.
    fn log(&self, pull: &PullRequest, check: &Check) -> Result<Option<String>>;

    /// Merges it by the rules of its base, unless its head has moved. It is squashed if asked, and
    /// else merged in a way that is allowed.
    fn merge(&self, pull: &PullRequest, squash: bool) -> Result<Merge>;

    /// Closes a pull request that was [left open](PullRequest::is_left_open).
    fn close_merged(&self, _pull: &PullRequest) -> Result<()> {
        Ok(())
    }

    /// Whether it is in a merge queue.
    fn is_queued(&self, _pull: &PullRequest) -> Result<bool> {
        Ok(false)
    }
}
