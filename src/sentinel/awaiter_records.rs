//! The records of live awaiters, by which a newer one replaces an older.

use std::path::PathBuf;
use std::process;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::commander_state;
use crate::context::Commander;
use crate::os::processes;
use crate::store::{Document, Home, ProjectKey, Unknown, atomic};

#[derive(Serialize, Deserialize)]
pub(super) struct Awaiter {
    pid: u32,
    project: ProjectKey,
    commander: Option<Commander>,
    started_at: Timestamp,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Awaiter {}

impl Awaiter {
    /// A process that is younger than the record has only inherited its id.
    fn lives(&self) -> bool {
        processes::started(self.pid)
            .is_some_and(|started| started.cast_signed() <= self.started_at.as_second() + 5)
    }
}

/// This process's own record, which goes when this is dropped.
pub(super) struct Registration {
    own: Awaiter,
    path: PathBuf,
}

impl Registration {
    pub fn new(home: &Home, project: ProjectKey, commander: Option<Commander>) -> Self {
        let own = Awaiter {
            pid: process::id(),
            project,
            commander,
            started_at: Timestamp::now(),
            unknown: Unknown::new(),
        };
        Self { path: home.awaiter(own.pid), own }
    }

    /// Writes the record unless it is there.
    pub fn renew(&self) -> Result<()> {
        match Awaiter::load(&self.path) {
            Ok(Some(stored)) if stored.started_at == self.own.started_at => Ok(()),
            _ => self.own.save(&self.path),
        }
    }

    /// Whether the same commander has since started another awaiter for this project.
    pub fn is_replaced(&self, home: &Home) -> bool {
        let own = &self.own;
        live(home).iter().any(|other| {
            let same_commander =
                own.commander.zip(other.commander).is_some_and(|(ours, theirs)| ours.is(theirs));
            same_commander
                && other.project == own.project
                && (other.started_at, other.pid) > (own.started_at, own.pid)
        })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _ = atomic::remove(&self.path);
    }
}

/// The awaiters that live. The records of the others are cleared on the way.
pub(super) fn live(home: &Home) -> Vec<Awaiter> {
    let awaiters = Awaiter::load_all(&home.awaiters()).unwrap_or_default().found;
    let (live, stale): (Vec<_>, Vec<_>) = awaiters.into_iter().partition(Awaiter::lives);
    for awaiter in stale {
        let _ = atomic::remove(&home.awaiter(awaiter.pid));
    }
    live
}

/// Whether somebody waits who would take a wake of this project that is meant for `owner`.
pub fn has_awaiter(home: &Home, project: &ProjectKey, owner: Option<Commander>) -> bool {
    live(home).iter().any(|awaiter| {
        awaiter.project == *project
            && commander_state::serves(home, project, awaiter.commander, owner)
    })
}
