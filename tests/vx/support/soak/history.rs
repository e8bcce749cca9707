//! The commands and kills of one round, for whoever must explain a fault.

use std::fmt;
use std::sync::Mutex;
use std::time::Instant;

use super::record::Record;

const SHOWN: usize = 30;

/// How the lines begin that explain nothing, most of them the doctor's.
const NOISE: [&str; 6] =
    ["[stdout]", "[stderr]", "ok  ", "note  ", "warning  set-up", "warning  harness"];

pub struct History {
    start: Instant,
    entries: Mutex<Vec<String>>,
}

impl History {
    pub fn new() -> Self {
        Self { start: Instant::now(), entries: Mutex::default() }
    }

    /// Notes something that began at `began`, and has just ended.
    pub fn note(&self, began: Instant, who: &str, what: &str) {
        let [from, to] = [began, Instant::now()].map(|at| (at - self.start).as_secs_f64());
        let is_noise = |line: &str| line.is_empty() || NOISE.iter().any(|it| line.starts_with(it));
        let what = what.lines().filter(|line| !is_noise(line)).collect::<Vec<_>>().join("\n      ");
        self.entries.lock().unwrap().push(format!("{from:.3}-{to:.3} {who}: {what:.1500}\n"));
    }

    pub fn clear(&self) {
        self.entries.lock().unwrap().clear();
    }

    /// The last entries, and the last about each of the first few `tasks` that `fault` names.
    pub fn leading_to(&self, fault: &str, tasks: &[Record]) -> String {
        let mut parts = vec![format!("--- the last events\n{}", self.last(|_| true))];
        for task in tasks.iter().filter(|task| task.is_named_in(fault)).take(3) {
            let entries = self.last(|entry| task.is_named_in(entry));
            parts.push(format!("--- the last events of {task}\n{entries}"));
        }
        parts.join("\n")
    }

    fn last(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let entries = self.entries.lock().unwrap();
        let wanted: Vec<_> =
            entries.iter().map(String::as_str).filter(|it| is_wanted(it)).collect();
        wanted[wanted.len().saturating_sub(SHOWN)..].concat()
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.entries.lock().unwrap().concat())
    }
}
