//! The bound on how many missions are in their checks at once, on this machine.

use std::fs;
use std::thread;

use anyhow::Result;

use crate::progress::{self, CANCELLATION_POLL, Progress};
use crate::store::{Home, Lock};
use crate::task::TaskName;
use crate::words::listed;

/// One of the `max_checks` places. Its file names the mission that has it.
pub struct CheckPlace {
    _lock: Lock,
}

impl CheckPlace {
    pub fn take(
        home: &Home,
        count: usize,
        name: &TaskName,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let files: Vec<_> = (0..count).map(|number| home.check_place(number)).collect();
        let try_each = || -> Result<_> {
            for file in &files {
                if let Some(lock) = Lock::try_acquire(file)? {
                    // The name only serves a message, so a full disk need not stop the work.
                    let _ = fs::write(file, name.as_str());
                    return Ok(Some(Self { _lock: lock }));
                }
            }
            Ok(None)
        };
        if let Some(place) = try_each()? {
            return Ok(place);
        }
        let holders: Vec<_> = files.iter().flat_map(fs::read_to_string).collect();
        let what =
            format!("Waiting for the checks of {}, as `max_checks` is {count}", listed(&holders));
        progress::waiting(progress, &what, || {
            // If those fall silent, that is reported for their own tasks.
            progress.allow_silence();
            loop {
                progress::refuse_cancelled(progress)?;
                thread::sleep(CANCELLATION_POLL / 2);
                if let Some(place) = try_each()? {
                    return Ok(place);
                }
            }
        })
    }
}
