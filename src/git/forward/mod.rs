//! Fast-forwarding a branch of the user's, together with the worktree that has it checked out.
//!
//! `git merge --ff-only` moves whichever branch is checked out by the time that it runs, and leaves
//! no word of how far it got. So its steps are taken one by one, under git's own locks:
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

use std::path::PathBuf;

use anyhow::{Error, Result, bail};
use serde::{Deserialize, Serialize};

use super::program::Run;
use super::{BranchName, CommitId, Repo, Shelter, unbound_command};
use crate::os::daemon;
use crate::progress::Progress;
use crate::refusal::{Refusal, refusal};

pub struct FastForward {
    /// The main working tree, or the git directory of a bare repository.
    pub root: PathBuf,
    pub branch: BranchName,
    pub from: CommitId,
    pub to: CommitId,
}

/// What the process that fast-forwards tells the one that started it.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Moved {
        warning: Option<String>,
    },
    /// The branch was not where it was expected.
    Overtaken,
    Failed {
        error: String,
        hints: Vec<String>,
    },
}

impl FastForward {
    /// Moves the branch, and tells whether it did: not if it is no longer at `from`.
    pub fn run(&self, repo: &Repo, shelter: &Shelter, progress: &dyn Progress) -> Result<bool> {
        let Self { root, branch, from, to } = self;
        if repo.config()?.is_on("merge.verifysignatures") {
            repo.git().command(["verify-commit", &to.to_string()]).run().map_err(|error| {
                error
                    .context("`merge.verifySignatures` is on, and the commit has no good signature")
            })?;
        }
        let mut command = unbound_command(daemon::own_binary()?);
        command.args(["fast-forward", "--"]).arg(root).arg(branch.to_string());
        daemon::leave_session(command.args([from, to].map(ToString::to_string)));
        let (status, said) = shelter.capture(&mut command)?;

        let report = serde_json::from_str(&said).ok();
        if report.is_none() {
            repo.undo_cut_off_landing(progress)?;
        }
        // The branch has the last word, whatever became of the process.
        let has_arrived = repo.tip(branch)?.map(|tip| repo.reaches(tip, *to)).transpose()?;
        match report {
            Some(Report::Moved { warning: Some(warning) }) if has_arrived == Some(true) => {
                progress.warn(&warning);
                Ok(true)
            }
            _ if has_arrived == Some(true) => Ok(true),
            Some(Report::Moved { .. } | Report::Overtaken) => Ok(false),
            Some(Report::Failed { error, hints }) => {
                bail!(hints.into_iter().fold(Refusal::new(error), Refusal::mend))
            }
            None => bail!(
                refusal!(
                    "the fast-forward was cut off, and is undone ({})",
                    format!("{status} {said}").trim()
                )
                .mend("try again")
            ),
        }
    }

    /// Runs the `post-merge` hook where the branch is checked out. As for git, a failure undoes nothing.
    pub fn run_hook(&self, repo: &Repo, progress: &dyn Progress) {
        let Ok(Some(follower)) = repo.follower_of(&self.branch, &self.root) else { return };
        // The config of `repo` has been read already.
        let worktree = if follower.own_dir() == repo.own_dir() { repo } else { &follower };
        if let Err(error) = worktree.run_post_merge(progress) {
            progress.warn(&format!("{error:#}"));
        }
    }

    /// Takes the steps in this process.
    pub fn perform(&self) -> Report {
        steps::perform(self).unwrap_or_else(|error: Error| Report::Failed {
            error: format!("{error:#}"),
            hints: Refusal::mends_of(&error),
        })
    }
}
