//! Reading one commit, and writing one of `vx`'s own.

use anyhow::{Context, Result};
use git2::Signature;
use serde::Serialize;

use crate::git::program::{Run, tool_message};
use crate::git::{CommitId, Repo, TreeId};

#[derive(Clone, Debug, Serialize)]
pub struct Commit {
    pub id: CommitId,
    /// `Name <address>`.
    pub author: String,
    pub subject: String,
    /// The whole message, subject and all.
    pub message: String,
}

impl Repo {
    /// The commit that git takes a user's words for, such as a tag or `HEAD~3`.
    pub fn commit_named(&self, revision: &str) -> Result<Option<CommitId>> {
        let parse = |revision: &str| -> Result<Option<CommitId>> {
            let ask = ["rev-parse", "--verify", "--quiet", "--end-of-options", revision];
            let output = self.git().command(ask).attempt()?;
            Ok(String::from_utf8_lossy(&output.stdout).trim().parse().ok())
        };
        // In two steps, since `:/words` would take the suffix for more words.
        parse(revision)?.map_or(Ok(None), |object| parse(&format!("{object}^{{commit}}")))
    }

    pub fn has_commit(&self, commit: CommitId) -> bool {
        self.raw.find_commit(commit.0).is_ok()
    }

    pub fn describe(&self, id: CommitId) -> Result<Commit> {
        let commit = self.raw.find_commit(id.0).with_context(|| format!("cannot read {id}"))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let author = commit.author();
        Ok(Commit {
            id,
            author: format!("{} <{}>", text(author.name_bytes()), text(author.email_bytes())),
            subject: text(commit.summary_bytes().unwrap_or_default()),
            message: text(commit.message_bytes()),
        })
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

    pub fn is_signed(&self, commit: CommitId) -> bool {
        self.raw.extract_signature(&commit.0, None).is_ok()
    }

    pub fn is_merge(&self, commit: CommitId) -> bool {
        self.raw.find_commit(commit.0).is_ok_and(|commit| commit.parent_count() > 1)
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
        write().map(CommitId).map_err(tool_message).context("cannot write a commit")
    }

    /// libgit2's own `commit` gives an id even when the disk has refused the object.
    pub(in crate::git) fn store_commit(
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
