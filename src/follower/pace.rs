//! How long a follower waits before it asks again.

use std::time::Duration;

use anyhow::Error;
use jiff::Timestamp;

use crate::forge::Trouble;

const SHORTEST: Duration = Duration::from_secs(2);
const LONGEST_WHILE_BUSY: Duration = Duration::from_secs(30);
const LONGEST_WHILE_QUIET: Duration = Duration::from_mins(2);
const LONGEST_AFTER_ERROR: Duration = Duration::from_mins(5);

/// A check that has run for this long waits for a person.
const LONGEST_BUSY: Duration = Duration::from_hours(1);

/// What each other followed pull request adds to the pause of a quiet one. So however many they are,
/// together they are looked at some 500 times an hour.
const SHARE: Duration = Duration::from_secs(7);

/// A quiet pull request has its checks and reviews read at every tenth look. The others cost one request.
const LOOKS_PER_INSPECTION: u32 = 10;

#[derive(Default)]
pub struct Pace {
    changed_at: Option<Timestamp>,
    /// How many other pull requests are followed on this machine.
    pub others: u32,
}

/// Since when every step has failed.
pub struct Outage(Timestamp);

impl Pace {
    pub fn note_change(&mut self) {
        self.changed_at = Some(Timestamp::now());
    }

    /// It `is_busy` while the forge works on it: it runs CI, or has yet to see a push.
    pub fn pause(&self, is_busy: bool) -> Duration {
        self.pause_after(self.changed_at.map(since).unwrap_or_default(), is_busy)
    }

    fn pause_after(&self, quiet: Duration, is_busy: bool) -> Duration {
        if is_busy && quiet < LONGEST_BUSY {
            return (quiet / 4).clamp(SHORTEST, LONGEST_WHILE_BUSY);
        }
        (quiet / 4).clamp(SHORTEST, LONGEST_WHILE_QUIET).max(SHARE * self.others)
    }

    /// For how long the checks and reviews of a quiet pull request that has not changed are believed.
    pub fn life_of_inspection(&self) -> Duration {
        SHARE * self.others * LOOKS_PER_INSPECTION
    }
}

impl Outage {
    pub fn begin() -> Self {
        Self(Timestamp::now())
    }

    pub fn age(&self) -> Duration {
        since(self.0)
    }

    pub fn pause_after(&self, error: &Error) -> Duration {
        match error.downcast_ref() {
            Some(Trouble::RateLimit { until }) => {
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default()
                    + SHORTEST
            }
            _ => (self.age() / 2).clamp(SHORTEST, LONGEST_AFTER_ERROR),
        }
    }
}

pub fn since(time: Timestamp) -> Duration {
    Timestamp::now().duration_since(time).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_asks_less_often_the_longer_nothing_happens_and_the_more_there_are() {
        let seconds = |others, quiet, is_busy| {
            Pace { others, changed_at: None }
                .pause_after(Duration::from_secs(quiet), is_busy)
                .as_secs()
        };
        assert_eq!([0, 60, 600].map(|quiet| seconds(0, quiet, false)), [2, 15, 120]);
        assert_eq!([0, 600, 3600].map(|quiet| seconds(49, quiet, true)), [2, 30, 343]);
        assert_eq!(seconds(49, 0, false), 343);
    }
}
