//! Starting a process that is followed as it goes, wherever it runs.

use std::array;
use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use anyhow::{Context, Result};

use super::child::{self, ChildEvent, Pipes};
use super::{Invocation, Mark};
use crate::os::environment::Environment;
use crate::os::processes::{self, GRACE, Signal};
use crate::os::watch::Deadline;
use crate::os::{orphans, socket, streams};
use crate::pane::{Pane, Window};
use crate::project::Backend;

const PANE_TIMEOUT: Duration = Duration::from_secs(30);

pub enum Runner {
    /// As a child of this process.
    Local,
    Pane(Box<PaneRunner>),
}

/// Runs by way of a [host](super::pane_host) in a pane, which it opens when there is none.
pub struct PaneRunner {
    pub backend: Backend,
    /// The window's name.
    pub name: String,
    /// With this on the host, the pane closes when the mark's processes are ended.
    pub mark: Mark,
    /// The variables that say which multiplexer is meant.
    pub environment: Environment,
    pub host_command: Vec<OsString>,
    /// Each host as it comes up. Whoever accepts it passes its reports on.
    pub hosts: Receiver<UnixStream>,
    pub open: Option<(Pane, UnixStream)>,
}

/// A process that a runner has started.
#[derive(Default)]
pub struct Process {
    /// While it lives. Of one in a pane, the host reports it.
    pub pid: Option<u32>,
    input: Option<Sender<String>>,
}

impl Runner {
    /// Orphans stay in the family from now on. In a pane the host sees to that, since here the
    /// multiplexer's server might be among them.
    pub fn local() -> Self {
        orphans::adopt();
        Self::Local
    }

    /// Whether what it runs has a terminal, at which the general may type.
    pub fn has_terminal(&self) -> bool {
        matches!(self, Self::Pane(_))
    }

    pub fn open_pane(&self) -> Option<&Pane> {
        let Self::Pane(runner) = self else { return None };
        runner.open.as_ref().map(|(pane, _)| pane)
    }

    pub fn note_pane_closed(&mut self) {
        if let Self::Pane(runner) = self {
            runner.open = None;
        }
    }

    /// If it `takes_lines`, the process's stdin stays open for [those](Process::send).
    pub fn start(
        &mut self,
        invocation: &Invocation,
        takes_lines: bool,
        report: impl Fn(ChildEvent) + Send + Sync + 'static,
    ) -> Result<Process> {
        if let Self::Pane(runner) = self {
            return runner.start(invocation).map(|()| Process::default());
        }
        let stdin = if takes_lines { Stdio::piped() } else { Stdio::null() };
        let started = invocation.piped_command(stdin)?.spawn();
        let mut child = started.map_err(|error| invocation.cannot_run(error))?;
        let input = child.stdin.take().map(|stdin| streams::line_writer(stdin, drop));
        let (process, pipes) = (Process { pid: Some(child.id()), input }, Pipes::of(&mut child));
        child::follow(child, pipes, report, drop)?;
        Ok(process)
    }
}

impl PaneRunner {
    fn start(&mut self, invocation: &Invocation) -> Result<()> {
        let open = self.open.take().map_or_else(|| self.open_for(invocation), Ok)?;
        socket::send(&self.open.insert(open).1, invocation).context("its pane closed")
    }

    fn open_for(&self, invocation: &Invocation) -> Result<(Pane, UnixStream)> {
        let marked = ["env".into(), self.mark.assignment().into()];
        let command = [&marked, &self.host_command[..]].concat();
        let window = Window { name: &self.name, folder: &invocation.folder, command: &command };
        let pane = Pane::open(self.backend, &window, &self.environment)?;
        let host = self.hosts.recv_timeout(PANE_TIMEOUT).ok();
        Ok((pane, host.with_context(|| format!("vx did not start in its {} pane", self.backend))?))
    }
}

impl Process {
    /// Writes a line to its stdin. If that fails it has gone, and the news of that is on its way.
    pub fn send(&self, line: String) {
        if let Some(input) = &self.input {
            let _ = input.send(line);
        }
    }

    /// Closes its stdin. It has `patience` to leave by itself.
    pub fn shut_down(&mut self, patience: Duration) -> Shutdown {
        self.input = None;
        let signals = [Signal::SIGTERM, Signal::SIGKILL].into_iter();
        Shutdown { deadline: Deadline::after(Some(patience)), signals }
    }
}

/// The ending of a process whose output must be read meanwhile.
pub struct Shutdown {
    deadline: Deadline,
    signals: array::IntoIter<Signal, 2>,
}

impl Shutdown {
    /// Sends the next signal if it is due, and says how long to wait for `process`, unless that is over.
    pub fn next_wait(&mut self, process: &Process) -> Option<Duration> {
        let pid = process.pid?;
        self.deadline.left().or_else(|| {
            processes::signal(pid, self.signals.next()?);
            self.deadline = Deadline::after(Some(GRACE));
            Some(GRACE)
        })
    }
}
