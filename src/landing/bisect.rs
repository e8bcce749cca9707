//! Finding how many missions of a batch pass the checks, with few runs of those.

use anyhow::Result;

use super::checks::{Checks, SetUpSteps, Verdict};
use super::member::Member;
use super::mission::Mission;
use crate::progress::Progress;

#[derive(Default)]
pub struct Bisection {
    /// How many, from the first, can land together.
    pub good: usize,
    /// The verdict on the last of those.
    pub pass: Option<Verdict>,
    /// The verdict on the next, which fails on top of them.
    pub failure: Option<Verdict>,
}

/// Checks the last of `members`, and if that fails halves them until the culprit is found.
pub fn find_first_failure(
    members: &mut [Member],
    checks: Checks,
    progress: &dyn Progress,
) -> Result<Bisection> {
    let (mut bisection, mut bad) = (Bisection::default(), members.len() + 1);
    // Only the first run skips set-up that may be stale: later, a false failure would blame the wrong mission.
    let (mut count, mut set_up) = (members.len(), SetUpSteps::Changed);
    while count > bisection.good {
        let Member { mission: Mission { camp, .. }, range, .. } = &mut members[count - 1];
        let verdict = match checks.earlier_pass(camp, range.tip)? {
            Some(verdict) => verdict,
            None => checks.run(camp, *range, set_up, progress)?,
        };
        if verdict.result.passed {
            (bisection.good, bisection.pass) = (count, Some(verdict));
        } else {
            (bad, bisection.failure) = (count, Some(verdict));
        }
        (count, set_up) = (bisection.good.midpoint(bad), SetUpSteps::MaybeStale);
    }

    let Some(doubtful) = bisection.failure.take_if(|verdict| verdict.is_doubtful) else {
        return Ok(bisection);
    };
    let Member { mission, range, .. } = &mut members[bad - 1];
    let verdict = checks.settle_doubt(doubtful, &mut mission.camp, *range, progress)?;
    Ok(if verdict.result.passed {
        Bisection { good: bad, pass: Some(verdict), failure: None }
    } else {
        Bisection { failure: Some(verdict), ..bisection }
    })
}
