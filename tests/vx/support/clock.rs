//! A time of day that a test can put forward, for all of a sandbox's processes at once. libfaketime
//! shifts it, and leaves the monotonic clock and so each time-out alone.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::Sandbox;

pub struct Clock {
    file: PathBuf,
    ahead: Duration,
}

impl Sandbox {
    pub fn fake_clock(&mut self) -> Clock {
        let library = self.sh("faketime -m -f +0 printenv LD_PRELOAD").ok();
        let mut clock = Clock { file: self.root().join("clock"), ahead: Duration::ZERO };
        clock.advance(Duration::ZERO);
        self.set_env("LD_PRELOAD", library);
        self.set_env("FAKETIME_TIMESTAMP_FILE", &clock.file);
        for switch in ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
            self.set_env(switch, "1");
        }
        clock
    }
}

impl Clock {
    pub fn advance(&mut self, by: Duration) {
        self.ahead += by;
        let draft = self.file.with_extension("new");
        fs::write(&draft, format!("+{}", self.ahead.as_secs())).unwrap();
        fs::rename(draft, &self.file).unwrap();
    }
}
