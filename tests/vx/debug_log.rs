//! `VX_LOG=debug`.

use crate::support::{Outcome, Sandbox, commit};

const SECRET: &str = "not-for-the-log";

#[test]
fn the_debug_log_shows_git_runs_and_transitions_also_of_a_supervisor_and_holds_no_secret() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("VX_LOG", "debug");
    sandbox.set_env("ANTHROPIC_API_KEY", SECRET);

    let dispatch = sandbox.dispatching("work", &commit("work")).args(["--json"]).exits(0);
    assert_eq!(dispatch.json()["name"], "work");
    sandbox.vx(["wait", "work"]).ok();
    let (log, land) = (sandbox.vx(["log", "work"]).ok(), sandbox.vx(["land", "work"]).exits(0));

    assert!(dispatch.stderr.contains("running git"), "{dispatch}");
    assert!(log.contains(r#"transition="end-turn" from=running to=done"#), "{log}");
    assert!(land.stderr.contains(r#"transition="land" from=done to=landed"#), "{land}");
    let stored = sandbox.sh(&format!("grep -rl {SECRET} ~/.vexillum || true")).ok();
    assert_eq!(stored, "");
    assert!(!dispatch.stderr.contains(SECRET) && !land.stderr.contains(SECRET));
}

#[test]
fn the_debug_log_shows_a_wait_for_a_lock() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    let lock = std::fs::File::create(sandbox.project_store().join("landing.lock")).unwrap();
    lock.lock().unwrap();

    let land = sandbox.sh(&format!("VX_LOG=debug vx land {} 2>$HOME/debug", task.id)).spawn();
    sandbox.await_success("grep -q 'waiting for a lock.*landing.lock' $HOME/debug");
    lock.unlock().unwrap();

    assert_eq!(Outcome::from(land).code, Some(0));
    assert!(sandbox.read(sandbox.home().join("debug")).contains("got the lock"));
}

#[test]
fn without_the_variable_there_is_no_log_and_a_wrong_value_is_named() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.vx(["status"]).exits(0).stderr, "");
    let warning = sandbox.vx(["status"]).env("VX_LOG", "loud").exits(0).stderr;
    assert!(warning.contains(r#"VX_LOG is "loud""#), "{warning}");
}
