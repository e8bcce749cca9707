//! Committing, squashing and rebasing in a camp.
//!
//! The git program makes each commit, so authors, signatures, hooks and merge drivers are as they
//! would be for the user.

use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use git2::Signature;

use super::program::{Run, path_of};
use super::repo::found;
use super::survey::NO_MONITOR;
use super::{BranchName, CommitId, Git, Repo, Shelter, Survey, Worktree};
use crate::store::atomic;

/// Whatever the user's config says, a rebase replays plain commits and moves one branch.
const PLAIN_REBASE: [&str; 5] = [
    "rebase.updateRefs=false",
    "rebase.autoSquash=false",
    "rebase.autoStash=false",
    "rebase.rebaseMerges=false",
    "maintenance.auto=false",
];

/// What git keeps in a worktree's git directory during an operation, and the operation's name.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_START", "bisect"),
];

/// The git command that is half done in the worktree with this git directory.
pub(super) fn operation_in(git_dir: &Path) -> Option<&'static str> {
    OPERATIONS.iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, name)| *name)
}

pub struct Rebase {
    /// The commits after this one are replayed, but for those whose patch it has.
    pub upstream: CommitId,
    pub onto: CommitId,
    /// Sign the new commits even if the config does not ask for it.
    pub sign: bool,
}

impl Worktree {
    /// The git command that is half done here, such as `rebase`.
    pub fn operation(&self) -> Option<&'static str> {
        operation_in(self.git_dir())
    }

    /// Commits every file that git does not ignore.
    pub fn commit_all(&self, message: &str, shelter: &Shelter) -> Result<()> {
        let git = self.git()?;
        shelter.run(git.command(NO_MONITOR).args(["add", "--all"]))?;
        sign_in(shelter, git.command(NO_MONITOR).args(["commit", "--quiet", "--message", message]))
    }

    /// Rebases the branch that is checked out. If that stops at a conflict it stays stopped, and
    /// this gives the files. After any other failure it is undone.
    pub fn rebase(&self, rebase: &Rebase, shelter: &Shelter) -> Result<Vec<PathBuf>> {
        let git = self.git()?;
        let mut command = git.command(NO_MONITOR);
        command.args(PLAIN_REBASE.iter().flat_map(|setting| ["-c", setting]));
        command.args(["rebase", "--quiet", "--merge", "--empty=drop", "--no-rerere-autoupdate"]);
        command.args(rebase.sign.then_some("--gpg-sign")).arg("--onto");
        command.args([rebase.onto, rebase.upstream].map(|commit| commit.to_string()));
        let Err(error) = sign_in(shelter, &mut command) else {
            // With no room for a lock file, git leaves this behind and still succeeds.
            return atomic::remove(&self.git_dir().join("CHERRY_PICK_HEAD")).map(|()| Vec::new());
        };

        let unmerged = ["diff-files", "-z", "--name-only", "--diff-filter=U"];
        let conflicts = git.command(NO_MONITOR).args(unmerged).paths()?;
        if conflicts.is_empty() {
            // The first error has the cause.
            return Err(match self.abort_rebase(shelter) {
                Ok(()) => error,
                Err(abort) => error.context(format!("a rebase is left half done ({abort:#})")),
            });
        }
        Ok(conflicts)
    }

    pub fn abort_rebase(&self, shelter: &Shelter) -> Result<()> {
        if self.operation().is_none() {
            return Ok(());
        }
        shelter.run(self.git()?.command(NO_MONITOR).args(["rebase", "--abort"]))
    }

    /// Removes the locks that a git which was killed has left on the worktree and on `branch`.
    pub fn break_locks(&self, repo: &Repo, branch: &BranchName) -> Result<()> {
        let mut locks = atomic::entries(self.git_dir())?;
        locks.retain(|path| path.extension().is_some_and(|extension| extension == "lock"));
        locks.push(repo.common_dir().join(branch.reference() + ".lock"));
        locks.iter().try_for_each(|lock| atomic::remove(lock))
    }

    /// Checks `branch` out at `commit`, with no uncommitted file and no half-done operation. What
    /// that overwrites is first saved in a commit, which the worktree's reflog keeps.
    pub fn put_back(
        &self,
        survey: &Survey,
        (branch, commit): (&BranchName, CommitId),
        shelter: &Shelter,
    ) -> Result<CommitId> {
        let (git, repo) = (self.git()?, Repo::open(self.path())?);
        let (_, files) = git.trees_of_index_and_files(survey)?;
        let mut parents: Vec<_> = repo.head()?.into_iter().chain(repo.tip(branch)?).collect();
        parents.dedup();
        let saved = repo.record_commit(files, &parents, "What vx found in the camp")?;
        let mut reflog = repo.raw.reflog("HEAD")?;
        let author = Signature::now("vx", "vx@localhost")?;
        reflog.append(saved.0, &author, Some("vx: saved"))?;
        reflog.append(commit.0, &author, Some("vx: put back"))?;
        reflog.write().context("cannot write the camp's reflog")?;

        for folder in ["rebase-merge", "rebase-apply", "sequencer"] {
            atomic::remove_all(&self.git_dir().join(folder))?;
        }
        Git::unflag(survey, || git.command(NO_MONITOR))?;
        self.attach(branch)?;
        let reset = ["reset", "--quiet", "--hard", "--no-recurse-submodules", &commit.to_string()];
        shelter.run(git.command(NO_MONITOR).args(reset))?;
        // With one `--force`, a nested repository stays: the saved commit cannot hold it.
        shelter.run(git.command(NO_MONITOR).args(["clean", "--quiet", "--force", "-d"]))?;
        Ok(saved)
    }
}

