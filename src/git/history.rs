//! What one line of history has that others lack.

use anyhow::{Context, Result};
use git2::Sort;

use super::{BranchName, CommitId, Repo};

/// A run of commits, in brief.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    /// The first line of each commit's message, oldest first.
    pub subjects: Vec<String>,
    /// How many files differ between its start and its end.
    pub files: usize,
}

impl Repo {
    /// The commits that `tip` reaches and none of `known` does, oldest first.
    pub fn commits_beyond(&self, tip: CommitId, known: &[CommitId]) -> Result<Vec<CommitId>> {
        let walk = || -> Result<Vec<CommitId>, git2::Error> {
            let mut walk = self.raw.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            walk.push(tip.0)?;
            known.iter().try_for_each(|commit| walk.hide(commit.0))?;
            walk.map(|id| id.map(CommitId)).collect()
        };
        walk().with_context(|| format!("cannot read the history of {}", tip.short()))
    }

    /// Whether the branch's reflog shows a commit that was made on it.
    pub fn was_committed_to(&self, branch: &BranchName) -> bool {
        let is_commit = |entry: git2::ReflogEntry| {
            entry.message_bytes().is_some_and(|said| said.starts_with(b"commit"))
        };
        self.raw.reflog(&branch.reference()).is_ok_and(|log| log.iter().any(is_commit))
    }

    /// Sums up [`commits_beyond`](Self::commits_beyond), if there are any.
    pub fn change_beyond(&self, tip: CommitId, known: &[CommitId]) -> Result<Option<Change>> {
        let commits = self.commits_beyond(tip, known)?;
        let commits = commits.iter().map(|id| self.raw.find_commit(id.0));
        let commits = commits.collect::<Result<Vec<_>, _>>()?;
        let (Some(first), Some(last)) = (commits.first(), commits.last()) else { return Ok(None) };
        let before = first.parents().next().map(|parent| parent.tree()).transpose()?;
        let diff = self.raw.diff_tree_to_tree(before.as_ref(), Some(&last.tree()?), None)?;
        let subject = |commit: &git2::Commit| {
            String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned()
        };
        let subjects = commits.iter().map(subject).collect();
        Ok(Some(Change { subjects, files: diff.deltas().len() }))
    }
}
