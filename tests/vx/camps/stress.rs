//! Many commands at once, and commands that are killed half-way.

use std::collections::HashSet;
use std::os::unix::process::CommandExt;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::Work;
use crate::support::{Call, Outcome, Sandbox, commit, eventually};

const KILLS: usize = 100;

/// Kills commands at random moments of their run, half the time with their children.
struct Killer {
    random: fastrand::Rng,
    /// How long a run takes. It follows the machine's load, so that the kills cover all of one.
    span: Duration,
    kills: usize,
    /// The runs that ended before their kill.
    misses: usize,
}

impl Killer {
    fn timed_on(run: impl FnOnce()) -> Self {
        let start = Instant::now();
        run();
        Self { random: fastrand::Rng::with_seed(1), span: start.elapsed(), kills: 0, misses: 0 }
    }

    fn cut_short(&mut self, mut call: Call) {
        call.command.process_group(0);
        let mut child = call.spawn();
        thread::sleep(self.span.mul_f64(self.random.f64()));
        let pid = Pid::from_raw(child.id().cast_signed());
        let _ = if self.random.bool() {
            kill(pid, Signal::SIGKILL)
        } else {
            killpg(pid, Signal::SIGKILL)
        };
        match child.wait().unwrap().code() {
            None => (self.kills, self.span) = (self.kills + 1, self.span.mul_f64(1.03)),
            Some(0) => (self.misses, self.span) = (self.misses + 1, self.span.mul_f64(0.8)),
            Some(_) => panic!("{}", Outcome::from(child)),
        }
        assert!(self.misses < 10 * KILLS, "only {} kills have hit a command", self.kills);
    }
}

#[track_caller]
fn assert_no_camp_is_leased_twice(sandbox: &Sandbox) {
    let status = sandbox.vx(["status"]).json();
    let camps = sandbox.camps();
    let mut tenants = HashSet::new();
    for tenant in camps.iter().filter_map(|camp| camp["leased_by"].as_str()) {
        assert!(tenants.insert(tenant), "{camps:#?}");
    }
    for task in
        status["tasks"].as_array().unwrap().iter().filter(|task| task["camp_path"].is_string())
    {
        let camp = camps.iter().find(|camp| camp["path"] == task["camp_path"]);
        assert_eq!(camp.map(|camp| &camp["leased_by"]), Some(&task["id"]), "{camps:#?}");
    }
}

#[track_caller]
fn assert_sound(sandbox: &Sandbox) {
    let checked = sandbox.git(["fsck", "--full", "--strict", "--no-dangling"]).exits(0);
    assert_eq!(checked.stdout + &checked.stderr, "");
}

#[test]
fn thirty_two_dispatches_at_once_get_a_camp_each_even_with_a_stale_config_lock() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"max_soldiers": 32}"#);
    sandbox.vx(["camp", "warm", "2"]).ok();
    sandbox.write(".git/config.lock", "");
    let names: Vec<_> = (0..32).map(|number| format!("task-{number}")).collect();
    let all_at_once = |call: &dyn Fn(&str) -> Call| {
        let children: Vec<_> = names.iter().map(|name| call(name).spawn()).collect();
        for outcome in children.into_iter().map(Outcome::from) {
            assert_eq!(outcome.code, Some(0), "{outcome}");
        }
    };

    all_at_once(&|name| {
        sandbox.dispatching(name, &format!("echo $VX_PORT > port; git add port; {}", commit(name)))
    });
    sandbox.vx(["wait", "--timeout", "120s"]).args(&names).ok();

    assert_eq!(sandbox.camp_states(), ["leased"; 32]);
    assert_no_camp_is_leased_twice(&sandbox);
    let port =
        |camp: &serde_json::Value| sandbox.read(format!("{}/port", camp["path"].as_str().unwrap()));
    assert_eq!(sandbox.camps().iter().map(port).collect::<HashSet<_>>().len(), 32);
    assert_sound(&sandbox);

    all_at_once(&|name| sandbox.vx(["strike", "--discard", name]));

    assert_eq!(sandbox.camp_states(), ["idle"; 4]);
    assert_eq!(sandbox.task_branches(), "");
    assert_sound(&sandbox);
}

