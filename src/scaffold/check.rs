//! The pre-commit check: the forum's throw-away pages stay out of the history.

use std::thread;

use anyhow::{Context, Result};

use super::tree::{follow_links, within_working_tree};
use crate::git::{Git, NextCommit};
use crate::refusal::refusal;
use crate::store::Checkout;
use crate::words::names;

pub struct CommitCheck {
    /// Whether git ignores the forum's folder. In a checkout that is not set up it does not matter.
    pub forum_ignored: Option<bool>,
    /// The pages that the commit would add or change, from the top of the working tree.
    pub staged: Vec<String>,
}

impl CommitCheck {
    /// Judges the commit that is being made in the current folder.
    pub fn on_next_commit() -> Result<Self> {
        // Reading the index is nearly all of the time, so the rest happens meanwhile.
        let staged = thread::spawn(|| NextCommit::writes_in(&Checkout::at("").forum_pages()));
        let checkout = Checkout::at(NextCommit::working_tree()?.with_context(|| {
            refusal!("this folder is not in a git working tree").hint("run vx in your project")
        })?);
        let forum_ignored = checkout.config().exists().then(|| is_forum_ignored(&checkout));
        let staged = staged.join().expect("running git does not panic")?;
        Ok(Self { forum_ignored: forum_ignored.transpose()?, staged: names(&staged) })
    }

    pub fn passes(&self) -> bool {
        self.forum_ignored != Some(false) && self.staged.is_empty()
    }
}

/// Whether git would ignore a new file in the forum's folder, which need not exist.
pub fn is_forum_ignored(checkout: &Checkout) -> Result<bool> {
    let folder = follow_links(&checkout.forum_pages());
    let Some(folder) = within_working_tree(checkout.path(), &folder) else { return Ok(true) };
    let samples = ["page.html", "attachment"].map(|name| folder.join(name));
    Git::at(checkout.path()).ignores_all(&samples)
}
