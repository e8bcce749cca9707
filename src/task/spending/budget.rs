//! Whether a task has reached its own budget or the day's, and granting it more.

use anyhow::Result;
use jiff::ZonedDateTime;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::ledger;
use crate::harness::{self, Metering};
use crate::project::{Budget, HarnessName, Settings, Spent};
use crate::store::{Document, Home};
use crate::task::{Task, Usage};

/// What had been spent on a day when the general last granted more.
#[derive(Default, Serialize, Deserialize)]
struct DailyGrant {
    spent: Spent,
}

impl Document for DailyGrant {}

pub fn of(task: &Task, settings: &Settings) -> Budget {
    task.internal.budget.own.or(settings.budget)
}

/// Why the task may not go on, if it may not.
pub fn reached(home: &Home, task: &Task, settings: &Settings) -> Result<Option<String>> {
    match own_reached(task, settings) {
        Some(limit) => Ok(Some(format!("it has reached its budget of {limit}"))),
        None => daily_reached(home, task, settings),
    }
}

fn own_reached(task: &Task, settings: &Settings) -> Option<String> {
    of(task, settings).reached_by(spent_by(task).since(task.internal.budget.granted_at))
}

/// A script costs nothing, and so is not held up.
pub fn daily_reached(home: &Home, task: &Task, settings: &Settings) -> Result<Option<String>> {
    if settings.daily_budget.is_unlimited() || task.attempt.harness == HarnessName::Shell {
        return Ok(None);
    }
    let today = ZonedDateTime::now().date();
    let granted_at = DailyGrant::load(&home.usage_grant(today))?.unwrap_or_default().spent;
    let limit = settings.daily_budget.reached_by(spent_on(home, today)?.since(granted_at));
    Ok(limit.map(|limit| format!("your tasks have reached the daily budget of {limit}")))
}

/// Lets the task's budget count anew from now if that is reached, or else the day's.
pub fn grant_more(home: &Home, task: &mut Task) -> Result<()> {
    let settings = task.settings(home)?;
    if own_reached(task, &settings).is_some() {
        task.internal.budget.granted_at = spent_by(task);
    } else if daily_reached(home, task, &settings)?.is_some() {
        let today = ZonedDateTime::now().date();
        DailyGrant { spent: spent_on(home, today)? }.save(&home.usage_grant(today))?;
    }
    Ok(())
}

fn spent_by(task: &Task) -> Spent {
    Spent {
        time: task.internal.budget.worked,
        ..task.usage.as_ref().map(Usage::spent).unwrap_or_default()
    }
}

fn spent_on(home: &Home, day: Date) -> Result<Spent> {
    Ok(ledger::sum(&ledger::of_day(home, day)?.found).spent())
}

/// Each limit that cannot hold, since the task's harness does not tell enough.
pub fn warnings(task: &Task, settings: &Settings) -> Vec<String> {
    let (name, budget) = (task.attempt.harness, of(task, settings).or(settings.daily_budget));
    let metering = metering(task);
    let usd = match metering {
        Metering::Tokens | Metering::TokensAfterTurn => {
            Some(format!("{name} tells no cost, so a budget in `usd` cannot hold for it"))
        }
        Metering::Unknown => Some(format!("a budget in `usd` holds only if {name} tells its cost")),
        Metering::Cost | Metering::Free => None,
    };
    let is_late = matches!(metering, Metering::TokensAfterTurn | Metering::Unknown);
    let tokens = is_late.then(|| {
        format!(
            "{name} tells its tokens only after a turn, so only then does a budget in `tokens` hold"
        )
    });
    budget.usd.and(usd).into_iter().chain(budget.tokens.and(tokens)).collect()
}

/// For a soldier that has used tokens and told no cost, as an old Claude Code does.
pub fn warning_of_missing_cost(task: &Task, settings: &Settings) -> Option<&'static str> {
    let is_news = of(task, settings).or(settings.daily_budget).usd.is_some()
        && metering(task) == Metering::Cost;
    is_news.then_some(
        "this version of its harness tells no cost as it works, so a budget in `usd` cannot hold",
    )
}

fn metering(task: &Task) -> Metering {
    harness::built_in(task.attempt.harness).map_or(Metering::Unknown, |harness| harness.metering())
}
