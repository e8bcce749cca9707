//! Random batches, with conflicts, bad missions, pairs that fail only together, and kills.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::json;

use super::edit;
use crate::support::{Outcome, Sandbox};

/// Notes the files of each commit that passes.
const CHECK: &str =
    "test ! -e bad && ! test -e left -a -e right && git rev-parse HEAD^{tree} >> $HOME/passed";

/// Beside a file of its own, a mission adds one of these. Two with the same one conflict.
const SECOND_FILES: [Option<&str>; 8] =
    [None, None, None, Some("bad"), Some("left"), Some("right"), Some("shared"), Some("shared")];

/// Whether a mission that adds `file` is good on a base that has `files`.
fn fits(file: Option<&str>, files: &BTreeSet<&str>) -> bool {
    match file {
        None => true,
        Some("bad") => false,
        Some("left" | "right") => !files.contains("left") && !files.contains("right"),
        Some(file) => !files.contains(file),
    }
}

/// Runs a batch until `moment`, and tells whether that was before its end.
fn kill_a_batch(sandbox: &Sandbox, moment: Duration, how: u8) -> bool {
    let mut call = sandbox.vx(["land", "--all", "--batch"]);
    call.command.process_group(0);
    let child = call.spawn();
    thread::sleep(moment);
    let pid = Pid::from_raw(child.id().cast_signed());
    match how {
        0 => drop(kill(pid, Signal::SIGKILL)),
        1 => drop(killpg(pid, Signal::SIGKILL)),
        _ => sandbox.kill_all(),
    }
    Outcome::from(child).code.is_none()
}

#[test]
fn the_base_only_has_what_passed_and_gets_every_mission_that_is_good_beside_the_others() {
    let seeds = std::env::var("BATCH_SEEDS").map_or(12, |count| count.parse().unwrap());
    let (mut usual, mut kills) = (None::<Duration>, 0);
    for seed in 0..seeds {
        let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
        sandbox.configure(&json!({ "checks": [CHECK] }));
        let missions: Vec<_> =
            (0..6).map(|at| (format!("m{at}"), random.choice(SECOND_FILES).flatten())).collect();
        for (name, second) in &missions {
            let files = [name.as_str()].into_iter().chain(*second);
            sandbox
                .dispatch(name, &files.map(|file| edit(file, name)).collect::<Vec<_>>().join("; "));
        }
        sandbox.vx(["wait"]).ok();

        // The first seed has no kill, and shows how long a batch takes.
        for usual in usual.into_iter().cycle().take(3) {
            kills += u64::from(kill_a_batch(
                &sandbox,
                usual.mul_f64(random.f64() * 0.8),
                random.u8(..3),
            ));
        }
        let start = Instant::now();
        let last = sandbox.vx(["land", "--all", "--batch"]).run();
        usual.get_or_insert(start.elapsed());

        let passed = sandbox.sh("touch $HOME/passed; cat $HOME/passed").ok();
        let trees = sandbox.git(["log", "--walk-reflogs", "--format=%T", "main"]).ok();
        assert!(trees.lines().rev().skip(1).all(|tree| passed.contains(tree)), "seed {seed}");
        let landed = sandbox.landed_files();
        let files: BTreeSet<_> = landed.split(' ').collect();
        for (name, second) in &missions {
            let task = sandbox.vx(["status", name]).json()["tasks"][0].take();
            let is_in = files.contains(name.as_str());
            assert_eq!(
                task["status"],
                if is_in { "landed" } else { "done" },
                "seed {seed}, {name}: {last}"
            );
            assert!(
                is_in || !fits(*second, &files),
                "seed {seed}: {name} is not in {landed}: {last}"
            );
            let commits = sandbox.vx(["diff", name]).json()["commits"].as_array().unwrap().len();
            assert_eq!(commits, 1 + usize::from(second.is_some()), "seed {seed}, {name}: {last}");
        }
        assert_eq!(
            sandbox.sh("git status -s; git log --format=%s | sort | uniq -d").ok(),
            "",
            "seed {seed}"
        );
    }
    assert!(kills >= seeds / 2, "only {kills} kills have hit a batch");
}
