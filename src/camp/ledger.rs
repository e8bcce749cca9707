//! `pool.json`: which camp is leased to which task.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::BranchName;
use crate::store::{Document, Lock, ProjectStore, TaskId, Unknown};

#[derive(Default, Serialize, Deserialize)]
struct Slots {
    slots: Vec<Slot>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Slots {}

#[derive(Serialize, Deserialize)]
struct Slot {
    number: u32,
    branch: Option<BranchName>,
    leased_by: Option<TaskId>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// The pool's state, under its lock.
pub struct Ledger {
    state: Slots,
    path: PathBuf,
    _lock: Lock,
}

impl Ledger {
    pub fn open(store: &ProjectStore) -> Result<Self> {
        let lock = Lock::acquire(&store.pool_lock())?;
        let path = store.pool();
        Ok(Self { state: Slots::load(&path)?.unwrap_or_default(), path, _lock: lock })
    }

    pub fn slot_for(&mut self, task: TaskId, branch: &BranchName) -> u32 {
        let slots = &mut self.state.slots;
        if let Some(slot) = slots.iter().find(|slot| slot.leased_by == Some(task)) {
            return slot.number;
        }
        let number = slots.iter().map(|slot| slot.number).max().unwrap_or(0) + 1;
        let (branch, leased_by) = (Some(branch.clone()), Some(task));
        slots.push(Slot { number, branch, leased_by, unknown: Unknown::new() });
        number
    }

    pub fn save(&self) -> Result<()> {
        self.state.save(&self.path)
    }
}
