//! A look at the sandbox's processes that is quick enough to catch a git.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use strum::Display;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::soldier;
use crate::support::Sandbox;

/// A process with this variable is the user's or the soak's own, and is never killed.
pub const SPARED: &str = "SOAK_SPARED";

/// Until its `exec`, a child looks like its parent. By this age it is what it will stay.
const YOUTH: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Command,
    Supervisor,
    Awaiter,
    Sentinel,
    /// Any other `vx`.
    Helper,
    GitOfVx,
    GitOfSoldier,
    /// A soldier, a check, or what they run.
    Script,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub kind: Kind,
    pub line: String,
}

pub struct Processes {
    home: OsString,
    seen: BTreeMap<Pid, Sighting>,
}

struct Sighting {
    first: Instant,
    last_read: Instant,
    ours: Option<Process>,
}

impl Processes {
    pub fn of(sandbox: &Sandbox) -> Self {
        let mut home = OsString::from("HOME=");
        home.push(sandbox.home());
        Self { home, seen: BTreeMap::new() }
    }

    /// Reads only the young processes, and remembers the others.
    pub fn all(&mut self) -> Vec<Process> {
        let (now, pids) = (Instant::now(), every_pid());
        self.seen.retain(|pid, _| pids.contains(pid));
        let is_young =
            |pid: &Pid| self.seen.get(pid).is_none_or(|it| it.last_read < it.first + YOUTH);
        let young: Vec<_> = pids.into_iter().filter(is_young).collect();
        let ours = self.among(&young);
        for pid in young {
            let first = self.seen.get(&pid).map_or(now, |it| it.first);
            let ours = ours.iter().find(|process| process.pid == pid).cloned();
            self.seen.insert(pid, Sighting { first, last_read: now, ours });
        }
        self.seen.values().filter_map(|it| it.ours.clone()).collect()
    }

    /// Those of `pids` that are ours and alive, by id. A zombie has no environment.
    pub fn among(&self, pids: &[Pid]) -> Vec<Process> {
        let details = ProcessRefreshKind::nothing().without_tasks();
        let details = details.with_environ(UpdateKind::Always).with_cmd(UpdateKind::Always);
        let mut system = System::new().unwrap();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(pids), true, details);
        let ours = system.processes().values().filter(|it| it.environ().contains(&self.home));
        let mut ours: Vec<_> = ours.filter(|it| !has(it, SPARED)).filter_map(describe).collect();
        ours.sort_by_key(|process| process.pid);
        ours
    }
}

fn describe(process: &sysinfo::Process) -> Option<Process> {
    let (program, args) = process.cmd().split_first()?;
    let program = Path::new(program).file_name()?.to_str()?;
    let args: Vec<_> = args.iter().filter_map(|arg| arg.to_str()).collect();
    let parent = process.parent();
    let kind = match (program, &args[..]) {
        ("vx", ["supervise", ..]) => Kind::Supervisor,
        ("vx", ["sentinel", "await", ..]) => Kind::Awaiter,
        ("vx", ["sentinel"]) => Kind::Sentinel,
        ("vx", _) if parent == Some(Pid::from_u32(std::process::id())) => Kind::Command,
        ("vx", _) => Kind::Helper,
        ("git", _) if has(process, soldier::MARK) => Kind::GitOfSoldier,
        ("git", _) => Kind::GitOfVx,
        _ => Kind::Script,
    };
    let line = format!("{program} {}", args.join(" "));
    Some(Process { pid: process.pid(), parent, kind, line })
}

fn has(process: &sysinfo::Process, variable: &str) -> bool {
    process.environ().iter().any(|entry| entry.as_encoded_bytes().starts_with(variable.as_bytes()))
}

#[cfg(target_os = "linux")]
fn every_pid() -> HashSet<Pid> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

#[cfg(not(target_os = "linux"))]
fn every_pid() -> HashSet<Pid> {
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    system.processes().keys().copied().collect()
}
