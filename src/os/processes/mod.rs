//! Other processes: which live, and what they are.

mod family;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
pub use nix::sys::signal::Signal;
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

pub use self::family::{DeadSession, Descendants, any_marked, end_marked};
use super::environment::Environment;
use crate::excerpt;

/// How long a process has to leave by itself.
pub const GRACE: Duration = Duration::from_secs(3);

/// When the process `pid` started, in seconds since 1970, if it lives.
pub fn started(pid: u32) -> Option<u64> {
    let pid = Pid::from_u32(pid);
    let system = scan(ProcessesToUpdate::Some(&[pid]), UpdateKind::Never).ok()?;
    system.process(pid).filter(|process| lives(process)).map(Process::start_time)
}

/// "process 12, `git rebase main`", if it lives.
pub fn describe(pid: u32) -> Option<String> {
    let (id, mut system) = (Pid::from_u32(pid), System::new().ok()?);
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, details);
    let process = system.process(id).filter(|process| lives(process))?;
    let name = process.name().display();
    let words =
        super::shell::operands(process.cmd().iter().skip(1)).take(2).map(OsStr::to_string_lossy);
    let line = words.fold(name.to_string(), |line, word| line + " " + &word);
    Some(format!("process {pid}, `{}`", excerpt::start(&line, 60)))
}

/// A live process of some program.
pub struct Instance {
    pub pid: u32,
    /// In seconds since 1970, rounded down.
    pub started: u64,
    pub user: Option<u32>,
    pub args: Vec<OsString>,
    /// Its current folder, unless that cannot be seen, as of another user's process.
    pub folder: Option<PathBuf>,
    environment: Vec<OsString>,
}

impl Instance {
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        value_among(&self.environment, name).map(OsStr::from_bytes)
    }
}

/// Whether this process descends from `pid`.
pub fn is_ancestor(pid: u32) -> bool {
    ancestor(|it| it.pid().as_u32() == pid).is_some()
}

/// The nearest ancestor of this process whose name `is_wanted`.
pub fn ancestor_named(is_wanted: impl Fn(&[u8]) -> bool) -> Option<u32> {
    ancestor(|it| is_wanted(it.name().as_bytes()))
}

fn ancestor(is_wanted: impl Fn(&Process) -> bool) -> Option<u32> {
    let system = scan(ProcessesToUpdate::All, UpdateKind::Never).ok()?;
    let own = system.process(Pid::from_u32(std::process::id()))?;
    lineage(&system, own).find(|it| is_wanted(it)).map(|it| it.pid().as_u32())
}

/// The variables that the process `pid` was started with, where those can be seen.
pub fn environment_of(pid: u32) -> Option<Environment> {
    let (pid, mut environment) = (Pid::from_u32(pid), Environment::default());
    let system = scan(ProcessesToUpdate::Some(&[pid]), UpdateKind::Always).ok()?;
    for entry in system.process(pid)?.environ().iter().map(|entry| entry.as_bytes()) {
        if let Some(at) = entry.iter().position(|&byte| byte == b'=') {
            environment.set(OsStr::from_bytes(&entry[..at]), OsStr::from_bytes(&entry[at + 1..]));
        }
    }
    Some(environment)
}

/// A landing asks several times, and this takes a fifth of the time of a [`scan`].
#[cfg(target_os = "linux")]
fn pids_named(is_wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<Pid>> {
    use std::io::Read;
    let wanted = |entry: std::fs::DirEntry| {
        let (pid, mut name) = (entry.file_name().to_str()?.parse().ok()?, [0; 16]);
        let length = std::fs::File::open(entry.path().join("comm")).ok()?.read(&mut name).ok()?;
        is_wanted(name[..length].trim_ascii_end()).then(|| Pid::from_u32(pid))
    };
    Ok(std::fs::read_dir("/proc")?.flatten().filter_map(wanted).collect())
}

#[cfg(not(target_os = "linux"))]
fn pids_named(is_wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<Pid>> {
    let system = scan(ProcessesToUpdate::All, UpdateKind::Never)?;
    let wanted = system.processes().values().filter(|it| is_wanted(it.name().as_bytes()));
    Ok(wanted.map(Process::pid).collect())
}

/// The live processes whose name `is_wanted`, but for the `known` one.
pub fn instances(is_wanted: impl Fn(&[u8]) -> bool, known: Option<u32>) -> Result<Vec<Instance>> {
    let mut pids = pids_named(is_wanted)?;
    pids.retain(|pid| Some(pid.as_u32()) != known);
    if pids.is_empty() {
        return Ok(Vec::new());
    }
    let mut system = System::new()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    let details = details.with_cwd(UpdateKind::Always).with_environ(UpdateKind::Always);
    let details = details.with_user(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, details);
    let found = pids.iter().filter_map(|pid| system.process(*pid)).filter(|found| lives(found));
    let instance = |process: &Process| Instance {
        pid: process.pid().as_u32(),
        started: process.start_time(),
        user: process.effective_user_id().map(|user| **user),
        args: process.cmd().to_vec(),
        folder: process.cwd().map(Path::to_owned),
        environment: process.environ().to_vec(),
    };
    Ok(found.map(instance).collect())
}

/// A process that has the file at the canonical `path` open. Only Linux tells.
pub fn with_open_file(path: &Path) -> Option<u32> {
    let entries = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries(Path::new("/proc")).find_map(|process| {
        let pid = process.file_name().to_str()?.parse().ok()?;
        let mut files = entries(&process.path().join("fd"));
        files.any(|file| file.path().read_link().is_ok_and(|it| it == path)).then_some(pid)
    })
}

/// Blocks until the process `pid`, which need not be a child, has ended.
pub fn await_exit(pid: u32) {
    while started(pid).is_some() {
        thread::sleep(Duration::from_secs(2));
    }
}

pub fn booted_at() -> Option<Timestamp> {
    Timestamp::from_second(System::boot_time().ok()?.try_into().ok()?).ok()
}

/// Sends a signal. That the process has gone already is no error.
pub fn signal(pid: u32, signal: Signal) {
    // Zero and below would name whole groups.
    if let Ok(pid @ 1..) = i32::try_from(pid) {
        let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal);
    }
}

pub fn kill_children_named(name: &[u8]) -> Result<()> {
    let (pids, own) = (pids_named(|it| it == name)?, Pid::from_u32(std::process::id()));
    let system = scan(ProcessesToUpdate::Some(&pids), UpdateKind::Never)?;
    for child in system.processes().values().filter(|it| it.parent() == Some(own)) {
        signal(child.pid().as_u32(), Signal::SIGKILL);
    }
    Ok(())
}

/// `process`, its parent, and so on.
fn lineage<'a>(system: &'a System, process: &'a Process) -> impl Iterator<Item = &'a Process> {
    // The bound is for a table that changed while it was read, and so has a loop.
    std::iter::successors(Some(process), |child| system.process(child.parent()?)).take(256)
}

fn value_among<'a>(environment: &'a [OsString], name: &str) -> Option<&'a [u8]> {
    let mut entries = environment.iter().map(|entry| entry.as_encoded_bytes());
    entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

fn scan(which: ProcessesToUpdate, environment: UpdateKind) -> Result<System> {
    let mut system = System::new()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(environment);
    system.refresh_processes_specifics(which, true, details);
    Ok(system)
}

fn lives(process: &Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}
