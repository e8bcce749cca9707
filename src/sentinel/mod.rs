//! The process that notices when a supervisor dies, and the delivery of wakes.
//!
//! Whoever settles a task writes its wake, so the sentinel is not in that path. It is there for what
//! a supervisor cannot tell: its own death. The awaiter is what a commander's hook runs.

mod awaiter;
mod awaiter_records;
mod commander_state;
mod notice;
pub mod notify;
mod process;
mod queue;
mod silence;
mod usage_limit;
mod wait;

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use serde::Serialize;

pub use awaiter::{await_wakes, drain, watch_wakes};
pub use awaiter_records::has_awaiter;
pub use commander_state::{has_commander, listening_project};
pub use process::run;
pub use queue::Batch;
pub use usage_limit::limit_reset;
pub use wait::{Until, wait};

use crate::os::daemon;
use crate::os::processes::{self, Signal};
use crate::os::variable;
use crate::store::build::Build;
use crate::store::{Document, Home, Lock, atomic};

#[derive(Serialize)]
pub struct State {
    pub running: bool,
    pub pid: Option<u32>,
    pub version: Option<String>,
    /// How many tasks have, or may have, a supervisor.
    pub watching: usize,
    pub awaiters: usize,
}

pub fn status(home: &Home) -> State {
    let running = Lock::is_held(&home.sentinel_lock());
    let build = Build::load(&home.sentinel_build()).ok().flatten().filter(|_| running);
    State {
        running,
        pid: Lock::holder(&home.sentinel_lock()),
        version: build.map(|build| build.version.to_string()),
        watching: watched(home),
        awaiters: awaiter_records::live(home).len(),
    }
}

fn watched(home: &Home) -> usize {
    let entries = fs::read_dir(home.watch_list()).into_iter().flatten().flatten();
    entries.filter(|entry| entry.path().extension() == Some("json".as_ref())).count()
}

/// Starts the sentinel if there is something to watch, and none or an older one runs.
pub fn ensure(home: &Home) -> Result<()> {
    if watched(home) == 0 || (Lock::is_held(&home.sentinel_lock()) && !is_newer_than_running(home))
    {
        return Ok(());
    }
    let mut command = daemon::service(&home.sentinel_log())?;
    daemon::start(command.arg("sentinel").env(variable::HOME, home.path()))
}

fn is_newer_than_running(home: &Home) -> bool {
    let running = Build::load(&home.sentinel_build()).ok().flatten();
    let builds = Build::own().ok().zip(running);
    builds.is_some_and(|(own, running)| own.supersedes(&running, home))
}

/// Stops the sentinel, and gives its process id if one ran.
pub fn stop(home: &Home) -> Result<Option<u32>> {
    let Some(pid) = Lock::holder(&home.sentinel_lock()) else { return Ok(None) };
    // It holds nothing that a kill could lose.
    processes::signal(pid, Signal::SIGKILL);
    let start = Instant::now();
    while Lock::holder(&home.sentinel_lock()) == Some(pid) {
        ensure!(start.elapsed() < processes::GRACE, "the sentinel, process {pid}, does not stop");
        thread::sleep(Duration::from_millis(2));
    }
    if let Some(_lock) = Lock::try_acquire(&home.sentinel_lock())? {
        remove_identity_files(home)?;
    }
    Ok(Some(pid))
}

/// Call it with the sentinel's lock held.
fn remove_identity_files(home: &Home) -> Result<()> {
    atomic::remove(&home.sentinel_pid())?;
    atomic::remove(&home.sentinel_build())
}
