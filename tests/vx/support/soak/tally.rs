//! How much has happened.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<String, usize>>);

impl Tally {
    pub(super) fn add(&self, what: impl Into<String>, count: usize) {
        *self.0.lock().unwrap().entry(what.into()).or_default() += count;
    }

    pub fn count(&self, what: &str) -> usize {
        self.0.lock().unwrap().get(what).copied().unwrap_or_default()
    }

    /// The sum of the counts whose names begin with `start`.
    pub fn of(&self, start: &str) -> usize {
        let counts = self.0.lock().unwrap();
        counts.iter().filter(|(what, _)| what.starts_with(start)).map(|(_, count)| count).sum()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.lock().unwrap().iter().try_for_each(|(what, count)| writeln!(f, "{count:>8} {what}"))
    }
}
