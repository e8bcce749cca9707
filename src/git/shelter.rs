//! Running a git command that must not be cut in half.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;
use std::process::Command;

use anyhow::{Context, Result};

use super::program::{cannot_run, failure};
use crate::os::daemon;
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
        // Not a pipe, which would kill git once we are gone.
        let mut output = tempfile::tempfile().context("cannot make a temporary file")?;
        // Room is taken in advance, or git could not say that the disk is full.
        output.write_all(&[0; MOST_SAID]).context("cannot write a temporary file")?;
        output.rewind()?;
        command.stdin(self.0.try_clone()?).stdout(output.try_clone()?).stderr(output.try_clone()?);
        if command.status().with_context(cannot_run)?.success() {
            return Ok(());
        }
        let mut said = vec![0; usize::try_from(output.stream_position()?)?.min(MOST_SAID)];
        output.read_exact_at(&mut said, 0)?;
        Err(failure(command, &said))
    }
}
