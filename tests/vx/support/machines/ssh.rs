//! A real OpenSSH server, with a user of its own.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::host::Host;
use super::{CLAUDE, Machine};
use crate::support::{Call, Sandbox, tools};

const USER: &str = "soldier";
const USER_ID: &str = "4242";

pub struct SshMachine {
    host: Host,
    home: PathBuf,
    path: String,
}

impl SshMachine {
    /// The sandbox's `ssh` then knows it as `big`, and as `refusing` with a key that it turns down.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let host = Host::start("big", sandbox);
        let path = format!("{0}/bin:{0}/system", host.folder.display());
        host.root_sh(include_str!("ssh.sh"))
            .env("FAR_USER", USER)
            .env("FAR_ID", USER_ID)
            .env("FAR_PATH", &path)
            .env("SYSTEM_PROGRAMS", tools::system_programs())
            .ok();
        // It wants to be started by its full path.
        host.serve("sshd", r#""$(command -v sshd)" -D -e -f "$PWD/sshd_config""#);
        let machine = Self { home: host.folder.join("home"), host, path };
        machine.introduce_to(sandbox);
        let login = || sandbox.call("ssh").args(["-oConnectTimeout=60", "big", "git --version"]);
        machine.host.await_success("a login works", login);
        machine
    }

    fn introduce_to(&self, sandbox: &Sandbox) {
        let folder = sandbox.home().join(".ssh");
        let read = |name: &str| fs::read_to_string(self.host.folder.join(name)).unwrap();
        let (address, ours) = (&self.host.address, folder.display());
        let config = format!(
            "Host big\n  IdentityFile {ours}/accepted_key\n\
             Host refusing\n  IdentityFile {ours}/refused_key\n\
             Host big refusing\n  HostName {address}\n  User {USER}\n\
             Host *\n  IdentityFile none\n  IdentitiesOnly yes\n  IdentityAgent none\n  \
             UserKnownHostsFile {ours}/known_hosts\n  GlobalKnownHostsFile /dev/null\n"
        );
        for (name, contents) in [
            ("config", config),
            ("known_hosts", format!("{address} {}", read("host_key.pub"))),
            ("accepted_key", read("accepted_key")),
            ("refused_key", read("refused_key")),
        ] {
            sandbox.write(folder.join(name), contents);
            fs::set_permissions(folder.join(name), Permissions::from_mode(0o600)).unwrap();
        }
        // ssh ignores `HOME`, and would read the real user's files.
        let ssh = which::which("ssh").unwrap();
        let wrapper = format!(r#"exec '{}' -F {ours}/config "$@""#, ssh.display());
        sandbox.write_script(sandbox.root().join("bin/ssh"), &wrapper);
    }

    /// The far user's home, which the test sees at the same path.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Puts a copy of a program on the far `PATH`.
    pub fn install(&self, name: &str, program: &Path) {
        assert!(program.exists(), "{} is missing: run scripts/test", program.display());
        let copy = self.host.folder.join("bin").join(name);
        self.host.near("install").args([program, &copy]).ok();
    }

    pub fn install_claude(&self) {
        self.install("claude", &tools::in_project(CLAUDE));
    }

    pub fn forbid_running_from_home(&self) {
        self.host.root_sh(r#"mount -o remount,bind,noexec "$PWD/home""#).ok();
    }
}

impl Machine for SshMachine {
    fn setting(&self) -> Value {
        json!({ "ssh": "big" })
    }

    fn host(&self) -> &Host {
        &self.host
    }

    fn share_port(&self, port: u16) -> String {
        self.host.share_port("127.0.0.1", port)
    }

    fn sh(&self, script: &str) -> Call {
        self.host
            .enter()
            .args(["--setuid", USER_ID, "--setgid", USER_ID, "env", "--chdir"])
            .args([&self.home])
            .args(["sh", "-ec", script])
            .env("HOME", &self.home)
            .env("USER", USER)
            .env("PATH", &self.path)
    }
}
