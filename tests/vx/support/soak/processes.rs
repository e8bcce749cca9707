//! A look at the world's processes that is quick enough to catch a git.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use strum::Display;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::mix::Shape;
use super::world::World;
use super::{record, soldier};
use crate::support::poll;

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
    /// The `vx confine` outside a sandbox, which is also its proxy.
    Confine,
    /// bubblewrap, or the `vx` that it starts.
    Sandbox,
    Restack,
    /// The supervisor here of a task on the other machine.
    Relay,
    Ssh,
    /// The `ssh` that stays, and carries the others' connections.
    SharedSsh,
    FarServer,
    FarSupervisor,
    FarSentinel,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub kind: Kind,
    /// Whether it runs on the other machine.
    pub is_far: bool,
    pub line: String,
}

pub struct Processes<'a> {
    world: &'a World,
    seen: BTreeMap<Pid, Sighting>,
}

struct Sighting {
    first: Instant,
    last_read: Instant,
    ours: Option<Process>,
}

impl<'a> Processes<'a> {
    pub fn of(world: &'a World) -> Self {
        Self { world, seen: BTreeMap::new() }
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
        let unspared = system.processes().values().filter(|it| !has(it, SPARED));
        let mut ours: Vec<_> = unspared.filter_map(|it| self.describe(it)).collect();
        ours.sort_by_key(|process| process.pid);
        ours
    }

    /// Halts both machines as they stand.
    pub fn kill_all(&mut self) {
        poll(|| {
            let left = self.all();
            for it in [Signal::SIGSTOP, Signal::SIGKILL] {
                for process in &left {
                    signal(process.pid, it);
                }
            }
            self.seen.clear();
            left.is_empty().then_some(())
        });
        self.world.sandbox.kill_all();
    }

    /// None, for a process that is not of this world.
    fn describe(&self, process: &sysinfo::Process) -> Option<Process> {
        let World { sandbox, machine, .. } = self.world;
        let words: Vec<_> = process.cmd().iter().filter_map(|word| word.to_str()).collect();
        let (pid, parent) = (process.pid(), process.parent());
        // It writes a title over its variables.
        if words.first()?.starts_with(&format!("ssh: {}/", sandbox.vx_home().display())) {
            let line = words.join(" ");
            return Some(Process { pid, parent, kind: Kind::SharedSsh, is_far: false, line });
        }
        let is_far = machine.as_ref().is_some_and(|it| is_at_home_in(process, it.home()));
        if !is_far && !is_at_home_in(process, &sandbox.home()) {
            return None;
        }
        let (program, args) = (Path::new(words[0]).file_name()?.to_str()?, &words[1..]);
        let kind = match (program, args) {
            ("vx", ["supervise", ..]) if is_far => Kind::FarSupervisor,
            ("vx", ["supervise", .., task]) if self.is_remote(task) => Kind::Relay,
            ("vx", ["supervise", ..]) => Kind::Supervisor,
            ("vx", ["sentinel", "await", ..]) => Kind::Awaiter,
            ("vx", ["sentinel"]) if is_far => Kind::FarSentinel,
            ("vx", ["sentinel"]) => Kind::Sentinel,
            ("vx", ["remote", "serve", ..]) => Kind::FarServer,
            ("vx", ["restack", ..]) => Kind::Restack,
            ("vx", ["confine", ..]) => Kind::Confine,
            ("vx", ["inside", ..]) | ("bwrap", _) => Kind::Sandbox,
            ("vx", _) if parent == Some(Pid::from_u32(std::process::id())) => Kind::Command,
            ("vx", _) => Kind::Helper,
            ("git", _) if has(process, soldier::MARK) => Kind::GitOfSoldier,
            ("git", _) => Kind::GitOfVx,
            ("ssh", _) => Kind::Ssh,
            _ => Kind::Script,
        };
        Some(Process { pid, parent, kind, is_far, line: format!("{program} {}", args.join(" ")) })
    }

    fn is_remote(&self, task: &str) -> bool {
        record::of(self.world, task).is_some_and(|task| task.has(Shape::Remote))
    }
}

pub fn signal(pid: Pid, signal: Signal) {
    // It may have ended by itself.
    let _ = kill(nix::unistd::Pid::from_raw(pid.as_u32().cast_signed()), signal);
}

/// A sandbox's home lies inside the user's, and goes by another name on its way in.
fn is_at_home_in(process: &sysinfo::Process, home: &Path) -> bool {
    let variables = process.environ().iter().filter_map(|entry| entry.to_str()?.split_once('='));
    let mut homes = variables.filter(|(name, _)| matches!(*name, "HOME" | "VX_INSIDE_HOME"));
    homes.any(|(_, its)| Path::new(its).starts_with(home))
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
