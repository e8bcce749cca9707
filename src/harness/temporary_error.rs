//! Telling from a harness's error whether waiting will help, and for how long.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::errors::{MODEL_ERROR, USAGE_LIMIT, error_status_in};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemporaryError {
    /// With when it resets, if its words say.
    UsageLimit(Option<Timestamp>),
    /// The model is overloaded, or cannot be reached.
    Outage,
}

impl TemporaryError {
    /// `error` is as a session has put it.
    pub fn of(error: &str, now: &ZonedDateTime) -> Option<Self> {
        let (kind, message) = error.split_once(": ")?;
        match kind {
            USAGE_LIMIT => Some(Self::UsageLimit(Self::reset_in(message, now))),
            MODEL_ERROR if is_outage(&message.to_lowercase()) => Some(Self::Outage),
            _ => None,
        }
    }

    /// The time that a provider's `message` names for the end of a limit.
    pub fn reset_in(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
        // "ry" and "etry" match "Try", "try", "Retry" and "retry".
        let after = |cues: &[&str]| cues.iter().find_map(|cue| Some(message.split_once(cue)?.1));
        let by_clock = || clock_time(after(&["resets ", "ry again at "])?, now);
        let by_duration = || {
            let wait = duration(after(&["ry again in ", "etry in ", "reset after "])?)?;
            now.timestamp().checked_add(wait).ok()
        };
        by_clock().or_else(by_duration)
    }
}

fn is_outage(message: &str) -> bool {
    let signs = [
        "overloaded",
        "connection",
        "econn",
        "enotfound",
        "fetch failed",
        "timed out",
        "stream disconnected",
        "unable to connect",
        "high demand",
    ];
    error_status_in(message).is_some_and(|status| status >= 500)
        || signs.iter().any(|sign| message.contains(sign))
}

/// "12.5s", "~5 min" or "2h3m", before anything else.
fn duration(text: &str) -> Option<SignedDuration> {
    let words: Vec<_> = text.trim_start_matches('~').split_whitespace().take(6).collect();
    let mut starts = (1..=words.len()).rev().map(|count| words[..count].join(" "));
    starts.find_map(|start| start.trim_end_matches(|c: char| !c.is_alphanumeric()).parse().ok())
}

/// "9:32am (Asia/Tokyo)", "Jan 2 at 9am" or "Jan 2nd, 2027 9:32 AM". It leaves the seconds out, so
/// the limit is over only a minute later.
fn clock_time(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let named =
        text.split_once('(').and_then(|(_, rest)| TimeZone::get(rest.split_once(')')?.0).ok());
    let now = named.map_or_else(|| now.clone(), |zone| now.with_time_zone(zone));
    let text = text.to_lowercase().replace(" am", "am").replace(" pm", "pm");
    let words: Vec<_> =
        text.split([' ', ',', '.']).filter(|word| !word.is_empty()).take(5).collect();
    let time_in =
        |word: &str| Time::strptime("%I:%M%p", word).or_else(|_| Time::strptime("%I%p", word)).ok();
    let (at, time) = words.iter().enumerate().find_map(|(at, word)| Some((at, time_in(word)?)))?;
    let days = match words[..at] {
        [] => [Some(now.date()), now.date().tomorrow().ok()],
        [month, day, ..] => [now.year(), now.year() + 1].map(|year| {
            let day = day.trim_end_matches(char::is_alphabetic);
            Date::strptime("%Y %b %d", format!("{year} {month} {day}")).ok()
        }),
        [_] => return None,
    };
    let ends = days.into_iter().flatten().filter_map(|day| {
        now.time_zone().to_timestamp(day.to_datetime(time)).ok()?.checked_add(MINUTE).ok()
    });
    // One that has only just passed is not tomorrow's.
    ends.into_iter().find(|end| end.duration_since(now.timestamp()) > -MINUTE * 5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_read_as_each_provider_words_it() {
        let now: ZonedDateTime = "2030-12-30T22:00[Europe/Paris]".parse().unwrap();
        for (message, reset) in [
            (
                "You've hit your 5-hour limit · resets 9:32am (Asia/Tokyo) (rate_limit)",
                "2030-12-31T00:33Z",
            ),
            ("limit · resets 3am (Europe/Paris)", "2030-12-31T02:01Z"),
            ("limit · resets 9:58pm", "2030-12-30T20:59Z"),
            ("weekly limit · resets Jan 2 at 9am (UTC)", "2031-01-02T09:01Z"),
            ("purchase more credits or try again at 11:05 PM.", "2030-12-30T22:06Z"),
            ("Try again at Jan 2nd, 2031 12:30 AM.", "2031-01-01T23:31Z"),
            ("Please retry in 12.5s.\"}", "2030-12-30T21:00:12.5Z"),
            ("Try again in ~5 min. Or upgrade.", "2030-12-30T21:05Z"),
            ("Your quota will reset after 2h3m4s.", "2030-12-30T23:03:04Z"),
        ] {
            assert_eq!(
                TemporaryError::reset_in(message, &now),
                Some(reset.parse().unwrap()),
                "{message}"
            );
        }
        for message in ["slow down", "resets soon", "try again in a moment", "resets 25:99pm"] {
            assert_eq!(TemporaryError::reset_in(message, &now), None, "{message}");
        }
    }

    #[test]
    fn only_what_may_pass_is_an_outage() {
        let of = |error| TemporaryError::of(error, &ZonedDateTime::now());
        assert_eq!(of("model error: API Error: 529 busy"), Some(TemporaryError::Outage));
        assert_eq!(
            of("model error: Connection refused (ECONNREFUSED)"),
            Some(TemporaryError::Outage)
        );
        assert_eq!(of("model error: 400 over 512 images"), None);
        assert_eq!(of("its script exited with status 1: connection refused"), None);
    }
}
