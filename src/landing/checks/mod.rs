//! The project's `checks`, run in a camp on one commit, after any set-up that has gone out of date.

mod places;
mod run;

use anyhow::Result;

use self::places::{CheckPlace, Holder};
use self::run::{Outcome, Run};
use super::FixableFailure;
use super::locked_camp::LockedCamp;
use crate::git::{CommitId, TreeId};
use crate::progress::{Phase, Progress};
use crate::project::Settings;
use crate::task::work::commit_range::CommitRange;
use crate::task::{CheckResult, Task};

#[derive(Clone, Copy)]
pub struct Checks<'a> {
    settings: &'a Settings,
    /// Whether an earlier pass counts for nothing.
    recheck: bool,
}

/// Which steps of the set-up run before the checks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SetUpSteps {
    /// Those whose inputs have changed.
    Changed,
    /// Also those that may be out of date.
    MaybeStale,
}

pub struct Verdict {
    pub result: CheckResult,
    /// None, if they have passed.
    pub failure: Option<FixableFailure>,
    /// Whether the failure may be that of a set-up which is out of date.
    pub is_doubtful: bool,
    /// Whether the files had passed before, so that nothing ran.
    pub is_earlier: bool,
}

impl<'a> Checks<'a> {
    /// None, if the project has no checks.
    pub fn of(settings: &'a Settings, recheck: bool) -> Option<Self> {
        (!settings.checks.is_empty()).then_some(Self { settings, recheck })
    }

    pub fn count(self) -> usize {
        self.settings.checks.len()
    }

    /// What these checks last made of `task`, if that was with the files of `tree`.
    pub fn known_result(self, task: &Task, tree: TreeId) -> Option<&CheckResult> {
        let result = task.internal.checks.result.as_ref().filter(|_| !self.recheck)?;
        let is_of_tree =
            result.tree == tree && result.put_back.is_none() && !result.could_not_run();
        (is_of_tree && result.steps == self.settings.checks_digest()).then_some(result)
    }

    /// The verdict on `commit`, if its files have passed before.
    pub fn earlier_pass(self, camp: &LockedCamp, commit: CommitId) -> Result<Option<Verdict>> {
        let known = self.known_result(&camp.task, camp.repo().tree_of(commit)?);
        Ok(known.filter(|result| result.passed).map(|result| Verdict {
            result: CheckResult { commit, ..result.clone() },
            failure: None,
            is_doubtful: false,
            is_earlier: true,
        }))
    }

    pub fn await_place(self, camp: &LockedCamp, progress: &dyn Progress) -> Result<CheckPlace> {
        progress.enter(Phase::Checking);
        let (name, log) = (camp.task.name.to_string(), camp.project.store.run(camp.task.id).log());
        CheckPlace::take(&camp.project.home, self.settings, &Holder { name, log }, progress)
    }

    /// Judges `range`, which is checked out, and notes the result for the mission.
    pub fn judge(self, camp: &mut LockedCamp, range: CommitRange) -> Result<Verdict> {
        let progress = &camp.progress.clone();
        let verdict = if let Some(verdict) = self.earlier_pass(camp, range.tip)? {
            verdict
        } else {
            let _place = self.await_place(camp, progress)?;
            let verdict = self.run(camp, range, SetUpSteps::Changed, progress)?;
            self.settle_doubt(verdict, camp, range, progress)?
        };
        camp.task.internal.checks.result = Some(verdict.result.clone());
        Ok(verdict)
    }

    /// Before anybody is blamed, a doubtful failure is tried once more after the set-up.
    pub fn settle_doubt(
        self,
        verdict: Verdict,
        camp: &mut LockedCamp,
        range: CommitRange,
        progress: &dyn Progress,
    ) -> Result<Verdict> {
        if !verdict.is_doubtful {
            return Ok(verdict);
        }
        camp.log().note("the set-up may be out of date, so the checks are tried again after it");
        self.run(camp, range, SetUpSteps::MaybeStale, progress)
    }

    /// Runs them on `range`, which is checked out, until one fails. The caller has a [`CheckPlace`].
    pub fn run(
        self,
        camp: &mut LockedCamp,
        range: CommitRange,
        set_up: SetUpSteps,
        progress: &dyn Progress,
    ) -> Result<Verdict> {
        // Taken first, since a companion's camp may change while they run.
        let (steps, other_camp) =
            (self.settings.checks_digest(), self.settings.other_camp_digest());
        let Outcome { failure, skipped_set_up, flaky, put_back } =
            Run::new(camp, self.settings, range, progress)
                .set_up_and_check(set_up, self.recheck)?;
        let is_doubtful = failure.is_some() && skipped_set_up;
        // It may be the camp that is at fault, and not the mission.
        if failure.is_some()
            && !is_doubtful
            && camp.task.machine().is_none()
            && let Some(missing) = camp.redirect.missing_from_camp_now()
        {
            camp.warn(&missing);
        }
        if !skipped_set_up && failure.as_ref().is_none_or(|it| !it.is_of_set_up()) {
            camp.task.internal.checks.set_up_on = Some(range.start);
            camp.task.internal.checks.set_up_with = other_camp;
        }
        let result =
            self.result(camp, range.tip, failure.is_none(), failure.as_ref().or(flaky.as_ref()))?;
        Ok(Verdict {
            result: CheckResult { steps, put_back, ..result },
            failure,
            is_doubtful,
            is_earlier: false,
        })
    }

    pub fn result(
        self,
        camp: &LockedCamp,
        commit: CommitId,
        passed: bool,
        failure: Option<&FixableFailure>,
    ) -> Result<CheckResult> {
        let (tree, steps) = (camp.repo().tree_of(commit)?, self.settings.checks_digest());
        Ok(CheckResult {
            commit,
            tree,
            steps,
            passed,
            failure: failure.map(Into::into),
            put_back: None,
        })
    }
}
