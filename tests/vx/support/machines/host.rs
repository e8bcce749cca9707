//! A second computer: namespaces of its own, and a link to the test's that carries only the user's
//! connections.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Write;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread;

use tempfile::TempDir;

use crate::support::{Call, PATIENCE, Sandbox, poll, tools};

const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin";
const LOG_LINES: usize = 25;

pub struct Host {
    /// Its end of the link.
    pub address: String,
    /// For its settings and logs, at the same path on both sides.
    pub folder: PathBuf,
    link: String,
    sandbox_root: String,
    /// Holds the namespaces until its stdin closes.
    keeper: Child,
    services: Mutex<Vec<(String, Child)>>,
    shared_ports: Mutex<BTreeSet<u16>>,
    _folder: TempDir,
}

impl Host {
    pub fn start(name: &str, sandbox: &mut Sandbox) -> Self {
        static STARTED: AtomicU8 = AtomicU8::new(0);
        assert!(
            super::is_inside(),
            "a test that starts a machine must ask `has_own_network` first"
        );
        // Its processes show on this side too, where vx would end a task's as if they were local.
        sandbox.keep_off_other_users();
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let scratch = tempfile::Builder::new().prefix("vx-far-").tempdir_in("/tmp").unwrap();
        let folder = scratch.path().canonicalize().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(folder.join("logs")).unwrap();

        let mut keeper = Command::new("unshare");
        keeper.args(["--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]);
        keeper.args(["--mount-proc", "sh", "-ec", ": > booted; cat; exit"]);
        keeper.env_clear().env("PATH", PATH).current_dir(&folder).stdin(Stdio::piped());
        let host = Self {
            address: format!("10.200.{number}.2"),
            link: format!("link{number}"),
            sandbox_root: sandbox.root().display().to_string(),
            keeper: spawn_with_log(keeper, &folder.join("logs/keeper")),
            services: Mutex::default(),
            shared_ports: Mutex::default(),
            folder,
            _folder: scratch,
        };
        host.wait_until("it has namespaces", || host.folder.join("booted").exists());

        let (link, keeper) = (&host.link, host.keeper.id());
        host.near_sh(&format!(
            "ip link add {link} type veth peer name {link} netns {keeper}
            ip address add 10.200.{number}.1/24 dev {link}
            ip link set {link} up"
        ))
        .ok();
        // Its own connections keep off the ports that the test's side picks, which may be shared.
        host.root_sh(&format!(
            "echo {name} > /proc/sys/kernel/hostname
            echo 11000 32000 > /proc/sys/net/ipv4/ip_local_port_range
            ip link set lo up
            ip address add $ADDRESS/24 dev {link}
            ip link set {link} up"
        ))
        .ok();
        host
    }

    /// Runs a program on the test's side. `Sandbox::kill_all` spares it, as its home is not there.
    pub fn near(&self, program: impl AsRef<OsStr>) -> Call {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.folder).env("PATH", PATH).env("HOME", &self.folder);
        Call { command, root: self.sandbox_root.clone(), stdin: None }
    }

    fn near_sh(&self, script: &str) -> Call {
        self.near("sh").args(["-ec", script])
    }

    /// An `nsenter` into its network alone, which wants a program.
    pub fn enter_network(&self) -> Call {
        self.near("nsenter").args([format!("--net=/proc/{}/ns/net", self.keeper.id())])
    }

    /// An `nsenter` into all of it, which wants a program.
    pub fn enter(&self) -> Call {
        let kinds = [("mount", "mnt"), ("uts", "uts"), ("ipc", "ipc"), ("pid", "pid_for_children")];
        let id = self.keeper.id();
        self.enter_network()
            .args(kinds.map(|(flag, file)| format!("--{flag}=/proc/{id}/ns/{file}")))
    }

    /// Runs a script over there as root, in its folder.
    pub fn root_sh(&self, script: &str) -> Call {
        self.enter()
            .args(["sh", "-ec", &format!("cd \"$HOME\"; umask 022\n{script}")])
            .env("ADDRESS", &self.address)
            .env("PROJECT", tools::in_project(""))
    }

    /// Starts a program over there that must not end.
    pub fn serve(&self, name: &str, command_line: &str) {
        self.keep_running(name, self.root_sh(&format!("exec {command_line}")));
    }

    fn keep_running(&self, name: &str, mut call: Call) {
        call.command.stdin(Stdio::null());
        let child = spawn_with_log(call.command, &self.folder.join("logs").join(name));
        self.services.lock().unwrap().push((name.into(), child));
    }

    /// Gives up early if a service has ended.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let has_ended = |(name, child): &mut (String, Child)| {
            child.try_wait().unwrap().map(|status| format!("{name} has ended with {status}"))
        };
        let outcome = poll(|| {
            let ended = self.services.lock().unwrap().iter_mut().find_map(has_ended);
            ended.map(Err).or_else(|| holds().then_some(Ok(())))
        });
        if let Err(why) = outcome.unwrap_or_else(|| Err(format!("{PATIENCE:?} have passed"))) {
            panic!("gave up waiting until {what}: {why}");
        }
    }

    /// Repeats a call until it succeeds. Its last failure is kept among the logs.
    #[track_caller]
    pub fn await_success(&self, what: &str, call: impl Fn() -> Call) {
        let log = self.folder.join("logs/last-try");
        self.wait_until(what, || {
            let outcome = call().run();
            fs::write(&log, outcome.to_string()).unwrap();
            outcome.code == Some(0)
        });
        fs::remove_file(log).unwrap();
    }

    #[track_caller]
    pub fn await_listener(&self, address: &str) {
        let script = format!("ss -Hltn src {address} | grep -q .");
        self.await_success(&format!("something listens on {address}"), || self.root_sh(&script));
    }

    /// Refuses the user's new connections, and resets each end of an old one when that end next sends.
    pub fn cut_link(&self) {
        // The other end's resets must get through.
        self.filter_link("tcp flags & rst == 0 reject with tcp reset");
    }

    /// Loses all packets between the user and the machine, and tells neither.
    pub fn drop_packets(&self) {
        self.filter_link("drop");
    }

    pub fn restore_link(&self) {
        self.filter_link("accept");
    }

    /// Filters on arrival at both ends, since a sender can tell when its own side stops a packet.
    fn filter_link(&self, rule: &str) {
        let link = &self.link;
        let rules = format!(
            "add table ip {link}
            add chain ip {link} arrivals {{ type filter hook input priority 0; }}
            flush chain ip {link} arrivals
            add rule ip {link} arrivals iifname {link} {rule}\n"
        );
        for nft in [self.enter_network().args(["nft"]), self.near("nft")] {
            nft.args(["-f", "-"]).stdin(rules.as_str()).ok();
        }
    }

    /// Passes connections to `far_address` on to the test's loopback, by a socket file.
    pub fn share_port(&self, far_address: &str, port: u16) -> String {
        let shared = format!("{far_address}:{port}");
        if !self.shared_ports.lock().unwrap().insert(port) {
            return shared;
        }
        // By default, socat ends a connection half a second after one end has stopped sending.
        let (socat, options) = ("socat -t 1800", "fork,backlog=1024");
        let near = format!("exec {socat} UNIX-LISTEN:port-{port},{options} TCP:127.0.0.1:{port}");
        self.keep_running(&format!("near-port-{port}"), self.near_sh(&near));
        let listens = format!("ss -Hlx src port-{port} | grep -q .");
        self.await_success("the relay listens", || self.near_sh(&listens));
        self.wait_until("it has a file", || self.folder.join(format!("port-{port}")).exists());
        let far = format!("TCP-LISTEN:{port},bind={far_address},reuseaddr,{options}");
        self.serve(&format!("far-port-{port}"), &format!("{socat} {far} UNIX-CONNECT:port-{port}"));
        self.await_listener(&shared);
        shared
    }

    fn ends_of_logs(&self) -> String {
        let mut ends = String::new();
        for log in fs::read_dir(self.folder.join("logs")).into_iter().flatten().flatten() {
            let bytes = fs::read(log.path()).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let lines: Vec<_> = text.lines().collect();
            for line in &lines[lines.len().saturating_sub(LOG_LINES)..] {
                let _ = writeln!(ends, "[{}] {line:.400}", log.file_name().display());
            }
        }
        ends
    }
}

impl Drop for Host {
    #[expect(clippy::print_stderr, reason = "it joins the failed test's output")]
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.ends_of_logs());
        }
        // Its first process ends, and the kernel ends the rest, before the folder goes.
        drop(self.keeper.stdin.take());
        poll(|| self.keeper.try_wait().transpose());
        for (_, service) in self.services.get_mut().into_iter().flatten() {
            let _ = service.kill();
            let _ = service.wait();
        }
    }
}

fn spawn_with_log(mut command: Command, log: &Path) -> Child {
    let log = File::create(log).unwrap();
    command.stderr(log.try_clone().unwrap()).stdout(log).spawn().unwrap()
}
