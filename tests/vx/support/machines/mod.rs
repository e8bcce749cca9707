//! Other machines for soldiers: a real OpenSSH server and a real Kubernetes, in namespaces.

mod cluster;
mod host;
mod ssh;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::Command;
use std::{env, thread};

use serde_json::Value;

use self::host::Host;
use super::{Call, output_of};

#[allow(unused_imports)]
pub use {cluster::Cluster, ssh::SshMachine};

const INSIDE: &str = "VX_TEST_OWN_NETWORK";
const CLAUDE: &str = "tests/tools/node_modules/.bin/claude";

pub trait Machine {
    /// Its entry under `machines` in the settings.
    fn setting(&self) -> Value;

    /// The computer that it runs on, whose link a test can cut.
    fn host(&self) -> &Host;

    /// The `host:port` at which the far side reaches this port of 127.0.0.1, even with the link cut.
    fn share_port(&self, port: u16) -> String;

    /// Runs a script over there as the far user, even with the link cut.
    fn sh(&self, script: &str) -> Call;
}

/// Whether the calling test may start machines. If not, it has just passed in namespaces in which
/// it may, or is skipped.
pub fn has_own_network() -> bool {
    if is_inside() {
        return true;
    }
    let thread = thread::current();
    let test = thread.name().unwrap();
    if !cfg!(target_os = "linux") || !nix::unistd::geteuid().is_root() {
        // The test runner would swallow `eprintln!`.
        let _ = writeln!(io::stderr(), "Skipping {test}: it needs root on Linux.");
        return false;
    }
    let mut again = in_own_network(env::current_exe().unwrap());
    let outcome = output_of(again.args(["--include-ignored", "--exact", test]));
    let said = String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat()).into_owned();
    assert!(outcome.status.success() && said.contains(" 1 passed"), "{said}");
    false
}

/// Whether this process was started by [`in_own_network`].
pub fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

/// Runs `program` with a network, mounts and processes of its own, which needs root. All in there
/// ends with the program, or with the thread that starts it.
pub fn in_own_network(program: impl AsRef<OsStr>) -> Command {
    // The shell stays as process 1, and reaps orphans while it waits.
    let init = r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up; "$@"; exit"#;
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "unshare", "--net", "--mount", "--pid", "--fork"]);
    // Without a new session, the process group's id would read as 0 in there.
    command.args(["--kill-child", "--mount-proc", "setsid", "sh", "-ec", init, "init"]);
    command.arg(program).env(INSIDE, "1");
    command
}
