//! What is different about landing a mission from a sandbox, or from another machine.

use anyhow::{Result, ensure};

use super::LockedCamp;
use crate::os::shell;
use crate::project::Step;
use crate::task::turn::environment;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::sandboxed;

impl LockedCamp<'_> {
    /// Commits every file inside, where the hooks can run.
    pub(super) fn commit_in_sandbox(&self, message: &str) -> Result<()> {
        let settings = self.task.settings(&self.project.home)?;
        let runner = self.runner(&settings, &environment::for_turn(&self.context.environment));
        let run =
            format!("git add --all && git commit --quiet --message {}", shell::quote(message));
        let ran = runner.run_job(&Step { run, ..Step::default() }, &self.progress)?;
        ensure!(ran.is_success(), "`git commit` failed: {}", ran.output.text().trim());
        sandboxed::catch_up(self.project, &self.task)
    }

    /// Whether the user signs their commits, and these were made where no key is.
    pub fn lacks_signatures(&self, range: CommitRange) -> Result<bool> {
        let repo = self.repo();
        Ok(self.task.is_isolated()
            && repo.must_sign(&[])?
            && !range.commits(repo)?.into_iter().all(|commit| repo.is_signed(commit)))
    }

    /// Makes the commits of `range` anew where they are, if they [lack signatures](Self::lacks_signatures).
    pub fn sign(&mut self, range: CommitRange) -> Result<CommitRange> {
        if !self.lacks_signatures(range)? {
            return Ok(range);
        }
        if range.commits(self.repo())?.into_iter().any(|commit| self.repo().is_merge(commit)) {
            self.warn("its commits stay unsigned, since to sign them would drop its merge commits");
            return Ok(range);
        }
        self.record_rebase(range, range.start)?;
        let signed = self.rebase(range, range.start).and_then(|_| self.range());
        self.leave_after(signed)
    }
}
