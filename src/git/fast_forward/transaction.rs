//! A change to a branch that git has locked and checked, and has yet to make.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};

use super::FastForward;
use crate::excerpt::Tail;
use crate::git::program::{cannot_run, failure, trace};
use crate::git::{BranchName, Repo};

const REFLOG_MESSAGE: &str = "vx land: Fast-forward";

impl Repo {
    /// Whether the reflog shows that a landing was the last to move `branch`.
    pub fn was_moved_by_landing(&self, branch: &BranchName) -> bool {
        let is_ours =
            |entry: git2::ReflogEntry| entry.message_bytes() == Some(REFLOG_MESSAGE.as_bytes());
        self.raw.reflog(&branch.reference()).is_ok_and(|log| log.get(0).is_some_and(is_ours))
    }
}

/// Unless it is committed, git drops it and frees its locks, even if this process is killed.
pub struct Transaction {
    command: Command,
    git: Child,
    answers: BufReader<ChildStdout>,
    complaints: Option<JoinHandle<Tail>>,
}

impl Transaction {
    /// Starts git in `repo`. It takes no lock yet.
    pub fn start(repo: &Repo) -> Result<Self> {
        let mut command = repo.git().command(["update-ref", "-m", REFLOG_MESSAGE, "--stdin"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        trace(&command);
        let mut git = command.spawn().with_context(cannot_run)?;
        let answers = BufReader::new(git.stdout.take().expect("it is piped"));
        let mut stderr = git.stderr.take().expect("it is piped");
        let complaints = thread::spawn(move || {
            let mut said = Tail::default();
            let _ = io::copy(&mut stderr, &mut said);
            said
        });
        Ok(Self { command, git, answers, complaints: Some(complaints) })
    }

    pub fn pid(&self) -> u32 {
        self.git.id()
    }

    /// Locks the branch, which must be at `from`. In the worktree that `is_following`, git locks
    /// HEAD too, and sets the `ORIG_HEAD` that a merge would.
    pub fn prepare(mut self, step: &FastForward, is_following: bool) -> Result<Self> {
        let FastForward { branch, from, to, .. } = step;
        let origin =
            if is_following { format!("update ORIG_HEAD {from}\n") } else { String::new() };
        let updates = format!("start\nupdate {} {to} {from}\n{origin}", branch.reference());
        self.order(&updates, "prepare").map(|()| self)
    }

    pub fn commit(mut self) -> Result<()> {
        self.order("", "commit")
    }

    fn order(&mut self, before: &str, verb: &str) -> Result<()> {
        let orders = self.git.stdin.as_mut().expect("it is open until git is waited for");
        let is_sent = orders.write_all(format!("{before}{verb}\n").as_bytes()).is_ok();
        let mut answers = (&mut self.answers).lines().map_while(Result::ok);
        if is_sent && answers.any(|answer| answer == format!("{verb}: ok")) {
            return Ok(());
        }
        let status = self.git.wait()?;
        let said = self.complaints.take().and_then(|reader| reader.join().ok());
        Err(failure(&self.command, status, said.unwrap_or_default().text().as_bytes()))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.git.wait();
    }
}
