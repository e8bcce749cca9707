//! Setting up a camp that belongs to no task.

use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;

use super::locked_slot::LockedSlot;
use super::populate::Source;
use super::{CampRunner, Output};
use crate::context::Context;
use crate::exec::Mark;
use crate::git::CommitId;
use crate::os::environment::Environment;
use crate::os::variable;
use crate::progress::{CANCELLATION_POLL, Progress};
use crate::project::{Permissions, Settings};

impl LockedSlot<'_> {
    /// Gives a camp that is `preparing` the files of `commit`, has `run` set it up, and hands it to the
    /// pool. Its files are those of `warm`, if that is given. Gives what `run` gave.
    pub(super) fn prepare_spare<T>(
        &mut self,
        (source, warm, commit): (&Source, Option<CommitId>, CommitId),
        (settings, output): (&Settings, Output),
        context: &Context,
        run: impl FnOnce(&CampRunner) -> Result<T>,
    ) -> Result<T> {
        let is_sandboxed = settings.permissions == Permissions::Sandboxed
            || self.pool.sandbox(self.slot.number).is_some();
        let worktree = self.check_out((source, warm, commit), is_sandboxed, context.progress)?;
        self.furnish(&worktree, source, commit, context)?;

        let (pool, camp, mark) = (self.pool, self.camp()?, Mark::warming(&self.path()));
        let (caller, mut own) = (context.environment.clone(), Environment::default());
        mark.put_on(own.set(variable::PROJECT, pool.project.checkout().path()));
        let ran = run(&CampRunner { pool, camp, settings, caller, own, output, remote: None });
        // A server that a step left running would hold the ports of the camp's first task.
        mark.end_processes()?;
        let ran = ran?;
        self.tidy(commit, warm.is_some(), context.progress).map(|()| ran)
    }

    /// Takes out what set-up changed beyond ignored files. In a camp that `was_idle`, somebody may have
    /// had a shell open meanwhile, so that is saved first.
    fn tidy(&mut self, commit: CommitId, was_idle: bool, progress: &dyn Progress) -> Result<()> {
        progress.step("Tidying the camp");
        // git reads a file again at every look, until it has written the index in a later second.
        let second = Timestamp::now().as_second();
        while Timestamp::now() - Duration::from_millis(20) < Timestamp::from_second(second + 1)?
            && !progress.is_cancelled()
        {
            thread::sleep(CANCELLATION_POLL / 10);
        }
        let worktree = self.locate()?.0.context("set-up has removed the camp")?;
        let (head, status) =
            (worktree.head(&self.pool.project.repo)?.unwrap_or(commit), worktree.status()?);
        if was_idle && (head != commit || !status.files().is_empty()) {
            let saved = worktree.save_changes(&status, (None, commit))?;
            progress.warn(&format!("what changed in the camp is kept as commit {saved}"));
        }
        ensure!(
            self.clean(&status, head, commit, progress)?,
            "a new camp does not stay clean after set-up, so none can be kept idle"
        );
        self.return_to_pool(commit, usize::MAX).map(drop)
    }
}
