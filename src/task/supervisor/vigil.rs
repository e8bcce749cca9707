//! Noticing that a soldier has gone quiet.

use std::time::{Duration, Instant};

/// Longer than most builds and test runs.
const SILENCE: Duration = Duration::from_mins(15);

/// In a pane, a harness that has not begun by now is probably showing a dialog.
const FIRST_WORD_IN_PANE: Duration = Duration::from_mins(1);

/// Counts in [`Instant`]s, which stand still while the laptop is shut.
pub struct Vigil {
    last_sign: Instant,
    awaits_first_word: bool,
    told: bool,
}

impl Vigil {
    pub fn new(now: Instant, awaits_first_word: bool) -> Self {
        Self { last_sign: now, awaits_first_word, told: false }
    }

    /// Notes a sign of life, and says whether it ends a silence that was told of.
    pub fn sign_of_life(&mut self, now: Instant) -> bool {
        std::mem::replace(self, Self::new(now, false)).told
    }

    /// What to tell the commander, once for each silence.
    pub fn alarm(&mut self, now: Instant) -> Option<&'static str> {
        let (limit, notice) = if self.awaits_first_word {
            (
                FIRST_WORD_IN_PANE,
                "it has not begun after a minute, and may be showing a dialog in its pane",
            )
        } else {
            (SILENCE, "it has shown no sign of life for 15 minutes")
        };
        let is_due = !self.told && now.duration_since(self.last_sign) >= limit;
        self.told |= is_due;
        is_due.then_some(notice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_silence_is_told_of_once() {
        let start = Instant::now();
        let at = |minutes| start + Duration::from_mins(minutes);
        let mut vigil = Vigil::new(start, false);

        assert!(!vigil.sign_of_life(at(10)));
        assert_eq!(
            [24, 25, 26, 90].map(|minute| vigil.alarm(at(minute)).is_some()),
            [false, true, false, false]
        );
        assert!(vigil.sign_of_life(at(100)));
        assert!(vigil.alarm(at(115)).is_some());
    }

    #[test]
    fn a_pane_that_never_begins_is_told_of_sooner() {
        let start = Instant::now();
        let alarm = Vigil::new(start, true).alarm(start + Duration::from_mins(1));
        assert!(alarm.unwrap().contains("dialog"));
    }
}
