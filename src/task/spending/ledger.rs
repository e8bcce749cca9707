//! When, where and on which model usage arose. A task's record has only its sum.
//!
//! A file has one writer, the supervisor of its task, and outlives the task.

use anyhow::Result;
use jiff::civil::Date;
use jiff::{Timestamp, Unit, ZonedDateTime, ZonedDateTimeRound};
use serde::{Deserialize, Serialize};

use crate::harness::UsageTotals;
use crate::project::HarnessName;
use crate::store::{Document, Home, Listing, ProjectKey, TaskId, Unknown};
use crate::task::{Records, Task, Usage};

/// One task's usage on one local day.
#[derive(Serialize, Deserialize)]
pub struct Sheet {
    pub day: Date,
    pub project: ProjectKey,
    pub task: TaskId,
    pub entries: Vec<Entry>,
    /// The task's sum when the last entry was made.
    counted_up_to: Option<UsageTotals>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Sheet {}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    hour: Timestamp,
    pub harness: HarnessName,
    pub model: Option<String>,
    pub usage: Usage,
    #[serde(flatten)]
    unknown: Unknown,
}

/// Counts what the task's sum has grown by since it was `before`.
///
/// A kill may come between the record and the sheet. So a sheet goes by the sum that it last saw, and
/// the next call on the same day makes up for one that was missed.
pub fn catch_up(records: &Records, task: &Task, before: UsageTotals) -> Result<()> {
    let (time, attempt) = (ZonedDateTime::now(), &task.attempt);
    let (day, hour) = (time.date(), start_of_hour(&time)?);
    let path = records.home.usage(day, task.id);
    let mut sheet = Sheet::load(&path)?.unwrap_or_else(|| Sheet {
        day,
        project: records.key.clone(),
        task: task.id,
        entries: Vec::new(),
        counted_up_to: None,
        unknown: Unknown::new(),
    });
    let now = task.used();
    let before = sheet.counted_up_to.replace(now).unwrap_or(before);
    if before == now {
        return Ok(());
    }
    let is_current = |it: &mut Entry| {
        (it.hour, it.harness, &it.model) == (hour, attempt.harness, &attempt.model)
    };
    let mut entry = sheet.entries.pop_if(is_current).unwrap_or_else(|| Entry {
        hour,
        harness: attempt.harness,
        model: attempt.model.clone(),
        usage: Usage::default(),
        unknown: Unknown::new(),
    });
    // The sum may have its cost from an earlier attempt, on a harness that tells one.
    let has_cost = attempt.counted.cost_usd.is_some() || now.cost_usd != before.cost_usd;
    entry.usage.replace(before, UsageTotals { cost_usd: now.cost_usd.filter(|_| has_cost), ..now });
    sheet.entries.push(entry);
    sheet.save(&path)
}

fn start_of_hour(time: &ZonedDateTime) -> Result<Timestamp> {
    Ok(time
        .round(ZonedDateTimeRound::new().smallest(Unit::Hour).mode(jiff::RoundMode::Trunc))?
        .timestamp())
}

pub fn of_day(home: &Home, day: Date) -> Result<Listing<Sheet>> {
    Sheet::load_all(&home.usage_of(day))
}

/// All from the start of the hour in which `start` lies.
pub fn since(home: &Home, start: &ZonedDateTime) -> Result<Listing<Sheet>> {
    let (hour, mut all) = (start_of_hour(start)?, Listing::default());
    for day in home.usage_days()?.into_iter().filter(|day| *day >= start.date()) {
        let Listing { found, damaged } = of_day(home, day)?;
        all.found.extend(found);
        all.damaged.extend(damaged);
    }
    for sheet in &mut all.found {
        sheet.entries.retain(|entry| entry.hour >= hour);
    }
    Ok(all)
}

pub fn sum<'a>(sheets: impl IntoIterator<Item = &'a Sheet>) -> Usage {
    sheets.into_iter().flat_map(|sheet| &sheet.entries).map(|entry| &entry.usage).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::test_project::{TestProject, bare_task};

    /// Adds a request to the record, and gives the sum as it was.
    fn spend(task: &mut Task, cost_usd: Option<f64>) -> UsageTotals {
        let (before, none) = (task.used(), UsageTotals::default());
        task.recount_usage(none, UsageTotals { output: 10, cost_usd, ..none });
        before
    }

    fn entries(records: &Records) -> Vec<Entry> {
        let days = records.home.usage_days().unwrap().into_iter();
        let sheets = days.flat_map(|day| of_day(&records.home, day).unwrap().found);
        sheets.flat_map(|sheet| sheet.entries).collect()
    }

    #[test]
    fn growth_counts_once_however_often_it_is_told() {
        let project = TestProject::new();
        let (records, mut task) = (project.records(), bare_task());

        for times in [1, 2, 0, 1] {
            let before = spend(&mut task, Some(0.25));
            (0..times).for_each(|_| catch_up(&records, &task, before).unwrap());
        }

        let counted: Usage = entries(&records).iter().map(|entry| &entry.usage).sum();
        assert_eq!((counted.output_tokens, counted.cost_usd), (40, Some(1.0)));
    }

    #[test]
    fn a_cost_counts_though_its_conversation_is_forgotten_since() {
        let project = TestProject::new();
        let (records, mut task) = (project.records(), bare_task());
        let before = spend(&mut task, Some(0.25));
        task.forget_conversation();

        catch_up(&records, &task, before).unwrap();

        assert_eq!(entries(&records)[0].usage.cost_usd, Some(0.25));
    }

    #[test]
    fn an_earlier_attempt_adds_neither_its_tokens_nor_a_cost() {
        let project = TestProject::new();
        let (records, mut task) = (project.records(), bare_task());
        spend(&mut task, Some(0.25));
        task.forget_conversation();

        let before = spend(&mut task, None);
        catch_up(&records, &task, before).unwrap();

        let [Entry { usage, .. }] = &entries(&records)[..] else { panic!("not one entry") };
        assert_eq!((usage.output_tokens, usage.cost_usd), (10, None));
    }
}
