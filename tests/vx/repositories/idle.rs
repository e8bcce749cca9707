//! Tasks that wait cost no git runs, and no descriptor each.

use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::{Sandbox, commit, eventually, wait_for_file};

#[test]
fn followers_run_no_git_while_nothing_changes_and_start_on_a_merge_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.before_git("echo >> $HOME/runs");
    let first = sandbox.mission("first", &commit("first"));
    sandbox.sh(&commit("mine")).ok();
    let followers = ["a", "b", "c"].map(|name| {
        sandbox.task(sandbox.dispatching(name, &commit(name)).args(["--after", "first"]))
    });

    let runs = || sandbox.read(sandbox.home().join("runs")).len();
    // Each span holds two of the sentinel's rounds. In the first, it may not have asked yet.
    let is_quiet = |_| {
        let before = runs();
        thread::sleep(Duration::from_millis(4500));
        runs() == before
    };
    assert!((0..3).any(is_quiet));

    sandbox.git(["merge", "--no-edit", &first.field("camp_branch")]).ok();
    for follower in followers {
        follower.settles_as("done");
    }
}

#[test]
fn more_tasks_than_descriptors_are_watched_told_of_landed_and_struck() {
    const TASKS: usize = 70;
    let sandbox = Sandbox::new();
    let limited = format!("ulimit -n 64; exec {} \"$@\"", env!("CARGO_BIN_EXE_vx"));
    sandbox.write_script(sandbox.root().join("bin/vx"), &limited);
    sandbox.git(["gc", "-q"]).ok();
    sandbox.configure(&json!({ "max_soldiers": 60 }));
    let send = |number| {
        let name = format!("t{number}");
        let wait = wait_for_file("$HOME/go", Duration::from_secs(1));
        sandbox.dispatch(&name, &format!("{wait}; {}", commit(&name)))
    };
    let tasks: Vec<_> = (0..TASKS).map(send).collect();

    // One that runs and one that waits, and the sentinel alone finds them dead.
    for task in [&tasks[59], &tasks[TASKS - 1]] {
        nix::sys::signal::kill(task.supervisor(), nix::sys::signal::SIGKILL).unwrap();
        let wake = sandbox.project_store().join(format!("wakes/{}.json", task.id));
        eventually("its wake is posted", || wake.exists());
    }
    sandbox.sh("touch $HOME/go; vx resume --all; vx wait --timeout 3m").ok();

    assert_eq!(sandbox.vx(["sentinel", "drain"]).json()["wakes"].as_array().unwrap().len(), TASKS);
    assert_eq!(sandbox.vx(["land", "--all"]).json()["landed"].as_array().unwrap().len(), TASKS);
    assert_eq!(
        sandbox.vx(["strike", "--landed"]).json()["struck"].as_array().unwrap().len(),
        TASKS
    );
    let log = sandbox.read(sandbox.vx_home().join("sentinel.log"));
    assert!(!log.contains("Too many open files"), "{log}");
}
