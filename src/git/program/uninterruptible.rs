//! Running a git command that must not be cut in half.

use std::fs::File;
use std::process::{self, Command, Stdio};

use anyhow::{Result, ensure};

use super::{failure, trace};
use crate::excerpt;
use crate::os::environment::Changes;
use crate::os::{daemon, streams};
use crate::store::Lock;

const MOST_SAID: usize = 8 << 10;

/// Lets git finish though `vx` is killed, and keeps a lock held until it has. So the next command
/// waits for it, and finds no lock file of git's left behind.
pub struct Uninterruptible {
    lock: Option<File>,
    variables: Changes,
}

impl Uninterruptible {
    /// The commands and their hooks get `variables` on top of this process's own.
    pub fn holding(lock: Option<&mut Lock>, variables: Changes) -> Result<Self> {
        Ok(Self { lock: lock.map(Lock::share).transpose()?, variables })
    }

    /// Runs a git command where no signal to our process group reaches it.
    pub(in crate::git) fn run(&self, command: &mut Command) -> Result<()> {
        daemon::leave_session(command);
        self.run_attended(command)
    }

    /// Runs a git command with our terminal, on which a signing key may ask for its passphrase.
    pub(in crate::git) fn run_attended(&self, command: &mut Command) -> Result<()> {
        // Whoever waits for the lock then names the git that holds it.
        let note_holder = |pid| drop(self.lock.as_ref().map(|lock| Lock::write_pid_of(lock, pid)));
        let stdin = self.lock.as_ref().map(File::try_clone).transpose()?;
        self.variables.apply(command).stdin(stdin.map_or_else(Stdio::null, Stdio::from));
        trace(command);
        let ended = streams::capture_noting(command, note_holder);
        note_holder(process::id());
        let (status, said) = ended?;
        ensure!(
            status.success(),
            failure(command, status, excerpt::start(&said, MOST_SAID).as_bytes())
        );
        Ok(())
    }
}
