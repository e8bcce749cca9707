//! A time of day that a test can put forward, for all of a sandbox's processes at once. The monotonic
//! clock, and so each time-out, is left alone.
//!
//! libfaketime will not do: a daemon's children fail once the command that started it has ended.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use super::{Sandbox, tools};

pub struct Clock {
    file: File,
    ahead: Duration,
}

impl Sandbox {
    pub fn fake_clock(&mut self) -> Clock {
        let (library, file) = (self.root().join("clock.so"), self.root().join("clock"));
        let source = tools::in_project("tests/vx/support/clock.c");
        self.call("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).ok();
        let mut clock = Clock { file: File::create(&file).unwrap(), ahead: Duration::ZERO };
        clock.advance(Duration::ZERO);
        self.set_env("LD_PRELOAD", library);
        self.set_env("CLOCK_AHEAD", file);
        clock
    }
}

impl Clock {
    pub fn advance(&mut self, by: Duration) {
        self.ahead += by;
        self.file.write_all_at(&self.ahead.as_secs().to_ne_bytes(), 0).unwrap();
    }
}