#[test]
fn a_dead_owner_does_not_free_its_camp() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("task", &format!("{}; echo begun; sleep 613", commit("a")));
    task.logs("\nbegun");
    let before = Work::of(&sandbox, &task);
    for (pid, _) in sandbox.processes() {
        let _ = kill(pid, Signal::SIGKILL);
    }
    eventually("the task is interrupted", || task.field("status") == "interrupted");

    assert_ne!(sandbox.soldier("other", "true").camp(), task.camp());
    assert_eq!(Work::of(&sandbox, &task), before);
}

#[test]
fn dispatch_may_be_killed_at_any_moment() {
    let sandbox = Sandbox::new();
    sandbox.commits("for n in $(seq 40); do echo $n > file-$n; done");
    let bystander = sandbox.mission("bystander", &format!("{}; touch loose", commit("a")));
    let before = Work::of(&sandbox, &bystander);
    let mut killer = Killer::timed_on(|| drop(sandbox.dispatching("victim", "true").ok()));
    sandbox.vx(["strike", "--discard", "victim"]).ok();

    while killer.kills < KILLS {
        if killer.random.bool() {
            sandbox.vx(["camp", "gc", "--all"]).ok();
        }
        sandbox.commits(&format!("echo more >> file-{}", killer.random.u8(1..=40)));
        killer.cut_short(sandbox.dispatching("victim", "true"));

        assert_no_camp_is_leased_twice(&sandbox);
        if killer.random.u8(..5) == 0 {
            let next = sandbox.soldier("next", "true");
            sandbox.assert_fresh(&next, &[]);
            next.vx("strike").ok();
        }
        sandbox.vx(["strike", "--discard", "victim"]).ok();
    }

    assert_eq!(Work::of(&sandbox, &bystander), before);
    assert_eq!(sandbox.task_branches(), bystander.field("camp_branch"));
    sandbox.vx(["camp", "gc", "--all"]).ok();
    assert_eq!(sandbox.camp_states(), ["leased"]);
    assert_eq!(sandbox.git(["worktree", "list"]).ok().lines().count(), 2);
    assert_sound(&sandbox);
}

/// A task with work of each kind: committed, staged, unstaged, untracked and nested.
fn busy_script() -> String {
    let rest = "echo 1 > b; git add b; echo 2 >> b; rm README; touch c; git init -q in; touch in/d";
    format!("{}; {rest}", commit("a"))
}

#[test]
fn strike_may_be_killed_at_any_moment() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &busy_script());
    let before = Work::of(&sandbox, &task);
    let mut killer = Killer::timed_on(|| drop(task.discard()));
    task.vx("restore").ok();

    while killer.kills < KILLS {
        killer.cut_short(task.vx("strike").args(["--discard"]));

        assert_no_camp_is_leased_twice(&sandbox);
        match killer.random.u8(..4) {
            0 => drop(task.discard()),
            1 => {
                let next = sandbox.soldier("next", "true");
                sandbox.assert_fresh(&next, &[]);
                next.vx("strike").ok();
            }
            _ => {}
        }
        if task.field("status") == "struck" {
            task.vx("restore").ok();
        }
        assert_eq!(task.field("status"), "done");
        assert_eq!(Work::of(&sandbox, &task), before);
    }
    assert_sound(&sandbox);
}

#[test]
fn restore_may_be_killed_at_any_moment() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &busy_script());
    let before = Work::of(&sandbox, &task);
    task.discard();
    let mut killer = Killer::timed_on(|| drop(task.vx("restore").ok()));

    while killer.kills < KILLS / 2 {
        task.discard();
        killer.cut_short(task.vx("restore"));

        if task.field("status") == "struck" {
            task.vx("restore").ok();
        }
        assert_eq!(task.field("status"), "done");
        assert_eq!(Work::of(&sandbox, &task), before);
    }
}
