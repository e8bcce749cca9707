//! The steps of a fast-forward, beside whatever the user's own git does meanwhile.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::index::LockedIndex;
use super::journal::Journal;
use super::transaction::Transaction;
use super::{FastForward, Report};
use crate::git::Repo;
use crate::git::concurrency::locks::{LOCK_TIMEOUT, PAUSE, lock_of};
use crate::git::concurrency::running::RunningGit;
use crate::git::worktree::head::operation_in;
use crate::refusal::refusal;
use crate::store::atomic;

/// Why an attempt has changed nothing, and another may do better.
enum Obstacle {
    Git(RunningGit),
    /// The index of the worktree with this git directory is locked.
    IndexLock(PathBuf),
    Switched,
}

struct Steps<'a> {
    step: &'a FastForward,
    root: &'a Path,
    repo: &'a Repo,
    journal: &'a Journal,
}

pub fn perform(repo: &Repo, root: &Path, step: &FastForward) -> Result<Report> {
    let journal = Journal::open(repo)?;
    let report = Steps { step, root, repo, journal: &journal }.keep_trying();
    let Err(cause) = report else { return journal.remove().and(report) };
    Err(match journal.close(repo) {
        Ok(_) => cause,
        Err(left) => left.context(format!("{cause:#}")),
    })
}

impl Steps<'_> {
    fn keep_trying(&self) -> Result<Report> {
        let (start, branch) = (Instant::now(), &self.step.branch);
        loop {
            if self.is_overtaken()? {
                return Ok(Report::Overtaken);
            }
            let obstacle = match self.attempt()? {
                Break(report) => return Ok(report),
                Continue(obstacle) => obstacle,
            };
            if start.elapsed() > LOCK_TIMEOUT {
                bail!(match obstacle {
                    Obstacle::Git(RunningGit { command, process }) => {
                        refusal!(
                            "a `git {command}` of yours is still running, as process {}",
                            process.pid
                        )
                        .hint("land again once it has ended")
                    }
                    Obstacle::IndexLock(git_dir) =>
                        self.repo.locks().held(&git_dir.join("index.lock")),
                    Obstacle::Switched => {
                        refusal!("{branch} keeps being checked out and left").hint("try again")
                    }
                });
            }
            thread::sleep(PAUSE);
        }
    }

    fn is_overtaken(&self) -> Result<bool> {
        Ok(self.repo.tip(&self.step.branch)? != Some(self.step.from))
    }

    fn checkout(&self) -> Result<Option<Repo>> {
        self.repo.checkout_of(&self.step.branch, self.root)
    }

    /// Whether the branch is still checked out in `checkout`, or with none still nowhere.
    fn is_still(&self, checkout: Option<&Repo>) -> Result<bool> {
        let Some(checkout) = checkout else {
            return Ok(self.checkout().is_ok_and(|now| now.is_none()));
        };
        let users = self.repo.worktrees_using(&self.step.branch)?;
        let is_it =
            |path: &PathBuf| Some(&**path) == checkout.working_tree() || path == checkout.own_dir();
        Ok(users.iter().any(|path| is_it(&atomic::resolve(path)))
            && operation_in(checkout.own_dir()).is_none())
    }

    fn attempt(&self) -> Result<ControlFlow<Report, Obstacle>> {
        let checkout = self.repo.await_checkout_of(&self.step.branch, self.root)?;
        let checkout = checkout.map(|repo| repo.skipping_hooks_if(self.step.skips_hooks));
        let git_dir = checkout.as_ref().map(Repo::own_dir);
        // Now, so that git starts up while the rest is looked at.
        let transaction = Transaction::start(checkout.as_ref().unwrap_or(self.repo))?;
        let own = Some(transaction.pid());
        let mover = || self.repo.head_mover(own, |its| Some(its) == git_dir);
        // Before the lock too, since to take that would make the user's command fail.
        if let Some(git) = mover()? {
            return Ok(Continue(Obstacle::Git(git)));
        }
        let mut index = None;
        if let Some(checkout) = &checkout {
            index = LockedIndex::try_take(checkout, self.journal.lock())?;
            if index.is_none() {
                return Ok(Continue(Obstacle::IndexLock(checkout.own_dir().to_owned())));
            }
        }

        let transaction = match self.prepare(transaction, checkout.as_ref()) {
            Err(_) if self.is_overtaken()? => return Ok(Break(Report::Overtaken)),
            prepared => prepared?,
        };
        if let Some(git) = mover()? {
            return Ok(Continue(Obstacle::Git(git)));
        }
        if !self.is_still(checkout.as_ref())? {
            return Ok(Continue(Obstacle::Switched));
        }

        if let Some(index) = &index {
            self.journal.note(index.repo, self.step.from, self.step.to)?;
            index.switch(self.step.from, self.step.to)?;
        }
        transaction.commit()?;

        // A git that began just now has read the old commit. It fails on our lock, or `reconcile` corrects it.
        let start = Instant::now();
        while mover()?.is_some() && start.elapsed() < LOCK_TIMEOUT {
            thread::sleep(PAUSE);
        }
        let warning = self.reconcile(index.as_ref()).err().map(|error| {
            format!("{} was switched to or from as it moved, and the files there may not have followed: {error:#}", self.step.branch)
        });
        let checkout = checkout.as_ref().and_then(Repo::working_tree).map(Into::into);
        Ok(Break(Report::Moved { checkout, warning }))
    }

    fn prepare(&self, started: Transaction, checkout: Option<&Repo>) -> Result<Transaction> {
        let (repo, locks) = (checkout.unwrap_or(self.repo), self.repo.locks());
        let own = ["HEAD", "ORIG_HEAD"].map(|name| lock_of(&repo.own_dir().join(name)));
        let needed = [&locks.of_ref(&self.step.branch.reference())[..], &own].concat();
        let mut started = Some(started);
        locks.retry(&needed, || {
            let transaction = started.take().map_or_else(|| Transaction::start(repo), Ok)?;
            transaction.prepare(self.step, checkout.is_some())
        })
    }

    /// Brings the files in line after a switch that no lock could keep out: to a new branch, which
    /// needs no index, or to this one while it was checked out nowhere.
    fn reconcile(&self, index: Option<&LockedIndex>) -> Result<()> {
        let FastForward { from, to, .. } = *self.step;
        if let Some(index) = index {
            return if index.repo.head()? == Some(from) { index.switch(to, from) } else { Ok(()) };
        }
        let Some(checkout) = self.checkout()? else { return Ok(()) };
        let index = LockedIndex::try_take(&checkout, self.journal.lock())?;
        index.context("its index is locked")?.switch(from, to)
    }
}
