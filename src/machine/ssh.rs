//! The user's `ssh`, with their own config, keys and known hosts.

use std::process::Command;

use anyhow::Result;

use super::{Machine, Purpose};
use crate::os::shell;
use crate::store::short_hash;

/// Nobody is there to answer a question, and what the user's config forwards or runs is meant for a login.
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
];

/// A socket's path holds about 100 bytes, and `ssh` adds 17 to it at first.
const LONGEST_SOCKET_PATH: usize = 86;

impl Machine {
    pub(super) fn ssh(&self, destination: &str, script: &str, purpose: Purpose) -> Result<Command> {
        let mut ssh = self.command()?;
        ssh.arg(if purpose.has_terminal() { "-t" } else { "-T" }).args(["-o", "LogLevel=ERROR"]);
        ssh.args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        let socket = self.home.ssh_socket(&short_hash(destination));
        let is_usable = |path: &&str| {
            path.len() <= LONGEST_SOCKET_PATH && !path.contains(['%', '$', '"', '\\'])
        };
        if let Some(socket) = socket.to_str().filter(is_usable) {
            ssh.args(["-o", "ControlMaster=auto", "-o", "ControlPersist=10m", "-S", socket]);
        }
        // `~/.profile` puts the harness on the PATH, and what it prints is no part of a user's command.
        let flags = if matches!(purpose, Purpose::Connection) { "-lc" } else { "-c" };
        ssh.args(["--", destination, &shell::line(["sh", flags, script])]);
        Ok(ssh)
    }
}

/// What to do about the failure of which `ssh` has `said` this.
pub(super) fn fix(destination: &str, said: &str) -> String {
    let destination = shell::quote(destination);
    if said.contains("Permission denied") {
        format!(
            "`ssh {destination}` must work with no question: `ssh-add` your key, or `ssh-copy-id {destination}`"
        )
    } else if said.contains("Host key verification failed") {
        format!("run `ssh {destination}` once, and check the key that it shows")
    } else {
        format!("see that `ssh {destination}` works, or correct `ssh` in your `machines` setting")
    }
}
