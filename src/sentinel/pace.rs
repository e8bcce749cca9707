//! Staying under Claude Code's limit on wakes in quick succession.
//!
//! After eight hooks in a row that each woke it at once, Claude Code holds the next one's output
//! back and starts no further hook, so the commander goes deaf. A hook that lived for over two
//! seconds starts the count again. So every few quick wakes, one is made slow.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::project::HarnessName;
use crate::store::{Document, Home, Unknown, atomic};
use crate::task::Commander;

const SLOW: Duration = Duration::from_millis(2500);
const MOST_QUICK: u32 = 5;

#[derive(Serialize, Deserialize)]
struct Streak {
    commander: Commander,
    quick_wakes: u32,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Streak {}

pub(super) struct Pace<'a> {
    home: &'a Home,
    streak: Option<Streak>,
    start: Instant,
}

impl<'a> Pace<'a> {
    pub fn of(home: &'a Home, commander: Option<Commander>) -> Self {
        let mut own = None;
        for streak in Streak::load_all(&home.paces()).unwrap_or_default().found {
            if commander.is_some_and(|commander| commander.is(streak.commander)) {
                own = Some(streak);
            } else if !streak.commander.lives() {
                let _ = atomic::remove(&home.pace(streak.commander.pid));
            }
        }
        let claude = commander.filter(|commander| commander.harness == HarnessName::Claude);
        let streak = own.or(claude.map(|commander| Streak {
            commander,
            quick_wakes: 0,
            unknown: Unknown::new(),
        }));
        Self { home, streak, start: Instant::now() }
    }

    /// How much longer this awaiter must live before it may wake its commander.
    pub fn delay(&self) -> Option<Duration> {
        self.streak.as_ref().filter(|streak| streak.quick_wakes >= MOST_QUICK)?;
        SLOW.checked_sub(self.start.elapsed())
    }

    /// Counts a wake. Failing to is no reason to keep it back.
    pub fn count_wake(self) {
        let Some(streak) = self.streak else { return };
        let path = self.home.pace(streak.commander.pid);
        let _ = if self.start.elapsed() < SLOW {
            Streak { quick_wakes: streak.quick_wakes + 1, ..streak }.save(&path)
        } else {
            atomic::remove(&path)
        };
    }
}
