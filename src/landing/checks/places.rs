//! The bound on how many missions are in their checks at once, on this machine.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::progress::{self, CANCELLATION_POLL, Progress};
use crate::project::Settings;
use crate::store::{Home, Lock};
use crate::words::listed;

/// The default bound only spares the cores, and a check that has been quiet for this long may hang.
const QUIET: Duration = Duration::from_mins(1);

/// One of the `max_checks` places.
pub struct CheckPlace {
    _lock: Lock,
}

/// Whose checks have a place, as its file says.
#[derive(Default, Serialize, Deserialize)]
pub struct Holder {
    pub name: String,
    pub log: PathBuf,
}

impl CheckPlace {
    pub fn take(
        home: &Home,
        settings: &Settings,
        us: &Holder,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let holders = match Self::try_take(home, settings, us)? {
            Ok(place) => return Ok(place),
            Err(holders) => holders,
        };
        let what = format!(
            "Waiting for the checks of {}, as `max_checks` is {}",
            listed(&holders),
            holders.len()
        );
        progress::waiting(progress, &what, || {
            // If those fall silent, that is reported for their own tasks.
            progress.allow_silence();
            loop {
                progress::refuse_cancelled(progress)?;
                thread::sleep(CANCELLATION_POLL / 2);
                if let Ok(place) = Self::try_take(home, settings, us)? {
                    return Ok(place);
                }
            }
        })
    }

    /// A place, or else the names of those who have them.
    fn try_take(
        home: &Home,
        settings: &Settings,
        us: &Holder,
    ) -> Result<Result<Self, Vec<String>>> {
        let (mut holders, most) = (Vec::new(), settings.max_checks());
        for file in (0..).map(|number| home.check_place(number)) {
            if let Some(lock) = Lock::try_acquire(&file)? {
                // Without it others only wait longer, so a full disk need not stop the work.
                let _ = fs::write(&file, serde_json::to_vec(us).unwrap_or_default());
                return Ok(Ok(Self { _lock: lock }));
            }
            let written = fs::read(&file).unwrap_or_default();
            let Holder { name, log } = serde_json::from_slice(&written).unwrap_or_default();
            if settings.has_own_max_checks() || ![file, log].iter().all(is_quiet) {
                holders.push(name);
            }
            if holders.len() == most {
                break;
            }
        }
        Ok(Err(holders))
    }
}

fn is_quiet(file: impl AsRef<Path>) -> bool {
    let written = fs::metadata(file).and_then(|file| file.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > QUIET))
}
