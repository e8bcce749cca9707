//! Finding and ending processes that belong together.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{GRACE, Signal, lineage, lives, scan, signal, value_among};
use crate::os::variable;

/// Those of one process, at one moment.
pub struct Descendants {
    /// Each by its id and its start, with its parent.
    parents: HashMap<(Pid, u64), Option<Pid>>,
}

impl Descendants {
    pub fn of(pid: u32) -> Result<Self> {
        let (of, system) = (Pid::from_u32(pid), scan(ProcessesToUpdate::All, UpdateKind::Never)?);
        let members = system.processes().values().filter(|it| descends(&system, it, of));
        Ok(Self { parents: members.map(|it| ((it.pid(), it.start_time()), it.parent())).collect() })
    }

    /// Kills those whose parent has ended since, with what they have started.
    pub fn kill_orphans(&self) -> Result<()> {
        let system = scan(ProcessesToUpdate::All, UpdateKind::Never)?;
        let is_orphan = |it: &Process| {
            self.parents.get(&(it.pid(), it.start_time())).is_some_and(|then| *then != it.parent())
        };
        for process in system.processes().values() {
            if lineage(&system, process).any(is_orphan) {
                signal(process.pid().as_u32(), Signal::SIGKILL);
            }
        }
        Ok(())
    }
}

fn descends(system: &System, process: &Process, ancestor: Pid) -> bool {
    lineage(system, process).any(|it| it.pid() == ancestor)
}

/// The session of a process that has died. Its id may have been used again since, so only those of its
/// members count that work in `folder`.
#[derive(Clone, Copy)]
pub struct DeadSession<'a> {
    pub leader: u32,
    pub folder: &'a Path,
}

impl DeadSession<'_> {
    fn members(self) -> Result<HashSet<(Pid, u64)>> {
        let (mut system, leader) = (System::new()?, Pid::from_u32(self.leader));
        let details = ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let is_dead = !system.process(leader).is_some_and(lives);
        let members = system.processes().values().filter(|process| {
            is_dead
                && process.session_id() == Some(leader)
                && process.cwd().is_some_and(|its| its.starts_with(self.folder))
        });
        Ok(members.map(|process| (process.pid(), process.start_time())).collect())
    }
}

/// Ends every process whose environment has the variable of `mark`, all their descendants and all in
/// the sessions that they lead, but not the caller, and no [service](crate::os::daemon::service). They are
/// killed once `grace` is over.
///
/// Sessions find the orphans whose environment was cleared, or which macOS does not show.
pub fn end_marked(mark: (&str, &str), session: Option<DeadSession>, grace: Duration) -> Result<()> {
    let start = Instant::now();
    // Remembered between looks, since a child loses its place in the tree when its parent ends.
    let mut known = session.map(DeadSession::members).transpose()?.unwrap_or_default();
    let mut asked = HashSet::new();
    loop {
        let system = scan(ProcessesToUpdate::All, UpdateKind::Always)?;
        let family = family(&system, mark, &known);
        let Some(survivor) = family.first() else { return Ok(()) };
        if start.elapsed() > GRACE * 4 {
            bail!("process {} ({}) does not end", survivor.pid(), survivor.name().display());
        }
        for process in family {
            known.insert((process.pid(), process.start_time()));
            if start.elapsed() > grace {
                signal(process.pid().as_u32(), Signal::SIGKILL);
            } else if asked.insert((process.pid(), process.start_time())) {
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
            let leader = member.session_id().and_then(|leader| system.process(leader));
            is_marked(member)
                || known.contains(&(member.pid(), member.start_time()))
                || leader.is_some_and(|leader| is_marked(leader) && !is_outside(leader))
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

fn value_in<'a>(process: &'a Process, name: &str) -> Option<&'a [u8]> {
    value_among(process.environ(), name)
}
