//! Many `shell` tasks, while supervisors, awaiters and the sentinel are killed at random.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use super::{Sandbox, commit, eventually};

const WAVE: usize = 20;

#[derive(Debug)]
pub struct Tally {
    pub kills: usize,
    pub interrupted: usize,
}

/// Panics unless every task ends in a true status, every stop is delivered, and no process is left.
pub fn soak(tasks: usize, seed: u64) -> Tally {
    let sandbox = Sandbox::new();
    let (over, kills, delivered) =
        (AtomicBool::new(false), AtomicUsize::new(0), Mutex::new(String::new()));
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut killer = rng.fork();
    let mut interrupted = 0;
    thread::scope(|scope| {
        let _until_done = Raise(&over);
        scope.spawn(|| {
            while !over.load(Relaxed) {
                let outcome = sandbox.vx(["sentinel", "await", "--timeout", "1s"]).run();
                delivered.lock().unwrap().push_str(&outcome.stderr);
            }
        });
        scope.spawn(|| {
            while !over.load(Relaxed) {
                thread::sleep(Duration::from_millis(killer.u64(20..200)));
                let kind =
                    killer.choice(["vx supervise", "vx sentinel", "vx sentinel await"]).unwrap();
                let is_of_kind = |line: &str| {
                    line.contains(kind) && line.contains("await") == kind.contains("await")
                };
                let targets: Vec<_> =
                    sandbox.processes().into_iter().filter(|(_, line)| is_of_kind(line)).collect();
                if let Some((pid, _)) = killer.choice(targets) {
                    kills.fetch_add(usize::from(kill(pid, Signal::SIGKILL).is_ok()), Relaxed);
                }
            }
        });
        for first in (0..tasks).step_by(WAVE) {
            let expected: HashMap<_, _> = (first..tasks.min(first + WAVE))
                .map(|number| send(&sandbox, number, &mut rng))
                .collect();
            // No `vx wait` here: the wakes must come with nobody else looking.
            for id in expected.keys() {
                eventually(&format!("{id} is told of"), || {
                    delivered.lock().unwrap().contains(&format!("({})", &id[..6]))
                });
            }
            for task in sandbox.vx(["status"]).json()["tasks"].as_array().unwrap() {
                let id = task["id"].as_str().unwrap();
                verify(&sandbox, task, expected[id], &delivered.lock().unwrap());
                interrupted += usize::from(task["status"] == "interrupted");
            }
            assert_eq!(sandbox.processes_with("brief.md"), []);
            sandbox.vx(["strike", "--discard"]).args(expected.keys()).ok();
        }
    });
    eventually("no process is left", || sandbox.processes().is_empty());
    Tally { kills: kills.into_inner(), interrupted }
}

/// Dispatches a task, and gives its id and the status that it comes to if it is left alone.
fn send(sandbox: &Sandbox, number: usize, rng: &mut fastrand::Rng) -> (String, &'static str) {
    let (work, status) = rng
        .choice([
            (commit("a"), "done"),
            (format!("{}; exit 3", commit("a")), "failed"),
            ("echo 'needs-decision: well?'".into(), "blocked"),
            ("true".into(), "unconfirmed"),
        ])
        .unwrap();
    (
        sandbox.dispatch(&format!("t{number}"), &format!("sleep 0.{}; {work}", rng.u8(0..10))).id,
        status,
    )
}

fn verify(sandbox: &Sandbox, task: &Value, expected: &str, delivered: &str) {
    let status = task["status"].as_str().unwrap();
    let was_killed = status == "interrupted" && task["reason"] == "its supervisor was killed";
    assert!(status == expected || was_killed, "expected {expected}: {task:#}");
    assert!(
        delivered.contains(&format!("({}) is {status}", &task["id"].as_str().unwrap()[..6])),
        "{task:#}"
    );
    if matches!(status, "done" | "failed") {
        sandbox
            .git(["cat-file", "-e", &format!("{}:a", task["camp_branch"].as_str().unwrap())])
            .ok();
    }
}

/// Raises a flag when it is dropped, a panic included.
struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
