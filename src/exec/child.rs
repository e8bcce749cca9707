//! Following a child process: its output piece by piece, and then its end.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Child, ExitStatus};
use std::thread;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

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

impl End {
    /// Ends this process in the same way.
    pub fn end_this_process(self) -> ! {
        process::exit(match self {
            Self::Exited(code) => code,
            Self::Killed(signal) => {
                // A signal that would only stop it, or leave a core, is passed on as a shell would.
                if [SIGHUP, SIGINT, SIGKILL, SIGTERM].contains(&signal) {
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
                signal.saturating_add(128)
            }
        })
    }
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

/// The pipes on which a child writes.
pub(super) struct Pipes {
    pub stdout: Option<OwnedFd>,
    pub stderr: Option<OwnedFd>,
}

impl Pipes {
    pub fn of(child: &mut Child) -> Self {
        Self {
            stdout: child.stdout.take().map(Into::into),
            stderr: child.stderr.take().map(Into::into),
        }
    }
}

/// Reports on `child` from other threads, and returns at once. `still_open` is given each pipe that a
/// background job of the child's holds open after its end.
pub(super) fn follow(
    mut child: Child,
    Pipes { stdout, stderr }: Pipes,
    report: impl Fn(ChildEvent) + Send + Sync + 'static,
    still_open: impl Fn(File) + Send + Sync + 'static,
) -> io::Result<()> {
    let (ended, alive) = io::pipe()?;
    let streams = [(stdout, ChildEvent::Stdout as fn(_) -> _), (stderr, ChildEvent::Stderr)];
    thread::Builder::new().spawn(move || {
        let status = thread::scope(|scope| {
            for (pipe, label) in streams {
                let (Some(pipe), ended, report, still_open) = (pipe, &ended, &report, &still_open)
                else {
                    continue;
                };
                scope.spawn(move || {
                    pump(pipe.into(), ended, |piece| report(label(piece))).map(still_open)
                });
            }
            let status = child.wait();
            drop(alive);
            status
        });
        report(ChildEvent::Ended(status.map_or(End::Killed(0), End::from)));
    })?;
    Ok(())
}

impl From<ExitStatus> for End {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Killed(status.signal().unwrap_or(0)), Self::Exited)
    }
}

/// Reads `pipe` until the child has `ended` and what it wrote is read. Gives the pipe back if it is still open.
fn pump(mut pipe: File, ended: &PipeReader, deliver: impl Fn(Vec<u8>)) -> Option<File> {
    let mut buffer = vec![0; PIECE];
    let mut after_end = 0;
    while after_end < BACKLOG {
        let mut fds = [ended.as_fd(), pipe.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        if poll(&mut fds, PollTimeout::NONE) == Err(Errno::EINTR) {
            continue;
        }
        let [has_ended, has_output] = fds.map(|fd| fd.any().unwrap_or(true));
        if !has_output {
            break;
        }
        match pipe.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(length) => {
                after_end += if has_ended { length } else { 0 };
                deliver(buffer[..length].to_vec());
            }
        }
    }
    Some(pipe)
}
