//! The file by which a soldier says that it waits for something, and has not simply stopped.

use std::fs;
use std::path::Path;

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::question::marked;
use crate::excerpt;
use crate::store::input;

const DEFAULT_LENGTH: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    pub why: String,
    pub until: Timestamp,
}

impl Pause {
    /// The pause in the file at `path`, whether or not it still holds.
    pub fn read(path: &Path) -> Option<Self> {
        let written = fs::metadata(path).ok()?.modified().ok()?.try_into().ok()?;
        let bytes = input::bytes(path).ok()??;
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, written, &TimeZone::system())
    }

    pub(in crate::task) fn parse(text: &str, written: Timestamp, zone: &TimeZone) -> Option<Self> {
        let field = |name| text.lines().find_map(|line| marked(line, name));
        let why = excerpt::start(field("paused")?, 300);
        let until = field("until").and_then(|time| moment(time, written, zone));
        // A time that had passed already would have the soldier told to go on without end.
        let until = until.filter(|until| *until > written);
        Some(Self { why, until: until.or(written.checked_add(DEFAULT_LENGTH).ok())? })
    }
}

/// A time as a model may write it: with an offset, by the local clock, or as a duration.
fn moment(text: &str, written: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let text = text.trim_matches(['`', '*', '.']);
    let local = |time: DateTime| zone.to_timestamp(time).ok();
    let next = |time: Time| {
        let today = zone.to_datetime(written).date();
        let later_today = local(today.to_datetime(time)).filter(|moment| *moment > written);
        later_today.or_else(|| local(today.tomorrow().ok()?.to_datetime(time)))
    };
    text.parse()
        .ok()
        .or_else(|| local(text.parse().ok()?))
        .or_else(|| next(text.parse().ok().filter(|_| text.contains(':'))?))
        .or_else(|| next(Time::strptime("%H:%M", text).ok()?))
        .or_else(|| written.checked_add(text.parse::<SignedDuration>().ok()?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Pause> {
        Pause::parse(
            text,
            "2030-01-01T10:00:00Z".parse().unwrap(),
            &TimeZone::fixed(jiff::tz::offset(2)),
        )
    }

    #[test]
    fn a_pause_holds_until_its_time_or_for_half_an_hour() {
        for (until, expected) in [
            ("", "2030-01-01T10:30:00Z"),
            ("until: CI is green", "2030-01-01T10:30:00Z"),
            ("until: 2020-01-01T00:00:00Z", "2030-01-01T10:30:00Z"),
            ("until: 15", "2030-01-01T10:30:00Z"),
            ("until: 2030-01-01T15:00:00Z", "2030-01-01T15:00:00Z"),
            ("until: 2030-01-01 15:00", "2030-01-01T13:00:00Z"),
            ("until: 12:45", "2030-01-01T10:45:00Z"),
            ("until: 11:00", "2030-01-02T09:00:00Z"),
            ("until: 9:05", "2030-01-02T07:05:00Z"),
            ("**until**: `12:45`.", "2030-01-01T10:45:00Z"),
            ("until: 10 minutes", "2030-01-01T10:10:00Z"),
        ] {
            let pause = parse(&format!("\u{feff}paused: CI runs\r\n{until}")).unwrap();
            assert_eq!(
                (pause.why.as_str(), pause.until.to_string().as_str()),
                ("CI runs", expected),
                "{until}"
            );
        }
    }

    #[test]
    fn a_file_without_its_first_word_is_no_pause() {
        assert_eq!(parse("until: 10m"), None);
    }
}
