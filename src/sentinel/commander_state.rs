//! What is remembered of a commander from one awaiter to the next: where it waits, and how fast its
//! wakes have come.
//!
//! After eight hooks in a row that each woke it at once, Claude Code holds the next one's output
//! back and starts no further hook, so the commander goes deaf. A hook that lived for over two
//! seconds starts the count again. So every few quick wakes, one is made slow.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::context::Commander;
use crate::project::HarnessName;
use crate::store::{Document, Home, ProjectKey, Unknown, atomic};

const SLOW: Duration = Duration::from_millis(2500);
const MOST_QUICK: u32 = 5;

#[derive(Serialize, Deserialize)]
struct Record {
    commander: Commander,
    project: ProjectKey,
    quick_wakes: u32,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Record {}

/// The project whose wakes this commander's hook awaits, if it has run yet.
pub fn listening_project(home: &Home, commander: Commander) -> Option<ProjectKey> {
    let record = Record::load(&home.commander_state(commander.pid)).ok()??;
    record.commander.lives().then_some(record.project)
}

/// Whether a commander lives whose hook has waited in `project`.
pub fn has_commander(home: &Home, project: &ProjectKey) -> bool {
    let records = Record::load_all(&home.commander_states()).unwrap_or_default().found;
    records.iter().any(|record| record.project == *project && record.commander.lives())
}

/// Whether the awaiter of `commander` in `project` takes a wake that is meant for `owner`. A wake
/// is its owner's for as long as that one lives, unless it listens in another project.
pub(super) fn serves(
    home: &Home,
    project: &ProjectKey,
    commander: Option<Commander>,
    owner: Option<Commander>,
) -> bool {
    let is_away = |owner| listening_project(home, owner).is_some_and(|key| key != *project);
    owner.is_none_or(|owner| {
        commander.is_some_and(|commander| commander.is(owner)) || !owner.lives() || is_away(owner)
    })
}

/// What one awaiter knows of its commander. Failing to write that is no reason to keep a wake back.
pub(super) struct CommanderState {
    record: Record,
    path: PathBuf,
    start: Instant,
}

impl CommanderState {
    pub fn take(home: &Home, commander: Commander, project: &ProjectKey) -> Self {
        let mut own = None;
        for record in Record::load_all(&home.commander_states()).unwrap_or_default().found {
            if !record.commander.lives() {
                let _ = atomic::remove(&home.commander_state(record.commander.pid));
            } else if commander.is(record.commander) && record.project == *project {
                own = Some(record);
            }
        }
        let path = home.commander_state(commander.pid);
        let record = own.unwrap_or_else(|| {
            let record = Record {
                commander,
                project: project.clone(),
                quick_wakes: 0,
                unknown: Unknown::new(),
            };
            let _ = record.save(&path);
            record
        });
        Self { record, path, start: Instant::now() }
    }

    /// How much longer this awaiter must live before it may wake its commander.
    pub fn delay(&self) -> Option<Duration> {
        SLOW.checked_sub(self.start.elapsed()).filter(|_| self.record.quick_wakes >= MOST_QUICK)
    }

    pub fn count_wake(mut self) {
        let is_quick =
            self.record.commander.harness == HarnessName::Claude && self.start.elapsed() < SLOW;
        if is_quick || self.record.quick_wakes > 0 {
            self.record.quick_wakes = if is_quick { self.record.quick_wakes + 1 } else { 0 };
            let _ = self.record.save(&self.path);
        }
    }
}
