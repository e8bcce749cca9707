//! Rebasing commits with no worktree, where that needs no merge.
//!
//! `git rebase` looks at every file of a worktree several times. Where two sides have changed different
//! files, each new commit is just the one before it with the old commit's files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::FileMode;
use git2::build::TreeUpdateBuilder;

use super::changes::ChangedPaths;
use crate::git::{CommitId, Repo, TreeId};

/// `git rebase` would run these.
const HOOKS: [&str; 5] =
    ["pre-rebase", "post-checkout", "prepare-commit-msg", "post-commit", "post-rewrite"];

/// A change to one of these is one to other files too.
const RULES: [&str; 3] = [".gitattributes", ".gitignore", ".gitmodules"];

impl Repo {
    /// What `git rebase --onto onto start tip` would give. None, wherever it takes git to tell.
    pub fn replay(&self, [start, tip]: [CommitId; 2], onto: CommitId) -> Result<Option<CommitId>> {
        let commits = self.commits_beyond(tip, &[start])?;
        let theirs = self.changed_between(start, onto)?;
        if theirs.all().any(|path| RULES.iter().any(|rule| path.ends_with(rule)))
            || self.has_path(self.tree_of(onto)?, Path::new(".gitmodules"))
            || self.config()?.get("notes.rewriteref").is_some()
            || self.must_sign(&commits)?
            || self.has_any_hook(&HOOKS)?
        {
            return Ok(None);
        }
        let (mut old, mut new) = (start, onto);
        for commit in commits {
            let raw = self.raw.find_commit(commit.0)?;
            let ours = self.changed_between(old, commit)?;
            let is_plain =
                self.parents_of(commit)? == [old] && raw.header_field_bytes("encoding").is_err();
            let files = (is_plain && are_apart(&ours, &theirs))
                .then(|| self.apply(&ours, &raw.tree().ok()?, new));
            let Some(files) = files.flatten() else { return Ok(None) };
            (old, new) =
                (commit, self.commit_like(commit, (files, new), raw.message_raw_bytes(), false)?);
        }
        Ok(Some(new))
    }

    /// The files of `onto`, with those that have `changed` as they are in `source`.
    fn apply(&self, changed: &ChangedPaths, source: &git2::Tree, onto: CommitId) -> Option<TreeId> {
        let mut update = TreeUpdateBuilder::new();
        for path in changed.added.iter().chain(&changed.modified) {
            let entry = source.get_path(path).ok()?;
            let modes = [FileMode::Blob, FileMode::BlobExecutable, FileMode::Link];
            let mode = modes.into_iter().find(|&mode| i32::from(mode) == entry.filemode())?;
            update.upsert(path, entry.id(), mode);
        }
        let before = self.raw.find_commit(onto.0).ok()?.tree().ok()?;
        update.create_updated(&self.raw, &before).ok().map(TreeId)
    }
}

/// A deletion may be half of a rename, which git would carry over to the other side's files.
fn are_apart(ours: &ChangedPaths, theirs: &ChangedPaths) -> bool {
    let reaches_into = |one: &ChangedPaths, other: &ChangedPaths| {
        let paths: BTreeSet<_> = other.all().map(PathBuf::as_path).collect();
        one.all().flat_map(|path| path.ancestors()).any(|place| paths.contains(place))
    };
    ours.deleted.is_empty()
        && (theirs.deleted.is_empty() || ours.added.is_empty())
        && !reaches_into(ours, theirs)
        && !reaches_into(theirs, ours)
}
