//! How soon a message reaches the model of a real Claude Code whose command runs.

use std::thread;
use std::time::{Duration, Instant};

use crate::measure::{median, sooner};
use crate::support::model::{Model, shell};
use crate::support::{Sandbox, TaskRef, eventually, poll};

/// Long enough for the agent to have gone quiet in its command.
const SETTLE: Duration = Duration::from_secs(1);

pub fn run() {
    for backend in ["headless", "tmux"] {
        let model = Model::scripted(vec![("Dig on", vec![shell("tail -f /dev/null")])]);
        let mut sandbox = Sandbox::new();
        sandbox.install_agent("claude", &model);
        sandbox.allow_claude_all_commands();
        let mut count = 0;
        let mut time = |send: fn(&TaskRef, &str)| {
            let flags = ["dispatch", "--backend", backend, "Dig on"];
            let task = sandbox.task(sandbox.vx(flags));
            task.logs("tail -f");
            eventually("it digs", || !sandbox.processes_with("tail -f /dev/null").is_empty());
            thread::sleep(SETTLE);
            count += 1;
            let (message, start) = (format!("Turn left {count}."), Instant::now());
            send(&task, &message);
            let took = poll(|| model.heard(&message)).unwrap().came_at - start;
            task.settles_as("unconfirmed");
            task.vx("strike").ok();
            took
        };
        let (now, anew): (Vec<_>, Vec<_>) =
            (0..9).map(|_| (time(now), time(stop_and_prompt))).unzip();
        sooner(
            &format!("--now against stop and prompt, {backend}"),
            median(now),
            median(anew),
            5.0,
        );
    }
}

fn now(task: &TaskRef, message: &str) {
    task.vx("prompt").args(["--now", message]).ok();
}

fn stop_and_prompt(task: &TaskRef, message: &str) {
    task.vx("stop").ok();
    task.vx("prompt").args([message]).ok();
}
