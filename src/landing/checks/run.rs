//! One pass through the steps. The first that fails ends it, with a [`FixableFailure`].

use anyhow::Result;

use super::SetUpSteps;
use crate::camp::{CampRunner, FailedStep};
use crate::git::CommitId;
use crate::landing::FixableFailure;
use crate::landing::locked_camp::LockedCamp;
use crate::progress::{self, Phase, Progress};
use crate::project::{Settings, Step};
use crate::task::work::commit_range::CommitRange;

pub struct Run<'a> {
    camp: &'a LockedCamp<'a>,
    runner: CampRunner<'a>,
    range: CommitRange,
    progress: &'a dyn Progress,
    ran_set_up: bool,
    outcome: Outcome,
}

#[derive(Default)]
pub struct Outcome {
    pub failure: Option<FixableFailure>,
    /// Whether a step was left out that may be out of date.
    pub skipped_set_up: bool,
    /// The first failure that a retry did not repeat.
    pub flaky: Option<FixableFailure>,
    /// The commit that keeps the first change to the camp during a check.
    pub put_back: Option<CommitId>,
}

impl<'a> Run<'a> {
    pub fn new(
        camp: &'a LockedCamp,
        settings: &'a Settings,
        range: CommitRange,
        progress: &'a dyn Progress,
    ) -> Self {
        let runner = camp.runner(settings, &camp.context.environment);
        Self { camp, runner, range, progress, ran_set_up: false, outcome: Outcome::default() }
    }

    pub fn set_up_and_check(mut self, set_up: SetUpSteps, recheck: bool) -> Result<Outcome> {
        if let Err(error) = self.set_up(set_up).and_then(|()| self.check_all(recheck)) {
            self.outcome.failure = Some(error.downcast()?);
        }
        Ok(self.outcome)
    }

    fn set_up(&mut self, which: SetUpSteps) -> Result<()> {
        let is_rebased = self.camp.task.internal.checks.set_up_on != Some(self.range.start);
        let has_other_camp_changed =
            self.runner.settings.other_camp_digest() != self.camp.task.internal.checks.set_up_with;
        for step in &self.runner.settings.setup {
            let is_outdated =
                has_other_camp_changed || (step.inputs.is_some() && !self.runner.can_skip(step)?);
            let is_doubtful = step.inputs.is_some() || is_rebased || self.ran_set_up;
            if !is_outdated && (!is_doubtful || which == SetUpSteps::Changed) {
                self.outcome.skipped_set_up |= is_doubtful;
                continue;
            }
            self.camp.refuse_inexact()?;
            self.progress.enter(Phase::Setup);
            self.progress.step(&format!("Setting up {}: {}", self.camp.task.name, step.run));
            self.ran_set_up = true;
            self.runner.forget_what_follows(step)?;
            if let (Some(failed), _) = self.run_step("set-up command", step)? {
                return Err(FixableFailure::of_step(failed, true).into());
            }
        }
        Ok(())
    }

    fn check_all(&mut self, recheck: bool) -> Result<()> {
        let (camp, checks) = (self.camp, &self.runner.settings.checks);
        self.progress.enter(Phase::Checking);
        for (at, check) in checks.iter().enumerate() {
            let status = camp.refuse_inexact()?;
            if at == 0 && camp.task.machine().is_none() {
                for warning in camp.redirect.isolation_warnings(&status, checks) {
                    camp.warn(&warning);
                }
            }
            if !recheck && self.runner.can_skip_check(check)? {
                self.runner.note_skipped(check);
                continue;
            }
            let name = &camp.task.name;
            self.progress.step(&format!(
                "Checking {name} ({}/{}): {}",
                at + 1,
                checks.len(),
                check.run
            ));
            self.check_with_retries(check)?;
        }
        Ok(())
    }

    fn check_with_retries(&mut self, check: &Step) -> Result<()> {
        let mut retries = 0..check.retries;
        while let Some(failed) = self.run_check(check)? {
            let failure = FixableFailure::of_step(failed, false);
            if retries.next().is_none() {
                return Err(failure.into());
            }
            self.outcome.flaky.get_or_insert(failure);
        }
        Ok(())
    }

    fn run_check(&mut self, check: &Step) -> Result<Option<FailedStep>> {
        let (mut failed, mut changes) = self.run_step("check", check)?;
        self.outcome.put_back = self.outcome.put_back.or(changes.map(|it| it.saved));
        // A check seldom commits, so that was likely somebody else, whose files it has judged.
        if changes.is_some_and(|it| it.has_commits) {
            (failed, changes) = self.run_step("check", check)?;
        }
        if changes.is_some() {
            self.runner.forget(check)?;
        }
        Ok(failed)
    }

    fn run_step(&self, what: &str, step: &Step) -> Result<(Option<FailedStep>, Option<PutBack>)> {
        let commit = self.range.tip;
        let ran = self.runner.run(&format!("{what} on {}", commit.short()), step, self.progress);
        let has_commits = self.camp.head().ok() != Some(commit);
        // After each, so that the next one too sees just what is to land.
        let saved = self.camp.put_back(commit, &format!("the {what} `{}`", step.run))?;
        // A step that `vx stop` has ended has not failed.
        progress::refuse_cancelled(self.progress)?;
        let failed = ran.err().map(anyhow::Error::downcast).transpose()?;
        Ok((failed, saved.map(|saved| PutBack { saved, has_commits })))
    }
}

/// What changed in the camp while a step ran.
#[derive(Clone, Copy)]
struct PutBack {
    saved: CommitId,
    has_commits: bool,
}
