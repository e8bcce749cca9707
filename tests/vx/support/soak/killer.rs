//! Kills the world's processes at random, all but the user's.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use nix::sys::signal::Signal;
use sysinfo::Pid;

use super::mix::Mix;
use super::processes::{Kind, Process, Processes, signal};
use super::world::World;

/// The mean time from one kill to the next. Much less, and no landing would get through.
const PACE: Duration = Duration::from_millis(60);

/// The same in a mixed soak, where a turn takes several times as many processes.
const MIXED_PACE: Duration = Duration::from_millis(150);

/// The processes that only a mixed soak has.
pub const MIXED_PREY: [Kind; 9] = [
    Kind::Confine,
    Kind::Sandbox,
    Kind::Restack,
    Kind::Relay,
    Kind::Ssh,
    Kind::SharedSsh,
    Kind::FarServer,
    Kind::FarSupervisor,
    Kind::FarSentinel,
];

/// How long to wait for a victim of one kind.
const HUNT: Duration = Duration::from_millis(80);

/// Some process is always there to be killed, if only an awaiter.
const MOST_MISSES: usize = 1000;

/// While one of these is held, the user's own checkout or refs are half changed.
const LOCKS: [&str; 4] = ["index.lock", "HEAD.lock", "packed-refs.lock", "refs/heads/main.lock"];

pub struct Killer<'a> {
    world: &'a World,
    processes: Processes<'a>,
    rng: Rng,
}

impl<'a> Killer<'a> {
    pub fn new(world: &'a World, rng: Rng) -> Self {
        Self { world, processes: Processes::of(world), rng }
    }

    /// Goes on until the run has had `kills` in all.
    pub fn rage(&mut self, kills: usize) -> Result<()> {
        let (mut due, mut misses) = (Instant::now(), 0);
        while self.world.tally.of("kills") < kills {
            self.world.go_on()?;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let (hits, pace) = match self.world.mix {
                Mix::Plain => (self.attack(), PACE),
                Mix::Mixed => (self.attack_mixed(), MIXED_PACE),
            };
            due += (0..hits).map(|_| pace.mul_f64(2.0 * self.rng.f64())).sum();
            misses = if hits == 0 { misses + 1 } else { 0 };
            ensure!(misses < MOST_MISSES, "the killer finds nothing to kill");
        }
        Ok(())
    }

    fn attack(&mut self) -> usize {
        match self.rng.u8(..200) {
            0..40 => self.kill_one(Kind::Awaiter),
            40..70 => self.kill_one(Kind::Sentinel),
            70..85 => self.kill_one(Kind::Supervisor),
            85..93 => self.kill_one(Kind::Command),
            93..100 => self.kill_one(Kind::Helper),
            100..128 => self.kill_one(Kind::GitOfVx),
            128..183 => self.kill_one(Kind::GitOfSoldier),
            183..187 => self.hunt(Kind::Command).map_or(0, |head| self.kill_family(&head)),
            187..199 => self.ambush(),
            _ => self.kill_frozen("power cuts", |process, _| !process.is_far),
        }
    }

    fn attack_mixed(&mut self) -> usize {
        match self.rng.u8(..200) {
            0..110 => self.attack(),
            110..140 => {
                let kind = MIXED_PREY[self.rng.usize(..MIXED_PREY.len())];
                self.kill_one(kind)
            }
            // Some live for a moment only, and need more than their share of the hunts.
            140..196 => {
                let kills = |kind: &Kind| self.world.tally.count(&format!("kills: {kind}"));
                let mut rarest = MIXED_PREY;
                self.rng.shuffle(&mut rarest);
                rarest.sort_by_key(kills);
                let kind = rarest[usize::from(self.rng.u8(..3) == 0)];
                self.kill_one(kind)
            }
            196..199 => self.hunt(Kind::Relay).map_or(0, |head| self.kill_family(&head)),
            _ => self.kill_frozen("power cuts over there", |process, _| process.is_far),
        }
    }

    fn hunt(&mut self, kind: Kind) -> Option<Process> {
        let start = Instant::now();
        while start.elapsed() < HUNT {
            let mut prey = self.processes.all();
            prey.retain(|process| process.kind == kind);
            if let Some(victim) = self.rng.choice(prey) {
                return Some(victim);
            }
            thread::sleep(Duration::from_millis(1));
        }
        None
    }

    fn kill_one(&mut self, kind: Kind) -> usize {
        let Some(victim) = self.hunt(kind) else { return 0 };
        signal(victim.pid, Signal::SIGSTOP);
        self.finish_off("alone", &[victim.pid])
    }

    /// Kills a command while a lock is held, since chance alone seldom finds so short a moment.
    fn ambush(&mut self) -> usize {
        let Some(command) = self.hunt(Kind::Command) else { return 0 };
        let locks = LOCKS.map(|lock| self.world.sandbox.repo.join(".git").join(lock));
        // One that is there already may be stale.
        let locks: Vec<_> = locks.iter().filter(|lock| !lock.exists()).collect();
        let start = Instant::now();
        while start.elapsed() < HUNT * 2 {
            if locks.iter().any(|lock| lock.exists()) {
                return self.kill_family(&command);
            }
            thread::sleep(Duration::from_micros(200));
        }
        0
    }

    fn kill_family(&mut self, head: &Process) -> usize {
        self.kill_frozen("families killed", |process, frozen| {
            (process.pid == head.pid && process.line == head.line)
                || process.parent.is_some_and(|parent| frozen.contains(&parent))
        })
    }

    /// Freezes all that is doomed before it kills any, so that none sees another die.
    fn kill_frozen(&mut self, how: &str, is_doomed: impl Fn(&Process, &[Pid]) -> bool) -> usize {
        let mut frozen = Vec::new();
        // One may have forked since the last look.
        for _ in 0..10 {
            let before = frozen.len();
            for process in self.processes.all() {
                if !frozen.contains(&process.pid) && is_doomed(&process, &frozen) {
                    signal(process.pid, Signal::SIGSTOP);
                    frozen.push(process.pid);
                }
            }
            if frozen.len() == before {
                break;
            }
        }
        let hits = self.finish_off(how, &frozen);
        self.world.tally.add(how, usize::from(hits > 0));
        hits
    }

    /// Kills those of `frozen` that were still alive to be frozen, and counts them.
    fn finish_off(&self, how: &str, frozen: &[Pid]) -> usize {
        let (began, victims) = (Instant::now(), self.processes.among(frozen));
        // Children first: the kernel thaws a stopped orphan with a SIGHUP, on which git tidies up.
        for victim in victims.iter().rev() {
            signal(victim.pid, Signal::SIGKILL);
        }
        // One that was amid its `exec` could not be read, and must not stay frozen.
        for &pid in frozen.iter().filter(|&&pid| victims.iter().all(|victim| victim.pid != pid)) {
            signal(pid, Signal::SIGCONT);
        }
        for Process { pid, parent, kind, is_far, line } in &victims {
            let parent = parent.map_or(0, Pid::as_u32);
            let place = if *is_far { " over there" } else { "" };
            let what = format!("{kind} {pid}{place}, child of {parent} ({how}): {line}");
            self.world.history.note(began, "killer", &what);
            self.world.tally.add(format!("kills: {kind}"), 1);
        }
        victims.len()
    }
}
