//! Committing, squashing and rebasing in a camp.
//!
//! The git program makes each commit, so authors, signatures, hooks and merge drivers are as they
//! would be for the user.

use std::collections::HashSet;
use std::fs;
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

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

/// git notes this flag in a rebase's state, where it also tells our rebases from others.
const NO_RERERE: &str = "--no-rerere-autoupdate";

/// Each commit that holds what was put back in a camp has a ref here, named by its id.
const PUT_BACK: &str = "refs/vexillum/put-back";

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
    /// The commits after this one are replayed. Those that then change nothing are dropped.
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

    /// Whether what is amiss here is the remains of a [`Self::rebase`] of `tip` onto `onto`, and not
    /// somebody's work.
    pub fn has_remains_of_rebase(
        &self,
        repo: &Repo,
        tip: CommitId,
        onto: CommitId,
    ) -> Result<bool> {
        let state = self.git_dir().join("rebase-merge");
        if state.exists() {
            let read = |file: &str| fs::read_to_string(state.join(file)).unwrap_or_default();
            // git writes `end` last. Without that, the rebase was cut off before it could begin.
            return Ok(read("end").is_empty()
                || (read("onto").trim() == onto.to_string()
                    && read("allow_rerere_autoupdate").trim() == NO_RERERE));
        }
        // A full disk leaves files missing or cut short, and may leave `CHERRY_PICK_HEAD`.
        let is_torn = |path: &PathBuf| match fs::read(self.path().join(path)) {
            Ok(found) => {
                [tip, onto].iter().any(|&commit| repo.file_starts_with(commit, path, &found))
            }
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        let files = self.survey()?.files();
        let is_amiss = self.operation().map_or(!files.is_empty(), |name| name == "cherry-pick");
        Ok(is_amiss && files.iter().all(is_torn))
    }

    /// Whether a sparse checkout leaves files out here by other rules than in `source`.
    pub fn is_sparse_unlike(&self, source: &Path) -> Result<bool> {
        let rules = |repo: Repo| -> Result<_> {
            let Ok(rules) = fs::read(repo.own_dir().join("info/sparse-checkout")) else {
                return Ok(None);
            };
            Ok(repo.git().is_sparse()?.then_some(rules))
        };
        let here = rules(Repo::open(self.path())?)?;
        Ok(here.is_some() && here != rules(Repo::open(source)?)?)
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
        command.args(["rebase", "--quiet", "--merge", "--empty=drop", NO_RERERE]);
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
    /// that overwrites is first saved in a commit, which a ref keeps.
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
        let name = format!("{PUT_BACK}/{saved}");
        if repo.resolve(&name)?.is_none() {
            repo.create_ref(&name, saved)?;
        }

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

    fn file_starts_with(&self, commit: CommitId, path: &Path, start: &[u8]) -> bool {
        let entry = self.raw.find_commit(commit.0).and_then(|commit| commit.tree()?.get_path(path));
        let blob = entry.and_then(|entry| self.raw.find_blob(entry.id()));
        blob.is_ok_and(|blob| blob.content().starts_with(start))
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
