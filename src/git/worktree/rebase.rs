//! Committing and rebasing in a camp.
//!
//! The git program makes each commit, so authors, signatures, hooks and merge drivers are as they
//! would be for the user.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Error, Result};

use crate::git::program::Run;
use crate::git::status::NO_MONITOR;
use crate::git::{CommitId, Git, Repo, Uninterruptible, Worktree, WorktreeStatus};
use crate::refusal::refusal;
use crate::store::atomic;
use crate::words::{listed, names};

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
    pub fn has_remains_of_rebase(&self, tip: CommitId, onto: CommitId) -> Result<bool> {
        let state = self.git_dir().join("rebase-merge");
        if state.exists() {
            let [end, its_onto, rerere] = ["end", "onto", "allow_rerere_autoupdate"]
                .map(|file| fs::read_to_string(state.join(file)).unwrap_or_default());
            // Without these, it was cut off while git wrote its state, or removed it.
            return Ok(end.is_empty()
                || its_onto.is_empty()
                || !state.join("head-name").exists()
                || (its_onto.trim() == onto.to_string()
                    && (rerere.trim() == NO_RERERE || self.branch().is_some())));
        }
        // A full disk leaves files missing or cut short, and may leave `CHERRY_PICK_HEAD`.
        let git = self.git()?;
        let is_torn = |path: &PathBuf| {
            self.path().join(path).symlink_metadata().is_err()
                || [tip, onto].iter().any(|&commit| git.is_cut_short(path, commit))
        };
        let files = self.status()?.files();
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
    pub fn commit_all(
        &self,
        status: &WorktreeStatus,
        message: &str,
        uninterruptible: &Uninterruptible,
    ) -> Result<()> {
        let git = self.git()?;
        Git::unflag(status, || git.command(NO_MONITOR))?;
        uninterruptible.run(git.command(NO_MONITOR).args(["add", "--all"]))?;
        run_signing(
            uninterruptible,
            git.command(NO_MONITOR).args(["commit", "--quiet", "--message", message]),
        )
    }

    /// Rebases the branch that is checked out. If that stops at a conflict it stays stopped, and
    /// this gives the files. After any other failure it is undone.
    pub fn rebase(
        &self,
        rebase: &Rebase,
        uninterruptible: &Uninterruptible,
    ) -> Result<Vec<PathBuf>> {
        let git = self.git()?;
        let mut command = git.command(NO_MONITOR);
        command.args(PLAIN_REBASE.iter().flat_map(|setting| ["-c", setting]));
        command.args(["rebase", "--quiet", "--merge", "--empty=drop", NO_RERERE]);
        command.args((rebase.onto == rebase.upstream).then_some("--force-rebase"));
        command.args(rebase.sign.then_some("--gpg-sign")).arg("--onto");
        command.args([rebase.onto, rebase.upstream].map(|commit| commit.to_string()));
        let Err(error) = run_signing(uninterruptible, &mut command) else {
            // With no room for a lock file, git leaves this behind and still succeeds.
            return atomic::remove(&self.git_dir().join("CHERRY_PICK_HEAD")).map(|()| Vec::new());
        };

        let unmerged =
            ["diff-files", "-z", "--name-only", "--diff-filter=U", "--ignore-submodules=dirty"];
        let conflicts = git.command(NO_MONITOR).args(unmerged).paths()?;
        if conflicts.is_empty() {
            // What this cannot undo is left for `has_remains_of_rebase`, and the first error has the cause.
            let _ = self.abort_rebase(uninterruptible);
            return Err(self.explain_unnormalized(error));
        }
        Ok(conflicts)
    }

    fn explain_unnormalized(&self, error: Error) -> Error {
        let Some(status) = self.status().ok().filter(|it| !it.unnormalized.is_empty()) else {
            return error;
        };
        let files = listed(&names(&status.unnormalized));
        error.context(
            refusal!("git calls {files} modified in every checkout, for line ends or a filter")
                .hint("run `git add --renormalize .` on the base and in the camp, and commit that"),
        )
    }

    pub fn abort_rebase(&self, uninterruptible: &Uninterruptible) -> Result<()> {
        if self.operation().is_none() {
            return Ok(());
        }
        uninterruptible.run(self.git()?.command(NO_MONITOR).args(["rebase", "--abort"]))
    }
}

/// Runs a command that may sign. A terminal's own signals are ones that git tidies up after.
fn run_signing(uninterruptible: &Uninterruptible, command: &mut Command) -> Result<()> {
    if io::stderr().is_terminal() {
        uninterruptible.run_attended(command)
    } else {
        uninterruptible.run(command)
    }
}
