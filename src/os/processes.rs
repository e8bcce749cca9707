//! Other processes: whether they live, and ending a family of them.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
pub use nix::sys::signal::Signal;
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use super::variable;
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
    scan(ProcessesToUpdate::All, UpdateKind::Never).is_ok_and(|system| {
        let own = system.process(Pid::from_u32(std::process::id()));
        own.is_some_and(|own| lineage(&system, own).any(|it| it.pid().as_u32() == pid))
    })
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

/// Ends every process whose environment has `name` set to `value`, and all their descendants, but
/// not the caller, and no [service](super::daemon::service). They are killed once `grace` is over.
pub fn end_marked(name: &str, value: &str, grace: Duration) -> Result<()> {
    let start = Instant::now();
    // Remembered between looks, since a child loses its place in the tree when its parent ends.
    let mut known = HashSet::new();
    loop {
        let system = scan(ProcessesToUpdate::All, UpdateKind::Always)?;
        let family = family(&system, (name, value), &known);
        let Some(survivor) = family.first() else { return Ok(()) };
        if start.elapsed() > GRACE * 4 {
            bail!("process {} ({}) does not end", survivor.pid(), survivor.name().display());
        }
        for process in family {
            let is_new = known.insert((process.pid(), process.start_time()));
            if start.elapsed() > grace {
                signal(process.pid().as_u32(), Signal::SIGKILL);
            } else if is_new {
                signal(process.pid().as_u32(), Signal::SIGTERM);
            }
        }
        thread::sleep((start.elapsed() / 4).min(Duration::from_millis(100)));
    }
}

/// Whether [`end_marked`] would find any process to end.
pub fn any_marked(name: &str, value: &str) -> Result<bool> {
    let system = scan(ProcessesToUpdate::All, UpdateKind::Always)?;
    Ok(!family(&system, (name, value), &HashSet::new()).is_empty())
}

/// The oldest come first, so that a parent is told before it can react to its child's end.
fn family<'a>(
    system: &'a System,
    (name, value): (&str, &str),
    known: &HashSet<(Pid, u64)>,
) -> Vec<&'a Process> {
    let is_marked = |process| value_in(process, name) == Some(value.as_bytes());
    // A soldier may have started the tmux server that other tasks' panes have since opened in.
    let is_anothers = |process| value_in(process, name).is_some() && !is_marked(process);
    let hosts_others = |server: &Process| {
        server.name().as_encoded_bytes().starts_with(b"tmux")
            && system
                .processes()
                .values()
                .any(|pane| pane.parent() == Some(server.pid()) && is_anothers(pane))
    };
    let depth_in_family = |process: &'a Process| {
        let line: Vec<_> = lineage(system, process).collect();
        let is_outside = |member: &Process| {
            value_in(member, variable::SERVICE).is_some() || hosts_others(member)
        };
        let is_member = line.iter().take_while(|member| !is_outside(member)).any(|member| {
            is_marked(member) || known.contains(&(member.pid(), member.start_time()))
        });
        is_member.then_some((line.len(), process))
    };
    let others =
        system.processes().values().filter(|process| process.pid().as_u32() != std::process::id());
    let mut family: Vec<_> =
        others.filter(|process| lives(process)).filter_map(depth_in_family).collect();
    family.sort_by_key(|(depth, _)| *depth);
    family.into_iter().map(|(_, process)| process).collect()
}

/// `process`, its parent, and so on.
fn lineage<'a>(system: &'a System, process: &'a Process) -> impl Iterator<Item = &'a Process> {
    // The bound is for a table that changed while it was read, and so has a loop.
    std::iter::successors(Some(process), |child| system.process(child.parent()?)).take(256)
}

fn value_in<'a>(process: &'a Process, name: &str) -> Option<&'a [u8]> {
    value_among(process.environ(), name)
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
