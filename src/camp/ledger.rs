//! `pool.json`: which camp is leased to which task.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{BranchName, CommitId};
use crate::store::{Document, Lock, ProjectStore, TaskId, Unknown};

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    slots: Vec<Slot>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Ledger {
    const HINT: &str = "it was left as it is: `vx doctor --fix` writes it anew from the camps";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub number: u32,
    pub branch: Option<BranchName>,
    pub leased_by: Option<TaskId>,
    #[serde(default)]
    pub state: State,
    /// Where an idle camp was left.
    pub commit: Option<CommitId>,
    /// A digest of the settings under which its files were written.
    pub(super) recipe: Option<String>,
    /// A digest of the included files that its last task was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) included: Option<String>,
    /// Whether it was idle, and is `preparing` only until it has been refreshed or is wanted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_refreshing: bool,
    /// The snapshot that it is being filled from, or cleared into.
    pub(super) snapshot: Option<u32>,
    #[serde(flatten)]
    pub(super) unknown: Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Preparing,
    #[default]
    Ready,
    Clearing,
    /// Somebody worked in it while it was idle, so it is neither leased nor removed.
    SetAside,
}

impl Slot {
    pub fn is_idle(&self) -> bool {
        self.leased_by.is_none() && self.state == State::Ready
    }

    /// Whether a task could have it.
    pub fn is_spare(&self) -> bool {
        self.is_idle() || (self.leased_by.is_none() && self.is_refreshing)
    }

    pub(super) fn assign(&mut self, lessee: Option<(TaskId, &BranchName)>, state: State) {
        self.leased_by = lessee.map(|(task, _)| task);
        self.branch = lessee.map(|(_, branch)| branch.clone());
        (self.state, self.commit, self.snapshot, self.is_refreshing) = (state, None, None, false);
    }
}

/// The slots as they were a moment ago.
pub fn read(store: &ProjectStore) -> Result<Vec<Slot>> {
    Ok(Ledger::load(&store.pool())?.unwrap_or_default().slots)
}

/// Moves a damaged ledger out of the way, and tells whether it did.
pub fn set_aside(store: &ProjectStore) -> Result<bool> {
    let _lock = Lock::acquire(&store.pool_lock())?;
    Ledger::shelve_if_damaged(&store.pool(), |hash| store.damaged_pool(hash))
}

/// Changes the slots under the pool's lock. An error from `change` leaves them as they were.
pub fn update<T>(
    store: &ProjectStore,
    change: impl FnOnce(&mut Vec<Slot>) -> Result<T>,
) -> Result<T> {
    let _lock = Lock::acquire(&store.pool_lock())?;
    let mut ledger = Ledger::load(&store.pool())?.unwrap_or_default();
    let before = ledger.slots.clone();
    let result = change(&mut ledger.slots)?;
    if ledger.slots != before {
        ledger.slots.sort_by_key(|slot| slot.number);
        ledger.save(&store.pool())?;
    }
    Ok(result)
}
