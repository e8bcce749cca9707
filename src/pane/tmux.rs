//! tmux: a window beside the commander's, or outside tmux in a session called `vexillum`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::libc;
use serde::{Deserialize, Serialize};

use super::Window;
use crate::os::environment::Environment;
use crate::os::{daemon, shell};
use crate::refusal::refusal;

const SESSION: &str = "vexillum";

/// The server's id is there because a new server counts its panes from `%0` again.
const ADDRESS: &str = "#{pane_id} #{pid} #{socket_path}";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    id: String,
    server: u32,
    socket: PathBuf,
}

pub fn is_inside(environment: &Environment) -> bool {
    environment.get("TMUX").is_some()
}

pub fn available(environment: &Environment) -> Result<()> {
    let missing = || {
        refusal!("the tmux backend needs `tmux`, which is not on your PATH")
            .hint("install it, or pass `--backend headless`")
    };
    environment.which("tmux", Path::new("/")).with_context(missing).map(drop)
}

impl Pane {
    pub fn open(window: &Window, environment: &Environment) -> Result<Self> {
        let open = |how: &[&str]| {
            let mut command = tmux(environment);
            command.args(how).args(["-d", "-P", "-F", ADDRESS, "-n", window.name]);
            // With `env` in front, tmux hands the words to no shell.
            command.args(["--", "env", "--"]);
            run(command.args(window.command.iter().map(|word| literal(word))))
        };
        let address = if let Some(session) = own_session(environment) {
            open(&["new-window", "-t", &format!("{session}:")])?
        } else {
            let beside = || open(&["new-window", "-t", &format!("={SESSION}:")]);
            let first = || open(&["new-session", "-s", SESSION, "-x", "160", "-y", "48"]);
            // Another soldier may make the session, or be the last to leave it, at the same moment.
            beside().or_else(|_| first()).or_else(|_| beside()).or_else(|_| first())?
        };
        let pane = Self::parse(&address).with_context(|| format!("tmux answered {address:?}"))?;
        // Fails only if the pane has closed already, which its supervisor finds out by itself.
        let _ =
            pane.run(&["set-option", "-w", "-t", &pane.id, "remain-on-exit", "off"], environment);
        Ok(pane)
    }

    fn parse(address: &str) -> Option<Self> {
        let (id, rest) = address.split_once(' ')?;
        let (server, socket) = rest.split_once(' ')?;
        Some(Self { id: id.to_owned(), server: server.parse().ok()?, socket: socket.into() })
    }

    fn tmux(&self, environment: &Environment) -> Command {
        let mut command = tmux(environment);
        command.arg("-S").arg(&self.socket);
        command
    }

    /// Runs a command on its server.
    fn run(&self, args: &[&str], environment: &Environment) -> Result<String> {
        run(self.tmux(environment).args(args))
    }

    pub fn label(&self, name: &str, rings: bool, environment: &Environment) -> Result<()> {
        let format = format!("#{{pane_tty}} {ADDRESS}");
        let found = self.run(&["display-message", "-p", "-t", &self.id, &format], environment)?;
        let own = found
            .split_once(' ')
            .filter(|(_, address)| Self::parse(address).as_ref() == Some(self));
        let (terminal, _) = own.context("its pane has closed")?;
        self.run(&["rename-window", "-t", &self.id, "--", name], environment)?;
        if rings {
            let mut options = File::options();
            options
                .write(true)
                .custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK)
                .open(terminal)?
                .write_all(b"\x07")?;
        }
        Ok(())
    }

    pub fn focus(&self, environment: &Environment) -> Result<()> {
        let panes = self.run(&["list-panes", "-a", "-F", ADDRESS], environment).unwrap_or_default();
        ensure!(
            panes.lines().filter_map(Self::parse).any(|pane| pane == *self),
            "its pane has closed"
        );
        self.run(
            &["select-window", "-t", &self.id, ";", "select-pane", "-t", &self.id],
            environment,
        )?;

        let own_server = format!("{},{},", self.socket.display(), self.server);
        if environment.text("TMUX").is_some_and(|value| value.starts_with(&own_server)) {
            // With no client attached there is nobody to switch, and the window is selected anyway.
            let _ = self.run(&["switch-client", "-t", &self.id], environment);
            return Ok(());
        }
        ensure!(
            io::stdin().is_terminal(),
            refusal!("attaching needs a terminal").hint(format!(
                "run `tmux -S {} attach -t {}` in one",
                shell::quote(&self.socket),
                self.id
            ))
        );
        let mut attach = self.tmux(environment);
        attach.args(["attach-session", "-t", &self.id]).env_remove("TMUX").stdin(Stdio::inherit());
        ensure!(attach.status()?.success(), "tmux could not attach");
        Ok(())
    }
}

/// The session of the pane that the caller runs in.
fn own_session(environment: &Environment) -> Option<String> {
    let pane = environment.text("TMUX_PANE").filter(|_| is_inside(environment))?;
    let session =
        run(tmux(environment).args(["display-message", "-p", "-t", pane, "#{session_id}"])).ok()?;
    (!session.is_empty()).then_some(session)
}

fn tmux(environment: &Environment) -> Command {
    let mut command = Command::new("tmux");
    // This call may start the server, which must belong to no task, and hold no camp open.
    daemon::disown(environment.give_to(&mut command));
    command.arg("-u").current_dir("/").stdin(Stdio::null());
    command
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run tmux")?;
    ensure!(output.status.success(), "tmux: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// tmux ends a command at any word that ends in `;`.
fn literal(word: &OsStr) -> OsString {
    match word.as_bytes().strip_suffix(b";") {
        Some(start) => OsString::from_vec([start, b"\\;"].concat()),
        None => word.to_owned(),
    }
}
