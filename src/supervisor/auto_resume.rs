//! Going on after a usage limit or an outage. The supervisor stays for that, since it has the environment.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::Supervisor;
use super::soldier::Soldier;
use crate::harness::TemporaryError;
use crate::store::Lock;
use crate::task::turn::verdict::Ending;
use crate::task::{Task, Transition};

const RETRY_WAITS: [SignedDuration; 3] =
    [SignedDuration::from_secs(10), SignedDuration::from_mins(1), SignedDuration::from_mins(5)];

/// Between two soldiers' returns, so that they do not hit the next limit together.
const SPACING: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    resumes_at: Option<Timestamp>,
    retries: usize,
}

impl Plan {
    fn after(error: Option<TemporaryError>, retries: usize, now: Timestamp) -> Self {
        match error {
            None | Some(TemporaryError::UsageLimit(None)) => Self::default(),
            Some(TemporaryError::UsageLimit(Some(reset))) if reset > now => {
                Self { resumes_at: Some(reset), retries: 0 }
            }
            // That includes a limit which should be over.
            Some(_) => RETRY_WAITS.get(retries).map_or_else(Self::default, |wait| Self {
                resumes_at: now.checked_add(*wait).ok(),
                retries: retries + 1,
            }),
        }
    }

    /// Call it once the task has its status.
    pub fn record(self, task: &mut Task) {
        let notes = &mut task.internal.soldier;
        (notes.resumes_at, notes.retries) = (self.resumes_at, self.retries);
    }
}

impl Supervisor<'_> {
    pub(super) fn plan_resuming(&self, task: &Task, ending: &Ending, soldier: &Soldier) -> Plan {
        let Ending::Error(error) = ending else { return Plan::default() };
        let now = ZonedDateTime::now();
        let error = TemporaryError::of(error, &now).map(|error| match error {
            TemporaryError::UsageLimit(in_words) => {
                TemporaryError::UsageLimit(soldier.limit_resets_at.or(in_words))
            }
            TemporaryError::Outage => error,
        });
        // A tool call shows that the model was back, so this outage is a new one.
        let retries = if soldier.has_acted { 0 } else { task.internal.soldier.retries };
        Plan::after(error.filter(|_| self.may_resume(task)), retries, now.timestamp())
    }

    fn may_resume(&self, task: &Task) -> bool {
        task.settings(&self.records.home).is_ok_and(|settings| settings.auto_resume)
    }

    /// Sets the task going, unless somebody has acted on it or is doing so.
    pub(super) fn resume(&self, task: &Task) -> Result<()> {
        let _one_at_a_time = Lock::acquire(&self.records.home.resume_lock())?;
        thread::sleep(SPACING);
        let Some(_lock) = self.records.try_lock(task)? else { return Ok(()) };
        let resume = |task: &mut Task| {
            if task.resumes_at().is_none() {
                return Ok(());
            }
            if !self.may_resume(task) {
                task.give_up_resuming();
                return Ok(());
            }
            self.log.note("goes on by itself");
            task.attempt.orders.resume();
            task.apply(Transition::Continue { has_started: true })
        };
        self.update(resume).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_or_a_limit_that_should_be_over_is_tried_three_times_with_growing_waits() {
        let now = Timestamp::UNIX_EPOCH;
        for error in [TemporaryError::Outage, TemporaryError::UsageLimit(Some(now))] {
            let next = |plan: &Plan| Some(Plan::after(Some(error), plan.retries, now));
            let plans = std::iter::successors(next(&Plan::default()), next).take(4);
            let waits: Vec<_> =
                plans.map(|plan| plan.resumes_at.map(Timestamp::as_second)).collect();
            assert_eq!(waits, [Some(10), Some(60), Some(300), None]);
        }
    }
}
