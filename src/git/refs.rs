//! The refs and commits that `vx` writes for itself: task branches and snapshots.
//!
//! libgit2 does this, since it takes no lock that the user's git would miss if `vx` were killed,
//! and runs no hook. Nothing here goes near the repository's config.

use anyhow::{Context, Result};
use git2::Signature;

use super::repo::found;
use super::{BranchName, CommitId, Repo, TreeId};
use crate::store::atomic;

impl Repo {
    /// The full name and the commit of each ref whose name starts with `prefix`.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, CommitId)>> {
        let mut refs = Vec::new();
        for reference in self.raw.references_glob(&format!("{prefix}*"))? {
            let reference = reference.with_context(|| format!("cannot list {prefix}"))?;
            if let (Ok(name), Some(id)) = (reference.name(), reference.target()) {
                refs.push((name.to_owned(), CommitId(id)));
            }
        }
        Ok(refs)
    }

    /// Makes a ref that does not exist yet. The caller must be its only writer.
    pub fn create_ref(&self, name: &str, commit: CommitId) -> Result<()> {
        self.break_lock(name)?;
        let made = self.raw.reference(name, commit.0, false, "vx: created");
        made.map(drop).with_context(|| format!("cannot write {name}"))
    }

    /// Deletes a ref, unless it has moved from `expected`, and tells whether it is gone. The caller
    /// must be its only writer.
    pub fn delete_ref(&self, name: &str, expected: CommitId) -> Result<bool> {
        let Some(mut reference) = found(self.raw.find_reference(name))? else { return Ok(true) };
        if reference.target() != Some(expected.0) {
            return Ok(false);
        }
        self.break_lock(name)?;
        reference.delete().with_context(|| format!("cannot delete {name}"))?;
        Ok(true)
    }

    /// Moves a task's branch, if it is still at `from`. No worktree's files follow.
    pub fn move_branch(&self, branch: &BranchName, from: CommitId, to: CommitId) -> Result<()> {
        let moved =
            self.raw.reference_matching(&branch.reference(), to.0, true, from.0, "vx: land");
        moved.map(drop).with_context(|| format!("cannot move {branch}"))
    }

    /// Removes the lock that a killed writer left on a ref.
    fn break_lock(&self, name: &str) -> Result<()> {
        atomic::remove(&self.common_dir().join(format!("{name}.lock")))
    }

    /// Where the branch that `branch` follows is, as last fetched.
    pub fn upstream_tip(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        let Ok(name) = self.raw.branch_upstream_name(&branch.reference()) else { return Ok(None) };
        self.resolve(name.as_str()?)
    }

    pub fn has_commit(&self, commit: CommitId) -> bool {
        self.raw.find_commit(commit.0).is_ok()
    }

    pub fn tree_of(&self, commit: CommitId) -> Result<TreeId> {
        Ok(TreeId(self.raw.find_commit(commit.0)?.tree_id()))
    }

    pub fn parents_of(&self, commit: CommitId) -> Result<Vec<CommitId>> {
        Ok(self.raw.find_commit(commit.0)?.parent_ids().map(CommitId).collect())
    }

    pub fn message_of(&self, commit: CommitId) -> Result<String> {
        Ok(String::from_utf8_lossy(self.raw.find_commit(commit.0)?.message_bytes()).into_owned())
    }

    /// Writes a commit of `vx`'s own, which no branch is to hold.
    pub fn record_commit(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let write = || {
            let author = Signature::now("vx", "vx@localhost")?;
            let parents = parents.iter().map(|parent| self.raw.find_commit(parent.0));
            let parents = parents.collect::<Result<Vec<_>, _>>()?;
            let parents: Vec<_> = parents.iter().collect();
            self.store_commit(&author, message, &self.raw.find_tree(tree.0)?, &parents)
        };
        write().map(CommitId).context("cannot write a commit")
    }

    /// libgit2's own `commit` gives an id even when the disk has refused the object.
    pub(super) fn store_commit(
        &self,
        author: &Signature,
        message: &str,
        tree: &git2::Tree,
        parents: &[&git2::Commit],
    ) -> Result<git2::Oid, git2::Error> {
        let commit = self.raw.commit_create_buffer(author, author, message, tree, parents)?;
        self.raw.odb()?.write(git2::ObjectType::Commit, &commit)
    }
}
