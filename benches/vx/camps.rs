//! From `vx dispatch` to a soldier's first instruction, and `vx strike`, beside git and worktrunk.
//!
//! It needs GNU time, and worktrunk's `wt` on `PATH`. Each round runs every contender once, so that
//! a change in the machine's load falls on all alike.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::stat::Mode;

use crate::linux::Ground;
use crate::measure::{beside, median, ratio, time, under};
use crate::support::{Call, Sandbox, commit};

const ADD: &str = "git worktree add";
const REMOVE: &str = "git worktree remove";
const WORKTRUNK: &str = "worktrunk";
const COLD: &str = "dispatch, cold";
const WARM: &str = "dispatch, warm, base moved by 3 commits";
const STRIKE: &str = "strike, back to the pool";

pub fn small() {
    let figures = Race::on(&Ground::part()).run(21);
    ratio(WARM, figures[WARM], figures[ADD], 0.5);
    ratio(COLD, figures[COLD], figures[ADD], 1.2);
    beside(WORKTRUNK, figures[WORKTRUNK], figures[ADD]);
    beside(STRIKE, figures[STRIKE], figures[REMOVE]);
}

pub fn large() {
    let ground = Ground::whole();
    let figures = Race::on(&ground).run(5);
    ratio(WARM, figures[WARM], figures[ADD], 0.05);
    ratio(COLD, figures[COLD], figures[ADD], 0.9);
    beside(WORKTRUNK, figures[WORKTRUNK], figures[ADD]);
    ratio(STRIKE, figures[STRIKE], figures[REMOVE], 1.0);
    weigh(&ground.sandbox);
}

struct Race<'a> {
    ground: &'a Ground,
    samples: BTreeMap<&'static str, Vec<Duration>>,
}

impl<'a> Race<'a> {
    fn on(ground: &'a Ground) -> Self {
        ground.install_worktrunk();
        prepare(&ground.sandbox);
        Self { ground, samples: BTreeMap::new() }
    }

    /// The median of each figure.
    fn run(mut self, rounds: usize) -> BTreeMap<&'static str, Duration> {
        for round in 0..rounds {
            self.git_and_worktrunk(round);
            self.vx(round);
        }
        self.samples.into_iter().map(|(what, samples)| (what, median(samples))).collect()
    }

    fn take(&mut self, what: &'static str, measure: impl FnOnce() -> Duration) {
        // So that nobody pays for the writes of the one before.
        nix::unistd::sync();
        self.samples.entry(what).or_default().push(measure());
    }

    fn time(&mut self, what: &'static str, call: Call) {
        self.take(what, || time(|| drop(call.ok())));
    }

    fn git_and_worktrunk(&mut self, round: usize) {
        let Ground { sandbox, folder } = self.ground;
        let (plain, branch) = (folder.path().join("plain"), format!("plain-{round}"));
        self.time(ADD, sandbox.git(["worktree", "add", "-qb", &branch]).args([&plain]));
        work_a_while(sandbox.git(["status"]).within(&plain));
        self.time(REMOVE, sandbox.git(["worktree", "remove"]).args([&plain]));

        let branch = format!("peer-{round}");
        self.time(WORKTRUNK, sandbox.call("wt").args(["switch", "--create", "--no-cd", &branch]));
        sandbox.git(["worktree", "remove", "--force", &format!("linux.{branch}")]).ok();
    }

    fn vx(&mut self, round: usize) {
        let sandbox = &self.ground.sandbox;
        self.take(COLD, || first_instruction(sandbox, &commit(&format!("work-{round}"))));
        let camp = sandbox.vx(["path", "task"]).ok();
        work_a_while(sandbox.git(["status"]).within(&camp));
        let branch = sandbox.git(["branch", "--show-current"]).within(&camp).ok();
        sandbox.git(["merge", "--ff-only", &branch]).ok();
        self.time(STRIKE, sandbox.vx(["strike", "task"]));

        move_base(sandbox);
        self.take(WARM, || first_instruction(sandbox, "true"));
        sandbox.sh("vx strike task && vx camp gc --all").ok();
    }
}

/// Makes the pipe on which a soldier says that it has begun.
pub fn prepare(sandbox: &Sandbox) {
    nix::unistd::mkfifo(&sandbox.root().join("begun"), Mode::S_IRWXU).unwrap();
}

pub fn move_base(sandbox: &Sandbox) {
    for files in ["kernel/f*.c", "kernel/sched/c*.c", "mm/mem*.c"] {
        let edit = format!("for file in {files}; do echo >> $file; done; git commit -qam Move");
        sandbox.sh(&edit).ok();
    }
    work_a_while(sandbox.git(["status"]));
}

/// As any real use would: until a `status` in a later second, git reads fresh files again and again.
fn work_a_while(status: Call) {
    thread::sleep(Duration::from_millis(1100));
    status.ok();
}

/// How long a soldier takes to begin. It goes on with `script`, and has ended when this returns.
pub fn first_instruction(sandbox: &Sandbox, script: &str) -> Duration {
    let pipe = sandbox.root().join("begun");
    let dispatch = sandbox.dispatching("task", &format!(": > {}; {script}", pipe.display()));
    let listener = thread::spawn(move || fs::File::open(pipe).map(|_| Instant::now()));
    let start = Instant::now();
    dispatch.ok();
    let taken = listener.join().unwrap().unwrap() - start;
    sandbox.vx(["wait", "task"]).run();
    taken
}

/// The largest resident size of each command, or of any git that it runs.
fn weigh(sandbox: &Sandbox) {
    let dispatch =
        ["dispatch", "--harness", "shell", "--name", "task", "echo x | tee -a Makefile x"];
    let commands: [(&str, &[&str]); 6] = [
        ("dispatch, cold", &dispatch),
        ("strike --discard", &["strike", "--discard", "task"]),
        ("restore", &["restore", "task"]),
        ("camp warm", &["camp", "warm", "1"]),
        ("camp gc", &["camp", "gc", "--all"]),
        ("doctor", &["doctor"]),
    ];
    for (what, command) in commands {
        let outcome = sandbox.call("time").args(["--format=%M", "vx"]).args(command).run();
        assert!(outcome.code == Some(0) || what == "doctor", "{outcome}");
        let kibibytes: f64 = outcome.stderr.lines().last().unwrap().parse().unwrap();
        under(&format!("resident: {what}"), kibibytes * 1024.0 / 1e6, 300.0, "MB");
        sandbox.vx(["wait"]).run();
    }
}
