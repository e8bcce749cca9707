//! Making one commit of several. The git program does it, so that it is signed as the user's are.

use anyhow::{Context, Result};

use crate::git::program::{Run, path_of};
use crate::git::{CommitId, Repo, TreeId};
use crate::os::streams;

impl Repo {
    /// A new commit on `parent` with the files of the last of `commits`, the author of the first,
    /// and the messages of all.
    pub fn squash(&self, commits: &[CommitId], parent: CommitId) -> Result<CommitId> {
        let sign = self.must_sign(commits)?;
        let tree = self.tree_of(*commits.last().context("there is nothing to squash")?)?;
        self.commit_like(commits[0], (tree, parent), self.squash_message(commits)?.as_bytes(), sign)
    }

    /// A new commit with the author of `model`.
    pub(super) fn commit_like(
        &self,
        model: CommitId,
        (tree, parent): (TreeId, CommitId),
        message: &[u8],
        sign: bool,
    ) -> Result<CommitId> {
        let model = self.raw.find_commit(model.0)?;
        let (author, date) = (model.author(), model.author().when());

        let message = streams::input(message)?;
        let mut command = self.git().command(["commit-tree", &tree.to_string(), "-p"]);
        command.arg(parent.to_string()).args(sign.then_some("--gpg-sign")).stdin(message);
        let zone = date.offset_minutes().abs();
        let date = format!("@{} {}{:02}{:02}", date.seconds(), date.sign(), zone / 60, zone % 60);
        command.env("GIT_AUTHOR_NAME", path_of(author.name_bytes())).env("GIT_AUTHOR_DATE", date);
        command.env("GIT_AUTHOR_EMAIL", path_of(author.email_bytes())).text()?.parse()
    }

    /// A commit of the user's with these `files`, which no branch has yet.
    pub fn commit_files(
        &self,
        files: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut command = self.git().command(["commit-tree", &files.to_string(), "-m", message]);
        command.args(parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]));
        // The first is the branch's own.
        let sign = self.must_sign(parents.get(..1).unwrap_or_default())?;
        command.args(sign.then_some("--gpg-sign")).text()?.parse()
    }

    /// Whether the commits that take the place of `commits` are to be signed.
    pub fn must_sign(&self, commits: &[CommitId]) -> Result<bool> {
        Ok(self.config()?.is_on("commit.gpgsign") || commits.iter().any(|&it| self.is_signed(it)))
    }

    fn squash_message(&self, commits: &[CommitId]) -> Result<String> {
        let (mut messages, mut authors) = (Vec::new(), Vec::new());
        for &commit in
            commits.iter().filter(|&&commit| commits.len() == 1 || !self.is_merge(commit))
        {
            let commit = self.describe(commit)?;
            messages.push(commit.message.trim_end().to_owned());
            if !authors.contains(&commit.author) {
                authors.push(commit.author);
            }
        }
        let credits: Vec<_> =
            authors.iter().skip(1).map(|author| format!("Co-authored-by: {author}")).collect();
        messages.extend((!credits.is_empty()).then(|| credits.join("\n")));
        Ok(messages.join("\n\n") + "\n")
    }
}
