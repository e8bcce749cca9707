//! Following a child process: its output piece by piece, and then its end.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Child;
use std::thread;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, wait};
use serde::{Deserialize, Serialize};

const PIECE: usize = 32 << 10;

/// More than a pipe can hold.
const BACKLOG: usize = 2 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub enum ChildEvent {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    /// The last news, after all the output.
    Ended(End),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Killed(i32),
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "exited with status {code}"),
            Self::Killed(number) => {
                write!(
                    f,
                    "was killed by {}",
                    Signal::try_from(number).map_or("a signal", Signal::as_str)
                )
            }
        }
    }
}

/// Reports on `child` from other threads, and returns at once.
///
/// Until the child ends, every child of this process is reaped, adopted ones too. So the caller
/// must wait for no other in the meantime.
pub fn follow(
    mut child: Child,
    report: impl Fn(ChildEvent) + Send + Sync + 'static,
) -> io::Result<()> {
    let (ended, alive) = io::pipe()?;
    let streams = [
        (child.stdout.take().map(OwnedFd::from), ChildEvent::Stdout as fn(_) -> _),
        (child.stderr.take().map(OwnedFd::from), ChildEvent::Stderr),
    ];
    thread::Builder::new().spawn(move || {
        let end = thread::scope(|scope| {
            for (pipe, label) in streams {
                let (Some(pipe), ended, report) = (pipe, &ended, &report) else { continue };
                scope.spawn(move || pump(pipe.into(), ended, |piece| report(label(piece))));
            }
            let end = reap_until(child.id());
            drop(alive);
            end
        });
        report(ChildEvent::Ended(end));
    })?;
    Ok(())
}

fn reap_until(child: u32) -> End {
    let is_child = |pid: nix::unistd::Pid| pid.as_raw().cast_unsigned() == child;
    loop {
        match wait() {
            Ok(WaitStatus::Exited(pid, code)) if is_child(pid) => return End::Exited(code),
            Ok(WaitStatus::Signaled(pid, signal, _)) if is_child(pid) => {
                return End::Killed(signal as i32);
            }
            // A signal that has no name took the child, and its status with it.
            Err(Errno::ECHILD) => return End::Killed(0),
            _ => {}
        }
    }
}

/// Reads `pipe` until the child has `ended` and what it wrote is read. The pipe's own end may never
/// come, since a background job of the child's can hold it open.
fn pump(mut pipe: File, ended: &PipeReader, deliver: impl Fn(Vec<u8>)) {
    let mut buffer = vec![0; PIECE];
    let mut after_end = 0;
    while after_end < BACKLOG {
        let mut fds = [ended.as_fd(), pipe.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        if poll(&mut fds, PollTimeout::NONE) == Err(Errno::EINTR) {
            continue;
        }
        let [has_ended, has_output] = fds.map(|fd| fd.any().unwrap_or(true));
        if !has_output {
            return;
        }
        match pipe.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(length) => {
                after_end += if has_ended { length } else { 0 };
                deliver(buffer[..length].to_vec());
            }
        }
    }
}
