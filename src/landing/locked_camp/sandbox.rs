//! What is different about landing a sandboxed mission.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::LockedCamp;
use crate::exec::{Invocation, Job};
use crate::refusal::refusal;
use crate::sandbox::REGISTRY_FILES;
use crate::store::Checkout;
use crate::task::turn::environment;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::sandboxed;
use crate::words::{listed, names};

impl LockedCamp<'_> {
    /// Commits every file inside, where the hooks can run.
    pub(super) fn commit_in_sandbox(&self, message: &str) -> Result<()> {
        let settings = self.task.settings(&self.project.home)?;
        let runner = self.runner(&settings, &environment::for_turn(&self.context.environment));
        let args = ["-c", r#"git add --all && git commit --quiet --message "$0""#, message];
        let commit = Invocation::new("sh", args, &self.lease.path, &runner.environment()?);
        let ran = Job::new(runner.confined(commit, None)?).run(&self.progress)?;
        ensure!(ran.is_success(), "`git commit` failed: {}", ran.output.text().trim());
        sandboxed::catch_up(self.project, &self.task)
    }

    /// Once they are in the checkout, these files say what the next sandbox allows.
    pub fn refuse_wider_sandbox(&self, range: CommitRange) -> Result<()> {
        if !self.task.is_sandboxed() {
            return Ok(());
        }
        let (repo, settings) = (self.repo(), Checkout::at("").settings());
        let changed = repo.changed_paths(repo.tree_of(range.start)?, repo.tree_of(range.tip)?)?;
        // A link in a folder's place, or another case on macOS, would serve as well.
        let is_guarded = |path: &&PathBuf| {
            let path = path.to_string_lossy().to_lowercase();
            let mut guarded = REGISTRY_FILES.iter().map(Path::new).chain([&*settings]);
            guarded.any(|file| file.starts_with(&path))
        };
        let files = names(changed.all().filter(is_guarded));
        ensure!(
            files.is_empty(),
            refusal!(
                "it changes {}, by which a sandboxed soldier could widen its sandbox",
                listed(&files)
            )
            .hint(format!("the general can read `{}`", self.task.command("diff")))
            .hint(format!("and take it with `git merge {}`", self.task.camp_branch))
        );
        Ok(())
    }

    /// Whether the user signs their commits, and these were made where no key is.
    pub fn lacks_signatures(&self, range: CommitRange) -> Result<bool> {
        let repo = self.repo();
        Ok(self.task.is_sandboxed()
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
