//! Keeping a locked camp's files those of one commit.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::LockedCamp;
use crate::git::{CommitId, WorktreeStatus};
use crate::os::shell;
use crate::refusal::refusal;
use crate::task::remote;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::sandboxed;
use crate::words::{listed, names};

/// What to do about uncommitted files in the camp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uncommitted {
    Refuse,
    /// Refuse, and point to `land --commit`.
    OfferCommit,
    Commit,
}

impl LockedCamp<'_> {
    /// Gives the status that has found the camp clean.
    pub fn require_clean(&self, uncommitted: Uncommitted) -> Result<WorktreeStatus> {
        let (mut files, mut status) = self.uncommitted()?;
        // A repository of the soldier's would be committed as a link to nowhere.
        if uncommitted == Uncommitted::Commit
            && !files.is_empty()
            && !files.iter().any(|path| self.is_repository(path))
        {
            let message = format!("Commit the remaining work of {}", self.task.name);
            if self.lease.is_sandboxed {
                self.commit_in_sandbox(&message)?;
            } else {
                self.worktree.commit_all(&status, &message, &self.uninterruptible)?;
            }
            (files, status) = self.uncommitted()?;
        }
        if files.is_empty() {
            return Ok(status);
        }
        let mut refusal = refusal!("its camp has uncommitted work in {}", listed(&names(&files)));
        if uncommitted == Uncommitted::OfferCommit {
            refusal =
                refusal.hint(format!("`{}` commits it first", self.task.command("land --commit")));
        }
        bail!(
            refusal
                .hint(format!("`{} TEXT` has the soldier see to it", self.task.command("prompt")))
        )
    }

    fn uncommitted(&self) -> Result<(Vec<PathBuf>, WorktreeStatus)> {
        let status = self.worktree.status()?;
        self.worktree.accept_unnormalized(&status.unnormalized)?;
        Ok((self.worktree.remains().uncommitted(&status)?, status))
    }

    fn is_repository(&self, path: &Path) -> bool {
        path.ends_with(".git") || self.lease.path.join(path).join(".git").exists()
    }

    /// Refuses a camp that has more or fewer files than its commit. A rebase may have uncovered
    /// files that were ignored before.
    pub fn refuse_inexact(&self) -> Result<WorktreeStatus> {
        ensure!(
            !self.worktree.is_sparse_unlike(&self.task.checkout)?,
            refusal!("a sparse checkout in its camp would hide files from the checks").hint(
                format!(
                    "end it with `git -C {} sparse-checkout disable`",
                    shell::quote(&self.lease.path)
                )
            )
        );
        self.require_clean(Uncommitted::Refuse)
    }

    /// Refuses a camp that is anything but `commit`.
    pub fn require_only(&self, commit: CommitId) -> Result<()> {
        self.refuse_half_done()?;
        ensure!(
            self.head()? == commit,
            refusal!("its camp has left its branch {}", self.task.camp_branch)
        );
        self.refuse_inexact().map(drop)
    }

    /// Makes the camp just `commit` again, and names what `culprit` had changed. Gives the commit that
    /// keeps that, if there was anything.
    pub fn put_back(&self, commit: CommitId, culprit: &str) -> Result<Option<CommitId>> {
        self.refuse_changed()?;
        sandboxed::catch_up(self.project, &self.task)?;
        remote::arrival::give_up(self.project, &self.task, &self.progress)?;
        let (branch, status) = (self.checked_out.as_ref(), self.worktree.status()?);
        let mut changed = names(&status.files());
        if self.worktree.operation().is_some()
            || self.worktree.branch().as_ref() != branch
            || self.worktree.head(self.repo())? != Some(commit)
        {
            changed.insert(0, "HEAD".into());
        }
        let saved = (!changed.is_empty()).then(|| self.reset(&status, commit)).transpose()?;
        if let Some(saved) = saved {
            self.warn(&format!(
                "put back what {culprit} changed in the camp of {}: {} (kept as commit {saved}); \
                 `git -C {} restore --source={saved} .` brings it back",
                self.task.name,
                listed(&changed),
                shell::quote(&self.lease.path),
                saved = saved.short()
            ));
        }
        self.worktree.follow_submodules(&self.task.checkout, &self.progress).map(|()| saved)
    }

    /// As [`Self::put_back`], in silence. Gives the commit that keeps what was there.
    pub fn reset(&self, status: &WorktreeStatus, commit: CommitId) -> Result<CommitId> {
        let place = (self.checked_out.as_ref(), commit);
        self.step_history()
            .keep_valid_during(|| self.worktree.put_back(status, place, &self.uninterruptible))
    }

    /// Refuses a link to a submodule's commit that would go with the camp.
    pub fn refuse_unshared_submodules(&self, range: CommitRange) -> Result<()> {
        let (ends, checkout) = ((range.start, range.tip), &self.task.checkout);
        let unshared = self.worktree.unshared_submodules(self.repo(), ends, checkout)?;
        let Some(path) = unshared.first() else { return Ok(()) };
        let (copy, clone) = (checkout.join(path), self.lease.path.join(path));
        let mut refusal =
            refusal!("it sets the submodule {} to a commit that only its camp has", path.display())
                .hint(format!("push that commit from {}", clone.display()));
        if copy.join(".git").exists() {
            refusal = refusal.hint(format!(
                "or take it into your copy: `git -C {} fetch {} HEAD:{}`",
                shell::quote(&copy),
                shell::quote(&clone),
                self.task.camp_branch
            ));
        }
        bail!(refusal)
    }
}
