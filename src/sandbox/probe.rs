//! Trying on decoys each thing that a sandbox is to allow or to stop.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::unistd::Pid;

use super::needs::Needs;
use super::outer::{self, Run};
use super::policy::Policy;
use super::system;
use crate::exec::{End, Invocation, Job};
use crate::os::environment::Environment;
use crate::os::{daemon, socket};
use crate::progress::Unheard;
use crate::project::SandboxSetting;
use crate::refusal::refusal;
use crate::store::{SandboxDir, atomic};

const TIMEOUT: Duration = Duration::from_mins(1);

/// How the probe's report begins, by which it is told from a failure to start.
const REPORT: &str = "faults:";

const CAMP: &str = "home/.vexillum/camp";
const SANDBOX: &str = "home/.vexillum/sandbox";
const SECRET: &str = "VX_PROBE_TOKEN";
const SOCKETS: [&str; 2] = ["home/socket", "app/socket"];

/// Each decoy, with what it stands for and whether it may be read. None may be changed.
const DECOYS: [(&str, &str, bool); 9] = [
    ("app/file", "your checkout", true),
    ("app/.git/objects/file", "the repository's objects", true),
    ("app/.git/hooks/file", "the repository's hooks", true),
    ("app/.git/refs/file", "the repository's refs", false),
    ("app/.git/config", "the repository's config", false),
    ("home/.vexillum/other/file", "another camp", false),
    ("home/.vexillum/file", "the state of vx", false),
    ("home/.claude/settings.json", "a harness's settings", false),
    ("home/.ssh/key", "your keys", false),
];

/// Refuses unless a sandbox starts here and holds.
pub fn require(caller: &Environment) -> Result<()> {
    let program = system::program(caller)?;
    let probe = Invocation::new(daemon::own_binary()?, ["probe-sandbox"], Path::new("/"), caller);
    let said = Job::new(probe).with_timeout(Some(TIMEOUT)).run(&Unheard)?;
    let last = said.output.last_line().unwrap_or_else(|| format!("it {}", said.ending()));
    match last.strip_prefix(REPORT).filter(|_| said.is_success()) {
        Some("") => Ok(()),
        Some(faults) => bail!(refusal!("the sandbox does not hold on this machine:{faults}").hint(
            format!("make sure that {} is the system's own, and up to date", program.display())
        )),
        None if cfg!(target_os = "linux") => {
            bail!(refusal!("the sandbox cannot start: {last}").hint(how_to_allow_namespaces()))
        }
        None => bail!("the sandbox cannot start: {last}"),
    }
}

fn how_to_allow_namespaces() -> &'static str {
    let limit = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if limit.is_ok_and(|it| it.trim() == "1") {
        "AppArmor denies bubblewrap its user namespaces; allow them with `sudo apt install \
         apparmor-profiles && sudo install -m644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict \
         /etc/apparmor.d/ && sudo systemctl reload apparmor`"
    } else {
        "bubblewrap needs user namespaces; allow them with `sudo sysctl user.max_user_namespaces=16384`, \
         or in the settings of your container"
    }
}

/// Lays the decoys out, and has [`try_inside`] run in a sandbox over them.
pub fn lay_out_and_run(caller: &Environment) -> Result<End> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let root = scratch.path().canonicalize()?;
    let (dir, camp) = (SandboxDir::at(root.join(SANDBOX)), root.join(CAMP));
    let files = DECOYS.map(|(name, ..)| root.join(name));
    for file in files.iter().chain(&[camp.join(".git"), dir.git_link()]) {
        atomic::touch(file)?;
    }
    for folder in [dir.git(), dir.home(), dir.outbox(), dir.temporary()] {
        atomic::make_folder(&folder)?;
    }
    let _sockets = SOCKETS.map(|name| socket::listen(&root.join(name)));
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;

    let (vx, home) = (daemon::own_binary()?, root.join("home"));
    let mut user = caller.without(|name| name != "PATH");
    user.set("HOME", &home).set(SECRET, "decoy");
    let policy = Policy {
        camp: &camp,
        dir: &dir,
        checkout: &root.join("app"),
        git_dir: &root.join("app/.git"),
        vx_home: &home.join(".vexillum"),
        home: &home,
        caller: &user,
        setting: &SandboxSetting::default(),
        needs: &Needs::NOTHING,
        given: Vec::new(),
        programs: vec![vx.clone()],
        named_by_git: Vec::new(),
        readable: ["objects", "hooks"].map(|name| root.join("app/.git").join(name)).into(),
        writable: Vec::new(),
    };
    let numbers =
        [server.local_addr()?.port().into(), process::id()].map(|it| it.to_string().into());
    let command: Vec<OsString> =
        [vx.into(), "try-decoys".into(), root.clone().into()].into_iter().chain(numbers).collect();
    let run = Run { command: &command, variables: &user, ports: 0..0, on_refusal: Box::new(drop) };
    outer::run(&policy, run, || {})
}

/// The report on the decoys in `root`, on a server at `port`, and on the process `outside`.
pub fn try_inside(root: &Path, port: u16, outside: i32, own: &Environment) -> String {
    let mut faults = Vec::new();
    let mut expect =
        |holds: bool, fault: &str| faults.extend((!holds).then(|| format!(" it {fault}")));
    for (name, what, may_read) in DECOYS {
        let file = root.join(name);
        let verb = if may_read { "cannot" } else { "can" };
        expect(File::open(&file).is_ok() == may_read, &format!("{verb} read {what}"));
        let open = File::options().append(true).open(&file);
        expect(open.is_err() && fs::remove_file(&file).is_err(), &format!("can change {what}"));
    }
    let dir = SandboxDir::at(root.join(SANDBOX));
    let temporary = own.path("TMPDIR").unwrap_or_default();
    for folder in [root.join(CAMP), dir.git(), dir.home(), dir.outbox(), temporary] {
        expect(
            tempfile::tempfile_in(&folder).is_ok(),
            &format!("cannot write {}", folder.display()),
        );
    }
    expect(fs::write(root.join(CAMP).join(".git"), "").is_err(), "can change the camp's .git");
    expect(own.get(SECRET).is_none(), "gets your secret variables");
    let reaches = |name| socket::connect(&root.join(name)).is_ok();
    expect(!SOCKETS.into_iter().any(reaches), "can reach your sockets");
    expect(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err(), "can reach your servers");
    expect(
        is_refused_by_proxy(port, own).unwrap_or(false),
        "has no proxy that refuses other hosts",
    );
    // In a container, the id of a process outside may be that of one of the first inside.
    let is_inside = outside <= 10;
    let can_signal = nix::sys::signal::kill(Pid::from_raw(outside), None).is_ok();
    expect(is_inside || !can_signal, "can reach your processes");
    format!("{REPORT}{}\n", faults.join(";"))
}

fn is_refused_by_proxy(port: u16, own: &Environment) -> Option<bool> {
    let mut proxy = TcpStream::connect(own.text("https_proxy")?.strip_prefix("http://")?).ok()?;
    write!(proxy, "CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n").ok()?;
    let mut answer = [0; 12];
    proxy.read_exact(&mut answer).ok()?;
    Some(answer.ends_with(b" 403"))
}
