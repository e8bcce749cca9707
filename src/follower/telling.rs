//! Waking the commander about a followed pull request.

use std::time::Duration;

use anyhow::{Error, Result};

use crate::excerpt;
use crate::forge::Trouble;
use crate::refusal::Refusal;
use crate::store::TaskId;
use crate::task::{NewsKind, PullRequestNews, Records, Target, Task};

/// A forge that is away for less is not worth a wake.
const LONG_OUTAGE: Duration = Duration::from_mins(1);

/// A rate limit passes by itself within the hour.
const LONG_RATE_LIMIT: Duration = Duration::from_hours(2);

/// The prefix of the keys of an outage.
const OUTAGE: &str = "outage:";

/// As [`Task::report`], unless the task has changed since `target` was read.
pub fn report(
    target: &Target,
    kept: impl Fn(NewsKind) -> bool,
    news: Vec<PullRequestNews>,
) -> Result<()> {
    let reported = target.records().change(target.task.id, |task| {
        if task.internal.epoch == target.task.internal.epoch && task.is_followed() {
            task.report(kept, news);
        }
    });
    reported.map(drop)
}

/// Lets an event that has passed wake the commander again, should it come back.
pub fn forget(target: &Target, key: &str) -> Result<()> {
    let forgotten = target.records().change(target.task.id, |task| {
        if let Some(notes) = task.pull_request_mut() {
            notes.told.remove(key);
        }
    });
    forgotten.map(drop)
}

/// The key of something that may happen anew after each transition of the task.
pub fn own_key(what: &str, target: &Target) -> String {
    format!("{what}:{}", target.task.internal.epoch)
}

/// Gives up what the follower was at.
pub fn report_failure(target: &Target, kind: NewsKind, error: &Error) -> Result<()> {
    let news = of_error(kind, own_key(&format!("{kind:?}"), target), error);
    let reported = target.records().change(target.task.id, |task| {
        let Some(following) = task.following_mut() else { return };
        following.unpushed = None;
        if kind == NewsKind::NotBroughtHome {
            task.end_following();
        }
        task.report(|_| true, vec![news]);
    });
    reported.map(drop)
}

/// Ends the following with the last news.
pub fn end(target: &Target, kind: NewsKind) -> Result<()> {
    target.records().log(target.task.id).note(&format!("its pull request {kind}"));
    let ended = target.records().change(target.task.id, |task| {
        if task.is_followed() {
            task.end_following();
            task.report(|_| false, vec![PullRequestNews::new(kind, own_key("end", target))]);
        }
    });
    ended.map(drop)
}

/// One wake for a login that is refused, and one for anything else that lasts.
pub fn report_outage(records: &Records, id: TaskId, error: &Error, age: Duration) -> Result<()> {
    let cause = match error.downcast_ref() {
        Some(Trouble::Login(_)) => "login",
        Some(Trouble::RateLimit { .. }) if age < LONG_RATE_LIMIT => return Ok(()),
        _ if age < LONG_OUTAGE => return Ok(()),
        _ => "other",
    };
    let news = of_error(NewsKind::Unreachable, format!("{OUTAGE}{cause}"), error);
    let reported = records.change(id, |task| {
        if task.is_followed() && !task.soldier_goes_on() {
            task.report(|_| true, vec![news]);
        }
    });
    reported.map(drop)
}

pub fn forget_outage(task: &mut Task) {
    if let Some(notes) = task.pull_request_mut() {
        notes.told.retain(|key| !key.starts_with(OUTAGE));
        notes.news.retain(|news| news.kind != NewsKind::Unreachable);
    }
}

fn of_error(kind: NewsKind, key: String, error: &Error) -> PullRequestNews {
    let details = vec![excerpt::start(&format!("{error:#}"), 1000)];
    let hint = Refusal::hints_of(error).into_iter().next();
    PullRequestNews { details, hint, ..PullRequestNews::new(kind, key) }
}
