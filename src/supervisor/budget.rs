//! Holding a turn to the task's budget and the day's.

use std::mem;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::soldier::Soldier;
use super::{POLL_INTERVAL, Supervisor};
use crate::harness::UsageTotals;
use crate::os::watch::Deadline;
use crate::project::Settings;
use crate::task::spending::budget;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// The request that reached the budget may have been the turn's last.
const GRACE: Duration = Duration::from_secs(2);

pub struct BudgetWatch {
    /// The last that could be read.
    settings: Option<Settings>,
    has_limit: bool,
    looked_at: Instant,
    seen: Option<UsageTotals>,
    /// Working time that is not yet in the record.
    worked: Duration,
    reached: Option<(String, Deadline)>,
}

impl BudgetWatch {
    pub fn new() -> Self {
        let (looked_at, worked) = (Instant::now(), Duration::ZERO);
        Self { settings: None, has_limit: false, looked_at, seen: None, worked, reached: None }
    }

    /// How long the supervisor may sleep.
    pub fn interval(&self) -> Duration {
        if self.has_limit { LOOK_INTERVAL } else { POLL_INTERVAL }
    }

    /// Why the soldier must be halted now. A tool's call or result shows that the turn is not ending.
    pub fn halts(&mut self, is_tool_event: bool) -> Option<String> {
        let due = self.reached.take_if(|(_, grace)| is_tool_event || grace.left().is_none());
        due.map(|(why, _)| why)
    }
}

impl Supervisor<'_> {
    /// Looks at the budget, if the soldier has used more or a second has passed.
    pub(super) fn watch_budget(&self, watch: &mut BudgetWatch, soldier: &Soldier) -> Result<()> {
        let has_used_more = watch.seen.replace(soldier.counted) != Some(soldier.counted);
        if watch.reached.is_some() || !(has_used_more || watch.looked_at.elapsed() >= LOOK_INTERVAL)
        {
            return Ok(());
        }
        let (home, mut task) = (&self.records.home, self.task()?);
        let elapsed = mem::replace(&mut watch.looked_at, Instant::now()).elapsed();
        watch.settings = task.settings(home).ok().or(watch.settings.take());
        let Some(settings) = &watch.settings else { return Ok(()) };
        let own = budget::of(&task, settings);
        watch.has_limit = !own.or(settings.daily_budget).is_unlimited();
        let lacks_cost = soldier.counted.output > 0 && soldier.counted.cost_usd.is_none();
        if lacks_cost && let Some(warning) = budget::warning_of_missing_cost(&task, settings) {
            self.warn(warning)?;
        }
        if own.time.is_some() && soldier.requests.is_empty() {
            watch.worked += elapsed;
        }
        task.internal.budget.worked += watch.worked;
        let why = budget::reached(home, &task, settings)?;
        watch.reached = why.map(|why| (why, Deadline::after(Some(GRACE))));
        if watch.reached.is_some() || watch.worked >= POLL_INTERVAL {
            self.record_working_time(watch)?;
        }
        Ok(())
    }

    pub(super) fn record_working_time(&self, watch: &mut BudgetWatch) -> Result<()> {
        let worked = mem::take(&mut watch.worked);
        if !worked.is_zero() {
            self.change(|task| task.internal.budget.worked += worked)?;
        }
        Ok(())
    }
}
