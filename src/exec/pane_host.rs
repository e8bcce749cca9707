//! The process in a pane, which runs each turn's harness there for the supervisor.
//!
//! A pane inherits nothing from whoever asked for it, so the command and its environment come over
//! the supervisor's socket. The host leaves when the supervisor does, and the pane closes with it.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Invocation;
use super::child::{self, ChildEvent, End, Pipes};
use crate::os::environment::Environment;
use crate::os::{orphans, socket};
use crate::pane;

/// What a host says on the socket.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// It is up, and stays connected.
    #[serde(rename = "Host")]
    Ready,
    /// The process has this id.
    Started(u32),
    Child(ChildEvent),
}

/// `own` is the pane's environment.
pub fn serve(socket_path: &Path, own: &Environment) -> Result<()> {
    let stream = socket::connect(socket_path).context("the task's supervisor has gone")?;
    let writer = Arc::new(Mutex::new(stream.try_clone()?));
    let tell = move |report: Report| {
        drop(socket::send(&writer.lock().unwrap_or_else(PoisonError::into_inner), &report))
    };
    let terminal = own.without(|name| !pane::describes_terminal(name));
    orphans::reaping(|| {
        orphans::adopt();
        tell(Report::Ready);
        for invocation in socket::receive::<Invocation>(&stream) {
            if let Err(error) = run(&invocation, &terminal, tell.clone()) {
                tell(Report::Child(ChildEvent::Stderr(format!("{error:#}\n").into_bytes())));
                tell(Report::Child(ChildEvent::Ended(End::Exited(127))));
            }
        }
        Ok(())
    })
}

fn run(
    invocation: &Invocation,
    terminal: &Environment,
    tell: impl Fn(Report) + Send + Sync + 'static,
) -> Result<()> {
    let started = invocation.piped_command(Stdio::inherit())?.envs(terminal.variables()).spawn();
    let mut process = started.map_err(|error| invocation.cannot_run(error))?;
    tell(Report::Started(process.id()));
    let show_and_tell = move |event| {
        if let ChildEvent::Stdout(bytes) | ChildEvent::Stderr(bytes) = &event {
            let mut screen = io::stdout();
            let _ = screen.write_all(bytes).and_then(|()| screen.flush());
        }
        tell(Report::Child(event));
    };
    let pipes = Pipes::of(&mut process);
    Ok(child::follow(process, pipes, show_and_tell, drop)?)
}
