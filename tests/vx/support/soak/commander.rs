//! A commander, who gives random orders and keeps track of the wakes that it is owed.

use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use super::mix::Shape;
use super::oracle::{self, Landing};
use super::processes::SPARED;
use super::record::{self, Record};
use super::soldier;
use super::world::World;
use crate::support::{Call, Outcome};

/// How many unstruck tasks a commander attends to at once.
const MOST_TASKS: usize = 4;

/// A commander's identity, and the wakes that its awaiters have printed.
pub struct Post {
    pub name: &'static str,
    /// Stands for the agent, since `vx` knows a commander by a live process.
    agent: Child,
    wakes: Mutex<Vec<(Instant, String)>>,
}

impl Post {
    pub fn take(world: &World, name: &'static str) -> Self {
        let mut idle = world.sandbox.call("cat").env(SPARED, "1").command;
        Self { name, agent: idle.stdin(Stdio::piped()).spawn().unwrap(), wakes: Mutex::default() }
    }

    fn vx(&self, world: &World, args: &[&str]) -> Call {
        world.sandbox.vx(args).env("VX_COMMANDER", format!("pi:{}", self.agent.id()))
    }

    /// Keeps an awaiter running, as a hook does.
    pub fn listen(&self, world: &World, over: &AtomicBool) -> Result<()> {
        while !over.load(Relaxed) {
            let awaiter = world.start(self.vx(world, &["sentinel", "await"]))?;
            let outcome = loop {
                match awaiter.wait(Duration::from_millis(50)) {
                    Some(outcome) => break outcome,
                    None if over.load(Relaxed) => {
                        let _ = kill(awaiter.pid, Signal::SIGKILL);
                        return Ok(());
                    }
                    None => {}
                }
            };
            world.note(self.name, &awaiter, &outcome)?;
            self.wakes.lock().unwrap().push((Instant::now(), outcome.stderr));
        }
        Ok(())
    }

    fn has_heard(&self, words: &str, since: Instant) -> bool {
        self.wakes.lock().unwrap().iter().any(|(at, wake)| *at > since && wake.contains(words))
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        let _ = self.agent.kill().and_then(|()| self.agent.wait());
    }
}

pub struct Task {
    pub id: String,
    /// When it was last known to be under way, unless a command has dealt with the stop since.
    under_way_at: Option<Instant>,
    /// Whether a command that ends the soldier broke off, and may have left any status.
    pub was_cut_short: bool,
}

impl Task {
    /// If it has come to a stop that needs a wake, the time after which that must be heard.
    pub fn owed_wake(&self, record: &Record) -> Option<Instant> {
        self.under_way_at.filter(|_| !record.is_active() && record.status != "struck")
    }

    pub fn lacks_wake(&self, record: &Record, post: &Post) -> bool {
        let status = if self.was_cut_short { "" } else { &record.status };
        let words = format!("({}) is {status}", &record.id[..6]);
        self.owed_wake(record).is_some_and(|since| !post.has_heard(&words, since))
    }
}

pub struct Commander<'a> {
    world: &'a World,
    pub post: &'a Post,
    pub tasks: Vec<Task>,
    pub landings: Vec<Landing>,
    rng: Rng,
}

impl<'a> Commander<'a> {
    pub fn new(world: &'a World, post: &'a Post, rng: Rng) -> Self {
        Self { world, post, tasks: Vec::new(), landings: Vec::new(), rng }
    }

    pub fn work(&mut self, prunes: bool, over: &AtomicBool) -> Result<()> {
        while !over.load(Relaxed) {
            thread::sleep(Duration::from_millis(self.rng.u64(..40)));
            let (mut live, mut struck) = (Vec::new(), Vec::new());
            for (at, task) in self.tasks.iter().enumerate() {
                let record = self.record(&task.id)?;
                if record.status == "struck" { &mut struck } else { &mut live }.push((at, record));
            }
            let chosen = match self.rng.u8(..100) {
                0..2 => {
                    let all = self.rng.choice([&[][..], &["--all"]]).unwrap();
                    self.run(&[&["camp", "gc"], all].concat())?;
                    None
                }
                2..7 => self.rng.choice(struck),
                7..60 if live.len() < MOST_TASKS => {
                    let other = self.rng.choice(live).map(|(_, other)| other);
                    self.dispatch(other.as_ref())?;
                    None
                }
                _ => self.rng.choice(live),
            };
            if let Some((at, _)) = chosen {
                self.steer(at, prunes)?;
            }
        }
        Ok(())
    }

