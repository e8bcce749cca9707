//! The `ssh` or `kubectl` that carries a script's streams.

use std::fs::File;
use std::io::{self, Seek};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::excerpt::{self, Tail};
use crate::os::daemon;
use crate::os::watch::Deadline;
use crate::store::input::Limit;

/// Dropping it ends the process.
pub struct Carrier {
    pub child: Child,
    stderr: File,
}

impl Carrier {
    pub fn start(mut command: Command, stdin: Stdio) -> Result<Self> {
        // A file, since the `ssh` that stays for later commands may hold it open.
        let stderr = tempfile::tempfile()?;
        daemon::leave_session(
            command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?),
        );
        Ok(Self { child: command.spawn().context("cannot start a connection")?, stderr })
    }

    /// Whether its stderr is on the way to filling the disk.
    pub fn prints_without_end(&self) -> bool {
        self.stderr.metadata().is_ok_and(|file| file.len() > Limit::FILE.bytes())
    }

    /// The last line of its stderr that tells anything.
    pub fn why_it_ended(&mut self) -> String {
        let deadline = Deadline::after(Some(Duration::from_secs(1)));
        while matches!(self.child.try_wait(), Ok(None)) && deadline.left().is_some() {
            thread::sleep(Duration::from_millis(10));
        }
        let mut said = Tail::default();
        let _ = self.stderr.rewind().and_then(|()| io::copy(&mut self.stderr, &mut said));
        // `kubectl` adds "command terminated" after whatever the command has said.
        let text = said.text();
        let mut lines = text
            .lines()
            .filter(|it| !it.trim().is_empty() && !it.starts_with("command terminated"));
        lines
            .next_back()
            .map_or("the connection has closed".into(), |line| excerpt::start(line, 300))
    }
}

impl Drop for Carrier {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
