//! What comes out of a private git directory: one line of JSON, and then a pack.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::program::Run;
use crate::git::status::NO_MONITOR;
use crate::git::status::scratch_index::{ScratchIndex, copy_index};
use crate::git::worktree::head::{OTHER_HEADS, autostash_in, commits_in, operation_in};
use crate::git::{BranchName, CommitId, Git, Repo, TreeId};
use crate::os::streams;

/// The most places that HEAD and the stash have been at which are kept.
pub const MOST_REMEMBERED: usize = 2000;

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub head: Option<CommitId>,
    pub is_on_branch: bool,
    pub tip: Option<CommitId>,
    /// None, if the index has conflicts.
    pub index: Option<TreeId>,
    pub operation: Option<String>,
    pub autostash: Option<CommitId>,
    /// Where HEAD and the stash have been, oldest first.
    pub remembered: Vec<CommitId>,
}

/// What is asked for, on stdin.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub branch: BranchName,
    /// Commits that the repository has.
    pub known: Vec<CommitId>,
    pub with_remembered: bool,
}

impl Parcel {
    pub fn commits(&self) -> impl Iterator<Item = CommitId> {
        self.remembered
            .iter()
            .copied()
            .chain([self.autostash, self.tip, self.head].into_iter().flatten())
    }
}

/// Answers a [`Request`] on this process's stdout. It runs inside the sandbox.
pub fn export(git_dir: &Path, request: &[u8]) -> Result<()> {
    let Request { branch, known, with_remembered } = serde_json::from_slice(request)?;
    let (repo, git) = (Repo::open(git_dir)?, Git::at(git_dir));
    let index = ScratchIndex::empty(&git)?;
    copy_index(&git_dir.join("index"), &index.path())?;
    let tree = index.command(["--git-dir=.", "write-tree"]).text();

    let files = ["logs/refs/stash"].into_iter().chain(OTHER_HEADS).chain(["logs/HEAD"]);
    let mut remembered: Vec<_> = files.flat_map(|file| commits_in(&git_dir.join(file))).collect();
    remembered.dedup();
    remembered.retain(|&commit| with_remembered && repo.has_commit(commit));
    let parcel = Parcel {
        head: repo.head()?,
        is_on_branch: repo.current_branch()?.as_ref() == Some(&branch),
        tip: repo.tip(&branch)?,
        index: tree.ok().filter(|_| index.path().exists()).and_then(|tree| tree.parse().ok()),
        operation: operation_in(git_dir).map(str::to_owned),
        autostash: autostash_in(git_dir),
        remembered: remembered.split_off(remembered.len().saturating_sub(MOST_REMEMBERED)),
    };
    let mut stdout = std::io::stdout();
    writeln!(stdout, "{}", serde_json::to_string(&parcel)?).and_then(|()| stdout.flush())?;

    let commits = parcel.commits().map(|commit| format!("{commit}\n"));
    let tree = parcel.index.iter().map(|tree| format!("{tree}\n"));
    // With its tree named, git need not look at each file of the index.
    let known = known.iter().map(|commit| format!("^{commit}\n^{commit}^{{tree}}\n"));
    let wanted = streams::input(commits.chain(tree).chain(known).collect::<String>().as_bytes())?;
    let mut pack = git.command(NO_MONITOR);
    pack.args(["--git-dir=.", "pack-objects", "--revs", "--local", "--stdout", "-q", "--window=0"]);
    pack.stdin(wanted).stdout(Stdio::inherit()).run()
}
