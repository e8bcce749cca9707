//! Committing and rebasing in a camp.
//!
//! The git program makes each commit, so authors, signatures, hooks and merge drivers are as they
//! would be for the user.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::program::Run;
use super::survey::NO_MONITOR;
use super::{BranchName, CommitId, Repo, Shelter, Worktree};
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

pub struct Rebase {
    /// The commits after this one are replayed. Those that then change nothing are dropped.
    pub upstream: CommitId,
    pub onto: CommitId,
    /// Sign the new commits even if the config does not ask for it.
    pub sign: bool,
}

impl Worktree {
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
}

/// Runs a command that may sign. A terminal's own signals are ones that git tidies up after.
fn sign_in(shelter: &Shelter, command: &mut Command) -> Result<()> {
    if io::stderr().is_terminal() { shelter.run_attended(command) } else { shelter.run(command) }
}

impl Repo {
    fn file_starts_with(&self, commit: CommitId, path: &Path, start: &[u8]) -> bool {
        let entry = self.raw.find_commit(commit.0).and_then(|commit| commit.tree()?.get_path(path));
        let blob = entry.and_then(|entry| self.raw.find_blob(entry.id()));
        blob.is_ok_and(|blob| blob.content().starts_with(start))
    }
}
