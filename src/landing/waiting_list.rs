//! The missions that a `vx land` has yet to come to, so that `vx stop` can take one out.
//!
//! A list is a folder with a lock, and an empty file for each mission.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::store::{Home, Lock, TaskId, atomic};

pub struct WaitingList {
    folder: PathBuf,
    _lock: Lock,
}

impl WaitingList {
    pub fn new(home: &Home, missions: impl IntoIterator<Item = TaskId>) -> Result<Self> {
        for old in atomic::entries(&home.queues())? {
            if let Some(_lock) = Lock::try_existing(&lock_in(&old))? {
                atomic::remove_all(&old)?;
            }
        }
        let folder = home.queues().join(TaskId::random().to_string());
        let list = Self { _lock: Lock::acquire(&lock_in(&folder))?, folder };
        missions.into_iter().try_for_each(|id| File::create(list.entry(id)).map(drop))?;
        Ok(list)
    }

    pub fn has(&self, id: TaskId) -> bool {
        self.entry(id).exists()
    }

    pub fn remove(&self, id: TaskId) {
        let _ = fs::remove_file(self.entry(id));
    }

    fn entry(&self, id: TaskId) -> PathBuf {
        self.folder.join(id.to_string())
    }
}

impl Drop for WaitingList {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Takes the mission off every list, and tells whether it was on one.
pub fn withdraw(home: &Home, id: TaskId) -> Result<bool> {
    let mut lists = atomic::entries(&home.queues())?;
    lists.retain(|list| {
        Lock::is_held(&lock_in(list)) && fs::remove_file(list.join(id.to_string())).is_ok()
    });
    Ok(!lists.is_empty())
}

fn lock_in(list: &Path) -> PathBuf {
    list.join("lock")
}
