//! What one line of history has that others lack.

pub(super) mod changes;
pub(super) mod commits;
mod contained;
mod replay;
mod squash;
mod trees;
pub(super) mod trial_merge;

use std::collections::HashSet;

use anyhow::{Context, Result};
use git2::Sort;

use super::repo::found;
use super::{BranchName, CommitId, Repo};

/// A run of commits, in brief.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    /// The first line of each commit's message, oldest first.
    pub subjects: Vec<String>,
    /// How many files differ between its start and its end. A renamed one counts once.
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

    /// Whether `tip` is `commit`, or comes after it.
    pub fn reaches(&self, tip: CommitId, commit: CommitId) -> Result<bool> {
        Ok(self.fork_of(tip, commit)? == Some(commit))
    }

    /// The newest of `commits`, which are oldest first, that `branch` took from `base`, whether or
    /// not that still has it. That `base` once had a commit is not enough: it may be the branch's
    /// own, merged and then undone. So it must have been made there, or been rebased onto.
    pub fn newest_taken(
        &self,
        commits: &[CommitId],
        (branch, base): (&BranchName, &BranchName),
    ) -> Result<Option<CommitId>> {
        if commits.is_empty() || self.tip(branch)?.is_none() || self.tip(base)?.is_none() {
            return Ok(None);
        }
        let said = |entry: &git2::ReflogEntry| {
            String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into_owned()
        };
        let onto = |entry: git2::ReflogEntry| -> Option<git2::Oid> {
            let said = said(&entry);
            said.split_once("(finish): ")?.1.rsplit_once(" onto ")?.1.parse().ok()
        };
        let rebased_onto: HashSet<_> =
            self.raw.reflog(&branch.reference())?.iter().filter_map(onto).collect();
        let log = self.raw.reflog(&base.reference())?;
        let taken = log.iter().filter(|entry| {
            rebased_onto.contains(&entry.id_new()) || said(entry).starts_with("commit")
        });
        let taken: HashSet<_> = taken.map(|entry| entry.id_new()).collect();
        Ok(commits.iter().rev().find(|commit| taken.contains(&commit.0)).copied())
    }

    /// The newest commit that both reach.
    pub fn fork_of(&self, one: CommitId, other: CommitId) -> Result<Option<CommitId>> {
        Ok(found(self.raw.merge_base(one.0, other.0))?.map(CommitId))
    }

    /// Whether the branch's reflog shows a commit that was made on it.
    pub fn was_committed_to(&self, branch: &BranchName) -> bool {
        let is_commit = |entry: git2::ReflogEntry| {
            entry.message_bytes().is_some_and(|said| said.starts_with(b"commit"))
        };
        self.raw.reflog(&branch.reference()).is_ok_and(|log| log.iter().any(is_commit))
    }

    /// Sums up `commits`, which are oldest first and lead from `start` to `tip`.
    pub fn change(&self, commits: &[CommitId], start: CommitId, tip: CommitId) -> Result<Change> {
        let subjects = commits.iter().map(|&commit| Ok(self.describe(commit)?.subject));
        let (from, to) = (self.tree_of(start)?, self.tree_of(tip)?);
        let changed = self.changed_paths(from, to)?;
        // Only git can say what it takes for a rename.
        let files = if changed.added.is_empty() || changed.deleted.is_empty() {
            changed.all().count()
        } else {
            self.stat(from, to)?.len()
        };
        Ok(Change { subjects: subjects.collect::<Result<_>>()?, files })
    }
}
