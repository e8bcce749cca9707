//! Fast-forwarding a branch of the user's, together with the worktree that has it checked out.
//!
//! `git merge --ff-only` moves whichever branch is checked out by the time that it runs, and does
//! not record how far it got. So its steps are taken one by one, under git's own locks:
//!
//! 1. Lock the index, and see that no other git is in the middle of moving HEAD.
//! 2. Have git lock the branch and HEAD, and compare the branch with the commit that was expected.
//! 3. Note the move in a [journal], and write the files and the index.
//! 4. Commit the ref, and free the locks.
//!
//! A process of its own does that, so that a kill of `vx land` does not cut it in half. If that one
//! is killed too, the journal is what undoes it.

mod destination;
mod index;
mod journal;
mod steps;
mod transaction;
mod undo;

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Error, Result, bail};
use serde::{Deserialize, Serialize};

use super::program::Run;
use super::{BranchName, CommitId, Repo, unbound_command};
use crate::os::daemon;
use crate::os::environment::Changes;
use crate::progress::Progress;
use crate::refusal::{Refusal, refusal};

#[derive(Serialize, Deserialize)]
pub struct FastForward {
    pub branch: BranchName,
    pub from: CommitId,
    pub to: CommitId,
    /// For a sandboxed soldier's commits, which may bring a hook, or what a hook runs.
    #[serde(default)]
    pub skips_hooks: bool,
}

/// The process that fast-forwards. It is started ahead of need, and leaves when this is dropped.
pub struct FastForwarder {
    root: PathBuf,
    waiter: JoinHandle<()>,
    orders: ChildStdin,
    reports: BufReader<ChildStdout>,
}

/// What that process tells the one that started it.
#[derive(Serialize, Deserialize)]
enum Report {
    Moved {
        #[serde(rename = "follower")]
        checkout: Option<OsString>,
        warning: Option<String>,
    },
    /// The branch was not where it was expected.
    Overtaken,
    Failed {
        error: String,
        hints: Vec<String>,
    },
}

/// A branch has moved.
pub struct Moved {
    /// The worktree that has followed it.
    checkout: Option<PathBuf>,
}

impl FastForwarder {
    /// `root` is the main working tree, or the git directory of a bare repository.
    pub fn start(root: &Path) -> Result<Self> {
        let mut command = unbound_command(daemon::own_binary()?);
        command.args(["fast-forward", "--"]).arg(root);
        let debug_log =
            if tracing::enabled!(tracing::Level::DEBUG) { Stdio::inherit() } else { Stdio::null() };
        daemon::leave_session(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(debug_log),
        );
        let mut child = command.spawn().context("cannot start vx in the background")?;
        let (orders, reports) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let waiter = thread::spawn(move || drop(child.wait()));
        Ok(Self { root: root.to_owned(), waiter, orders, reports: BufReader::new(reports) })
    }

    /// The one in `kept`, if that still lives and is of `root`, or else a new one that is put there.
    pub fn reuse<'a>(kept: &'a mut Option<Self>, root: &Path) -> Result<&'a mut Self> {
        let usable = kept.take().filter(|it| it.root == root && !it.waiter.is_finished());
        Ok(kept.insert(usable.map_or_else(|| Self::start(root), Ok)?))
    }

    /// The main loop of that process: takes each of `orders`, and reports on it.
    pub fn serve(
        root: &Path,
        orders: impl BufRead,
        report: impl Fn(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let repo = Repo::open(root)?;
        for order in orders.lines() {
            let outcome = steps::perform(&repo, root, &serde_json::from_str(&order?)?);
            let failed = |error: Error| Report::Failed {
                error: format!("{error:#}"),
                hints: Refusal::hints_of(&error),
            };
            report((serde_json::to_string(&outcome.unwrap_or_else(failed))? + "\n").as_bytes())?;
        }
        Ok(())
    }

    /// Moves the branch, unless it is no longer at `from`.
    pub fn run(
        &mut self,
        repo: &Repo,
        step: &FastForward,
        progress: &dyn Progress,
    ) -> Result<Option<Moved>> {
        repo.verify_for_merge(&step.branch, step.to)?;
        let mut line = serde_json::to_string(step)? + "\n";
        let is_sent = self.orders.write_all(line.as_bytes()).is_ok();
        line.clear();
        let report = (is_sent && self.reports.read_line(&mut line).is_ok())
            .then(|| serde_json::from_str(&line).ok())
            .flatten();
        if report.is_none() {
            repo.undo_cut_off_landing(progress)?;
        }
        // The branch has the last word, whatever became of the process.
        let has_arrived = repo.branch_reaches(&step.branch, step.to)?;
        match report {
            Some(Report::Moved { checkout, warning }) if has_arrived => {
                let checkout = checkout.filter(|_| !step.skips_hooks);
                let skipped = (step.skips_hooks && repo.has_post_merge_hook()?).then(|| {
                    "your post-merge hook has not run, since the work was sandboxed".into()
                });
                if let Some(warning) = warning.or(skipped) {
                    progress.warn(&warning);
                }
                Ok(Some(Moved { checkout: checkout.map(PathBuf::from) }))
            }
            _ if has_arrived => Ok(Some(Moved { checkout: None })),
            Some(Report::Moved { .. } | Report::Overtaken) => Ok(None),
            Some(Report::Failed { error, hints }) => {
                bail!(hints.into_iter().fold(Refusal::new(error), Refusal::hint))
            }
            None => bail!(refusal!("the fast-forward was killed, and is undone").hint("try again")),
        }
    }
}

impl Moved {
    /// Runs the `post-merge` hook where the branch is checked out. As for git, a failure undoes nothing.
    pub fn run_hook(&self, repo: &Repo, variables: &Changes, progress: &dyn Progress) {
        let ran = match &self.checkout {
            None => Ok(()),
            // The config of this one has been read already.
            Some(folder) if Some(&**folder) == repo.working_tree() => {
                repo.run_post_merge(variables, progress)
            }
            Some(folder) => {
                Repo::open(folder).and_then(|checkout| checkout.run_post_merge(variables, progress))
            }
        };
        ran.unwrap_or_else(|error| progress.warn(&format!("{error:#}")));
    }
}

impl Repo {
    /// Refuses a commit that a merge into `branch` would refuse for its signature.
    pub fn verify_for_merge(&self, branch: &BranchName, commit: CommitId) -> Result<()> {
        let config = self.config()?;
        let options = config.get(&format!("branch.{branch}.mergeoptions")).unwrap_or_default();
        if !config.is_on("merge.verifysignatures") && !options.contains("--verify-signatures") {
            return Ok(());
        }
        // A merge asks for this much, and `verify-commit` for none.
        let trust =
            format!("gpg.minTrustLevel={}", config.get("gpg.mintrustlevel").unwrap_or("marginal"));
        let verified =
            self.git().command(["-c", &trust, "verify-commit", &commit.to_string()]).run();
        verified
            .context("your config has merges verify signatures, and this commit has no good one")
    }
}
