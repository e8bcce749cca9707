//! The checks on a mission as it stands, with no rebase: at the end of its turn, or on request.

use anyhow::{Context as _, Result};

use super::checks::Checks;
use super::locked_camp::{LockedCamp, LockedTask, Uncommitted};
use super::{FixableFailure, refusals};
use crate::context::Context;
use crate::progress::Phase;
use crate::project::{Project, Settings};
use crate::refusal::{Refusal, refusal};
use crate::task::activity::TaskProgress;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::proof::{self, Proof};
use crate::task::{HeldBack, State, Target, Task, Transition};

/// For the supervisor, whose task no command can land meanwhile. Records the result.
pub fn after_turn(
    (project, task): (&Project, &Task),
    settings: &Settings,
    context: &Context,
    progress: TaskProgress,
) -> Result<Option<FixableFailure>> {
    let (Some(checks), Some(tip)) = (Checks::of(settings, false), proof::tip(&project.repo, task)?)
    else {
        return Ok(None);
    };
    let mut camp = LockedCamp::of_supervisor(project, task, context, progress)?;
    // A history of the soldier's own has no start, and can be checked all the same.
    let range =
        CommitRange::of(&project.repo, task, tip).unwrap_or(CommitRange { start: tip, tip });
    let failure = match camp.require_only(tip).and_then(|()| checks.judge(&mut camp, range)) {
        Ok(verdict) => verdict.failure,
        Err(error) => {
            let failure =
                FixableFailure::Unfinished { why: error.downcast::<Refusal>()?.to_string() };
            camp.log().note(&format!("the checks cannot run, as {failure}"));
            camp.task.internal.checks.result =
                Some(checks.result(&camp, tip, false, Some(&failure))?);
            Some(failure)
        }
    };
    camp.update(|_| Ok(())).map(|()| failure)
}

/// Runs them whatever is known, and gives the task with their result.
pub fn on_request(target: &Target, context: &Context) -> Result<Task> {
    let settings = target.task.settings(&context.home)?;
    let checks = Checks::of(&settings, true).with_context(|| {
        refusal!("the project has no checks")
            .hint("`vx init` proposes some, or list them as `checks` in .vexillum/settings.json")
    })?;
    let mut camp = LockedTask::take(target, context)?.enter(Phase::Checking)?;
    camp.require_clean(Uncommitted::Refuse)?;
    let range = camp.range()?;
    refusals::refuse_empty(&camp.task, range)?;

    camp.begin(|_| {})?;
    let verdict = checks.judge(&mut camp, range);
    let has_passed = camp.leave_after(verdict)?.result.passed;
    if has_passed
        && matches!(camp.task.state(), State::HeldBack(HeldBack { is_by_checks: true, .. }))
    {
        let summary =
            Proof::of(camp.repo(), &camp.task)?.map(|it| it.summary()).unwrap_or_default();
        camp.update(|task| task.apply(Transition::Release { summary }))?;
    }
    Ok(camp.task)
}