/// Runs a command that may sign. A terminal's own signals are ones that git tidies up after.
fn sign_in(shelter: &Shelter, command: &mut Command) -> Result<()> {
    if io::stderr().is_terminal() { shelter.run_attended(command) } else { shelter.run(command) }
}

impl Repo {
    /// Whether `tip` is `commit`, or comes after it.
    pub fn reaches(&self, tip: CommitId, commit: CommitId) -> Result<bool> {
        Ok(self.fork_of(tip, commit)? == Some(commit))
    }

    pub fn is_signed(&self, commit: CommitId) -> bool {
        self.raw.extract_signature(&commit.0, None).is_ok()
    }

    pub fn is_merge(&self, commit: CommitId) -> bool {
        self.raw.find_commit(commit.0).is_ok_and(|commit| commit.parent_count() > 1)
    }

    /// Moves a task's branch, if it is still at `from`. No worktree's files follow.
    pub fn move_branch(&self, branch: &BranchName, from: CommitId, to: CommitId) -> Result<()> {
        let moved =
            self.raw.reference_matching(&branch.reference(), to.0, true, from.0, "vx: land");
        moved.map(drop).with_context(|| format!("cannot move {branch}"))
    }

    /// A new commit on `parent` with the files of the last of `commits`, the author of the first,
    /// and the messages of all.
    pub fn squash(&self, commits: &[CommitId], parent: CommitId) -> Result<CommitId> {
        let is_wanted = found(self.raw.config()?.get_bool("commit.gpgSign"))? == Some(true);
        let sign = is_wanted || commits.iter().any(|&commit| self.is_signed(commit));
        let tree = self.tree_of(*commits.last().context("there is nothing to squash")?)?;
        let first = self.raw.find_commit(commits[0].0)?;
        let (author, date) = (first.author(), first.author().when());

        let mut message = tempfile::tempfile().context("cannot make a temporary file")?;
        message.write_all(self.squash_message(commits)?.as_bytes())?;
        message.rewind()?;
        let mut command = self.git().command(["commit-tree", &tree.to_string(), "-p"]);
        command.arg(parent.to_string()).args(sign.then_some("--gpg-sign")).stdin(message);
        let zone = date.offset_minutes().abs();
        let date = format!("@{} {}{:02}{:02}", date.seconds(), date.sign(), zone / 60, zone % 60);
        command.env("GIT_AUTHOR_NAME", path_of(author.name_bytes())).env("GIT_AUTHOR_DATE", date);
        command.env("GIT_AUTHOR_EMAIL", path_of(author.email_bytes())).text()?.parse()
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
