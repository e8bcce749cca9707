//! `env`, `teardown` and `vx exec`.

use serde_json::json;

use crate::support::{Outcome, Sandbox, commit, eventually};

#[test]
fn env_reaches_the_set_up_the_soldier_the_checks_exec_and_the_teardown() {
    let sandbox = Sandbox::new();
    let note = |who| format!("echo {who} $DATABASE >> $HOME/seen");
    sandbox.configure(&json!({
        "env": { "DATABASE": "app_${VX_PORT}_$USERS_OWN" },
        "setup": [note("setup")], "checks": [note("check")], "teardown": [note("teardown")],
    }));
    let task = sandbox.verified("work", &format!("{}; {}", note("soldier"), commit("a")));
    let port = task.record()["port"].as_u64().unwrap();
    assert!(task.vx("status").ok().contains(&format!("port         {port}\n")));

    task.vx("exec").args(["--", "sh", "-c", &note("exec")]).ok();
    task.vx("land").args(["--strike"]).ok();

    let expected = ["setup", "soldier", "check", "exec", "teardown"]
        .map(|who| format!("{who} app_{port}_$USERS_OWN\n"));
    assert_eq!(sandbox.read(sandbox.home().join("seen")), expected.concat());
}

#[test]
fn exec_passes_on_arguments_stdin_and_the_exit_status() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("a"));

    assert_eq!(
        task.vx("exec").args(["--", "printf", "%s|", "a b", "$HOME", "--json"]).ok(),
        "a b|$HOME|--json|"
    );
    assert_eq!(task.vx("exec").stdin("cat a; exit 7").exits(7).stdout, "a\n");
    assert!(task.vx("exec").args(["--", "no-such"]).refused().contains("cannot run no-such"));
}

#[test]
fn what_exec_has_left_running_ends_with_the_strike() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("a"));
    let server = task.vx("exec").args(["--", "sh", "-c", "touch $HOME/up; exec sleep 600"]).spawn();
    eventually("it runs", || sandbox.home().join("up").exists());

    task.vx("land").args(["--strike"]).ok();

    assert_eq!(Outcome::from(server).code, None);
    assert!(task.vx("exec").args(["--", "true"]).refused().contains("is struck and has no camp"));
}

#[test]
fn a_teardown_that_fails_is_a_warning_and_one_that_is_not_due_does_not_run() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "teardown": ["echo no such database; false", "cp a $HOME/seen"] }));
    let task = sandbox.mission("work", &commit("a"));

    task.vx("strike").refused();
    task.vx("strike").args(["--discard", "--dry-run"]).ok();
    assert!(!sandbox.home().join("seen").exists());

    let said = task.vx("strike").args(["--discard"]).exits(0).stderr;
    assert!(
        said.contains("warning: in the teardown") && said.contains(": no such database"),
        "{said}"
    );
    assert_eq!(sandbox.read(sandbox.home().join("seen")), "a\n");
}
