//! A mission's change at one moment.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::excerpt;
use crate::git::{CommitId, Repo, Side, TreeId};
use crate::task::work::commit_range::CommitRange;
use crate::task::work::diff::{self, Diff};
use crate::task::work::proof;
use crate::task::{Kind, Target, Task};
use crate::words::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub start: CommitId,
    pub tip: CommitId,
    /// With what is not committed.
    pub files: TreeId,
}

impl Version {
    pub fn newest(Target { project, task }: &Target) -> Result<Self> {
        let diff = Diff::of(project, task)?;
        Ok(Self { start: diff.range.start, tip: diff.range.tip, files: diff.side().files })
    }

    /// How `newest` differs from this one, in words.
    pub fn news_in(self, newest: Self, repo: &Repo, task: &Task) -> Option<String> {
        let has_other_files = self.tip == newest.tip && self.files != newest.files;
        what_is_new(repo, task, [self.tip, newest.tip])
            .or_else(|| has_other_files.then(|| "its uncommitted files are different".into()))
    }

    pub fn diff(self, repo: &Repo) -> Result<Diff> {
        Diff::new(repo, CommitRange { start: self.start, tip: self.tip }, Some(self.files))
    }

    /// Its files as they would be on the start of `later`, so that a rebase is no change.
    pub fn files_beside(self, later: Self, repo: &Repo) -> Result<TreeId> {
        diff::files_on(repo, Side { start: self.start, files: self.files }, later.start)
    }
}

/// Refuses if the mission's work is no longer that of the commit which was `shown`.
pub fn refuse_unseen_commits(
    Target { project, task }: &Target,
    shown: Option<CommitId>,
) -> Result<()> {
    let tip = proof::tip(&project.repo, task)?.filter(|_| task.kind == Kind::Mission);
    let Some(tip) = tip else { return Ok(()) };
    let Some(shown) = shown else { bail!("{} has commits that were not shown", task.name) };
    match what_is_new(&project.repo, task, [shown, tip]) {
        Some(news) => bail!("{} has changed since {} was shown: {news}", task.name, shown.short()),
        None => Ok(()),
    }
}

/// None, if the two commits have the same work.
fn what_is_new(repo: &Repo, task: &Task, [shown, tip]: [CommitId; 2]) -> Option<String> {
    if task.internal.landing.same_work_as(tip).contains(&shown) {
        return None;
    }
    let added = || {
        let commits = repo
            .commits_beyond(tip, &[shown])
            .ok()
            .filter(|_| repo.reaches(tip, shown).unwrap_or(false))?;
        let last = excerpt::start(&repo.describe(tip).ok()?.subject, 80);
        Some(format!("{}, up to {} “{last}”", counted(commits.len(), "new commit"), tip.short()))
    };
    Some(
        added().unwrap_or_else(|| {
            format!("its commits were rewritten, and now end in {}", tip.short())
        }),
    )
}