    /// The new task may wait for `other` to land, or build on it.
    fn dispatch(&mut self, other: Option<&Record>) -> Result<()> {
        let tried = format!("tasks tried by {}", self.post.name);
        self.world.tally.add(&tried, 1);
        let name = format!("{}{:05}", self.post.name, self.world.tally.of(&tried));
        let (mix, rng) = (self.world.mix, &mut self.rng);
        let parent = other.filter(|_| mix.stacks(rng));
        let leader = other.filter(|_| parent.is_none() && rng.u8(..8) == 0);
        let (base, orders) = match parent {
            Some(parent) => (&*parent.name, soldier::orders_on(&parent.name, &name, rng)),
            None => ("main", soldier::orders(&name, rng)),
        };
        let place = mix.place(rng);
        let mut args =
            vec!["dispatch", "--harness=shell", "--base", base, "--name", &name, &orders];
        args.extend(leader.iter().flat_map(|leader| ["--after", &leader.name]));
        args.extend(place.iter().map(String::as_str));
        let began = Instant::now();
        let outcome = self.run(&args)?;

        // Even a dispatch that was killed may have made its task.
        let made = record::unstruck(self.world).into_iter().find(|task| task.name == name);
        ensure!(
            made.is_some() || outcome.code != Some(0),
            "{name} was dispatched, and is not there"
        );
        self.tasks.extend(made.map(|Record { id, .. }| Task {
            id,
            under_way_at: Some(began),
            was_cut_short: false,
        }));
        Ok(())
    }

    /// Gives one command for the task, and works out which wake it owes after that.
    fn steer(&mut self, at: usize, prunes: bool) -> Result<()> {
        let (world, began) = (self.world, Instant::now());
        let before = self.record(&self.tasks[at].id)?;
        // A command would hide that the wake never comes.
        if self.tasks[at].lacks_wake(&before, self.post) {
            return Ok(());
        }
        let Some(command) = self.choose(&before) else { return Ok(()) };
        oracle::judge_stop(world, &self.tasks[at], &before, prunes)?;
        let orders = soldier::orders(&before.name, &mut self.rng);
        let mut args: Vec<_> = command.split(' ').chain([&*before.name]).collect();
        let verb = args[0];
        match verb {
            "prompt" => args.push(&orders),
            "decide" => args.push("yes"),
            _ => {}
        }
        let landing = (verb == "land").then(|| Landing::of(world, &before));
        let may_displace = verb == "restore" && before.is_active();
        let wanted = if may_displace { self.restorable(&before)?.into_iter().next() } else { None };

        let outcome = self.run(&args)?;
        let (ended, after) = (Instant::now(), self.record(&before.id)?);
        let succeeded = outcome.code == Some(0);
        if succeeded || (after.status == "landed" && before.status != "landed") {
            self.landings.extend(landing);
        }

        // A command may be killed when all its work is done.
        let has_stopped_it = match (verb, wanted) {
            ("stop" | "strike" | "restore", _) if succeeded => true,
            ("stop", _) => after.reason_has("stopped on request"),
            ("restore", Some(wanted)) => !self.restorable(&before)?.contains(&wanted),
            _ => false,
        };
        let was_set_going =
            succeeded && matches!(verb, "prompt" | "decide" | "resume" | "redispatch");
        let task = &mut self.tasks[at];
        task.under_way_at = if after.is_active() {
            Some(ended)
        } else {
            (was_set_going || (before.is_active() && !has_stopped_it)).then_some(began)
        };
        let broke_off = !succeeded && matches!(verb, "stop" | "redispatch" | "strike" | "restore");
        task.was_cut_short = broke_off || (task.was_cut_short && !was_set_going);
        Ok(())
    }

    /// A command that suits the task, mostly one that brings it nearer to being landed and struck.
    fn choose(&mut self, task: &Record) -> Option<&'static str> {
        let likely: &[_] = match &*task.status {
            "done" => &["land", "land --commit", "land --commit", "land --commit --squash"],
            "landed" => &["strike"],
            "blocked" => &["decide"],
            "failed" => &["resume", "land --commit", "strike --discard"],
            "interrupted" => &["resume"],
            "unconfirmed" => &["prompt", "land --commit", "strike --discard"],
            "struck" => return Some("restore"),
            _ => &[],
        };
        let rare = ["prompt", "stop", "strike", "strike --discard", "redispatch", "restore"];
        let commands = if self.rng.u8(..5) == 0 { &rare } else { likely };
        let command = *self.rng.choice(commands)?;
        // `--discard` gives up the work that has not come home, and the oracle excuses no loss.
        let is_away = task.has_work_away() || (task.has(Shape::Remote) && task.is_active());
        Some(if is_away && command == "strike --discard" { "strike" } else { command })
    }

    fn run(&self, args: &[&str]) -> Result<Outcome> {
        let outcome = self.world.run(self.post.name, self.post.vx(self.world, args))?;
        ensure!(matches!(outcome.code, None | Some(0 | 1)), "vx {args:?} ended oddly: {outcome}");
        let ending = if outcome.code == Some(0) { "completed" } else { "refused or killed" };
        self.world.tally.add(format!("{ending}: {}", args[0]), 1);
        Ok(outcome)
    }

    fn record(&self, id: &str) -> Result<Record> {
        record::of(self.world, id).with_context(|| format!("the record of {id} is gone"))
    }

    /// The task's attempts that can be restored, newest first.
    fn restorable(&self, task: &Record) -> Result<Vec<Value>> {
        let listing = self.world.ask(self.world.sandbox.vx(["restore", "--json"]))?;
        let listing: Value = serde_json::from_str(&listing)?;
        let attempts = listing["restorable"].as_array().context("no list of attempts")?;
        Ok(attempts.iter().filter(|attempt| attempt["id"] == task.id).cloned().collect())
    }
}
