//! Counts, lists and durations, as a sentence has them.

use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// How many things are named before the rest are only counted.
const NAMED: usize = 10;

/// "1 commit", "2 commits".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a, b and 3 more".
pub fn listed(items: &[String]) -> String {
    match items.split_at(items.len().min(NAMED)) {
        (all, []) => all.join(", "),
        (first, rest) => format!("{} and {} more", first.join(", "), rest.len()),
    }
}

pub fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.display().to_string()).collect()
}

/// Parses `90s`, `5m`, `1h30m`, `7d`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let (count, unit) = text.strip_suffix('d').map_or((text, 1), |days| (days, 24 * 60 * 60));
    let whole = count.parse().ok().map(|count: u32| Duration::from_secs(u64::from(count) * unit));
    whole
        .or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok())
        .ok_or("expected a duration such as 90s, 5m or 1h30m")
}

/// "$1.20". An amount below a cent does not show as nothing.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

/// "2026-03-01 09:30", by the local clock.
pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %R").to_string()
}

/// "1h 30m".
pub fn duration(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}
