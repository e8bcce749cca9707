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

/// Counts `now` in place of `before`, which are both all that one process has used.
pub fn recount(
    records: &Records,
    task: &Task,
    before: UsageTotals,
    now: UsageTotals,
) -> Result<()> {
    let (time, attempt) = (ZonedDateTime::now(), &task.attempt);
    let (day, hour) = (time.date(), start_of_hour(&time)?);
    let path = records.home.usage(day, task.id);
    let mut sheet = Sheet::load(&path)?.unwrap_or_else(|| Sheet {
        day,
        project: records.key.clone(),
        task: task.id,
        entries: Vec::new(),
        unknown: Unknown::new(),
    });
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
    entry.usage.replace(before, now);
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
