//! Giving a camp the files of a commit, as the user's own worktree would have them.

use std::path::Path;

use anyhow::{Context as _, Result};

use super::locked_slot::LockedSlot;
use super::{Pool, Slot, include};
use crate::context::Context;
use crate::git::{CommitId, Link, Repo, Worktree};
use crate::progress::Progress;
use crate::words::{listed, names};

/// The user's worktree, from which a camp gets its config, submodules and included files.
pub(super) struct Source {
    repo: Repo,
    /// See [`Repo::checkout_recipe`].
    pub recipe: String,
}

impl Source {
    pub fn head(&self) -> Result<Option<CommitId>> {
        self.repo.head()
    }

    /// Whether the files of `slot` were written under the same settings.
    pub fn fits(&self, slot: &Slot) -> bool {
        slot.recipe.as_ref() == Some(&self.recipe)
    }

    pub fn folder(&self) -> Option<&Path> {
        self.repo.working_tree()
    }
}

impl Pool<'_> {
    pub(super) fn source(self, checkout: &Path) -> Result<Source> {
        // The worktree in which a task was dispatched may have gone since.
        let own = Repo::open(checkout).ok();
        let own = own.filter(|repo| repo.common_dir() == self.project.repo.common_dir());
        let repo = own.map_or_else(|| Repo::open(&self.project.root), Ok)?;
        Ok(Source { recipe: repo.checkout_recipe()?, repo })
    }
}

impl LockedSlot<'_> {
    /// Gives the camp the files of `commit`, by changing those of `warm` if it has them.
    pub(super) fn check_out(
        &self,
        (source, warm, commit): (&Source, Option<CommitId>, CommitId),
        is_sandboxed: bool,
        progress: &dyn Progress,
    ) -> Result<Worktree> {
        let warm = warm.filter(|_| is_sandboxed || self.pool.sandbox(self.slot.number).is_none());
        let prepare_sandbox = || {
            if is_sandboxed {
                self.make_sandbox().and_then(|()| self.clear_sandbox())
            } else {
                Ok(())
            }
        };
        if let (Some(from), (Some(worktree), Link::Sound)) = (warm, self.locate()?) {
            progress.step("Bringing a warm camp up to date");
            prepare_sandbox()?;
            worktree.configure_like(&source.repo)?;
            // A stale lock or a damaged index is no reason to refuse a task.
            match worktree.advance(from, commit) {
                Ok(()) => return worktree.detach(commit).map(|()| worktree),
                Err(error) => progress.warn(&format!("an idle camp is made anew: {error:#}")),
            }
        }
        progress.step("Making a camp");
        self.delete_folder(progress)?;
        prepare_sandbox()?;
        let worktree = self.pool.project.repo.register_worktree(&self.path(), commit)?;
        worktree.configure_like(&source.repo)?;
        worktree.populate(&source.repo, commit, progress)?;
        worktree.accept_fresh_unnormalized()?;
        Ok(worktree)
    }

    /// Adds what a commit's files lack: submodules, included files, and a run of the hook.
    pub(super) fn furnish(
        &mut self,
        worktree: &Worktree,
        source: &Source,
        commit: CommitId,
        context: &Context,
    ) -> Result<()> {
        let (redirect, progress) =
            (self.pool.redirect(self.slot.number, &context.environment)?, context.progress);
        if let Some(folder) = source.folder() {
            worktree.sync_submodules(folder, progress)?;
        }
        include::copy(self, &source.repo, &redirect, progress)
            .context("cannot apply .worktreeinclude")?;
        // git, too, keeps a worktree whose hook has failed.
        if let Err(error) = worktree.run_post_checkout(&source.repo, commit, || redirect.changes())
        {
            progress.warn(&format!("{error:#}"));
        }
        let missing = source.repo.hooks_missing_in(worktree.path())?;
        if !missing.is_empty() {
            progress.warn(&format!(
                "these hooks do not guard the camp, which lacks them: {}; commit them, or make `core.hooksPath` absolute",
                listed(&names(&missing))
            ));
        }
        Ok(())
    }
}
