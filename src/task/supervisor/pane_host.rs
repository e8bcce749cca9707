//! The process in a pane, which runs each turn's harness there for the supervisor.
//!
//! A pane inherits nothing from whoever asked for it, so the command and its environment come over
//! the supervisor's socket. The host leaves when the supervisor does, and the pane closes with it.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::control_socket::Message;
use crate::os::child::{self, ChildEvent, End};
use crate::os::{processes, socket};
use crate::pane;
use crate::task::turn::environment::Environment;

/// A harness to run.
#[derive(Serialize, Deserialize)]
pub struct Invocation {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub folder: PathBuf,
    pub environment: Environment,
    /// A file to give it on stdin.
    pub input: Option<PathBuf>,
    /// Whether its stdout is its own interface, and so must be the terminal itself.
    pub draws: bool,
}

impl Invocation {
    /// The command, whose stdin is `stdin` unless it has an input.
    pub fn command(&self, stdin: Stdio) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir(&self.folder);
        command.env_clear().envs(self.environment.variables()).env("PWD", &self.folder);
        command.stdin(self.input.as_ref().map(File::open).transpose()?.map_or(stdin, Stdio::from));
        command
            .stdout(if self.draws { Stdio::inherit() } else { Stdio::piped() })
            .stderr(Stdio::piped());
        Ok(command)
    }
}

pub fn host(socket_path: &Path) -> Result<()> {
    let stream = socket::connect(socket_path).context("the task's supervisor has gone")?;
    let writer = Arc::new(Mutex::new(stream.try_clone()?));
    let tell = move |message: Message| {
        drop(socket::send(&writer.lock().unwrap_or_else(PoisonError::into_inner), &message))
    };
    processes::adopt_orphans();
    tell(Message::Host);
    for invocation in socket::receive::<Invocation>(&stream) {
        if let Err(error) = run(&invocation, tell.clone()) {
            let complaint = format!("cannot run {}: {error}\n", invocation.program.display());
            tell(Message::Child(ChildEvent::Stderr(complaint.into_bytes())));
            tell(Message::Child(ChildEvent::Ended(End::Exited(127))));
        }
    }
    Ok(())
}

fn run(invocation: &Invocation, tell: impl Fn(Message) + Send + Sync + 'static) -> io::Result<()> {
    let terminal =
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(pane::describes_terminal));
    let harness = invocation.command(Stdio::inherit())?.envs(terminal).spawn()?;
    tell(Message::Started(harness.id()));
    child::follow(harness, move |event| {
        if let ChildEvent::Stdout(bytes) | ChildEvent::Stderr(bytes) = &event {
            let mut screen = io::stdout();
            let _ = screen.write_all(bytes).and_then(|()| screen.flush());
        }
        tell(Message::Child(event));
    })
}
