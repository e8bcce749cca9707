//! Running a git command that must not be cut in half.

use std::fs::File;
use std::process::Command;

use anyhow::{Result, ensure};

use super::program::failure;
use crate::excerpt;
use crate::os::{daemon, streams};
use crate::store::Lock;

const MOST_SAID: usize = 8 << 10;

/// Lets git finish though `vx` is killed, and keeps a lock held until it has. So the next command
/// waits for it, and finds no lock file of git's left behind.
pub struct Shelter(File);

impl Shelter {
    pub fn holding(lock: &mut Lock) -> Result<Self> {
        lock.share().map(Self)
    }

    /// Runs `command` where no signal to our process group reaches it.
    pub(super) fn run(&self, command: &mut Command) -> Result<()> {
        daemon::leave_session(command);
        self.run_attended(command)
    }

    /// Runs `command` with our terminal, on which a signing key may ask for its passphrase.
    pub(super) fn run_attended(&self, command: &mut Command) -> Result<()> {
        let (status, said) = streams::capture(command.stdin(self.0.try_clone()?))?;
        ensure!(status.success(), failure(command, excerpt::start(&said, MOST_SAID).as_bytes()));
        Ok(())
    }
}
