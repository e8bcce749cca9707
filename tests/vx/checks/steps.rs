//! What a step can say of itself: inputs, a time limit and retries.

use serde_json::json;

use super::{counting, edit};
use crate::support::{Sandbox, commit};

#[test]
fn a_bad_step_is_an_error_with_its_file_line_and_key() {
    let sandbox = Sandbox::new();
    let cases = [
        ("checks", r#"{"run": "true", "timeout": "soon"}"#, "checks[1].timeout"),
        ("checks", r#"{"run": "true", "timeout": "0s"}"#, "checks[1].timeout"),
        ("checks", r#"{"run": "true", "retries": -1}"#, "checks[1].retries"),
        ("checks", r#"{"run": "true", "retry": 1}"#, "`retry`"),
        ("checks", r#"{"timeout": "1m"}"#, "`run` needs a command"),
        ("checks", "7", "checks[1]"),
        ("setup", r#"{"run": "true", "inputs": "lock"}"#, "setup[1].inputs"),
        ("setup", r#"{"run": "true", "inputs": ["../lock"]}"#, "setup[1].inputs[0]"),
        ("setup", r#"{"run": "true", "retries": 1}"#, "`retries`"),
        ("teardown", r#"{"run": "true", "inputs": []}"#, "`inputs`"),
    ];
    for (key, step, named) in cases {
        sandbox.write(".vexillum/settings.json", format!("{{\"{key}\": [\n\"true\",\n{step}\n]}}"));
        let refusal = sandbox.dispatching("work", "true").refused();
        for part in [".vexillum/settings.json", "line 3", named] {
            assert!(refusal.contains(part), "{step} lacks {part}: {refusal}");
        }
    }
}

#[test]
fn a_check_that_outlasts_its_timeout_is_ended_with_all_that_it_started() {
    let sandbox = Sandbox::new();
    let hang = "setsid sleep 6001 & echo hanging; sleep 6002";
    sandbox.configure(&json!({ "checks": [{ "run": hang, "timeout": "1s" }] }));
    let task = sandbox.mission("work", &commit("a"));

    let refusal = task.vx("land").refused();

    assert!(
        refusal.contains("ran out of time after 1s") && refusal.contains("| hanging"),
        "{refusal}"
    );
    assert_eq!(sandbox.processes_with("sleep 600"), []);
    assert_eq!(sandbox.landed_files(), "");
}

#[test]
fn a_set_up_that_outlasts_its_timeout_fails_the_task() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "setup": [{ "run": "sleep 600", "timeout": "1s" }] }));
    let reason = sandbox.dispatch("work", &commit("a")).settles_as("failed")["reason"].take();
    assert_eq!(reason, "the set-up command `sleep 600` ran out of time after 1s");
}

#[test]
fn a_pass_on_a_retry_is_flaky_and_retries_run_out() {
    let sandbox = Sandbox::new();
    let third_time = counting("check", "echo try; [ $(wc -l < $HOME/check.tally) = 4 ]");
    sandbox.configure(&json!({ "checks": [{ "run": third_time, "retries": 1 }] }));
    let task = sandbox.mission("work", &commit("a"));

    task.vx("land").refused();
    assert_eq!(sandbox.tally("check"), 2);

    assert!(task.vx("land").ok().contains("1 check passed, flaky"));
    let checks = task.record()["checks"].take();
    assert_eq!((&checks["state"], &checks["flaky"]), (&json!("passed"), &json!(true)));
    assert_eq!((&checks["command"], &checks["output"]), (&json!(third_time), &json!("try")));
}

#[test]
fn a_check_with_inputs_runs_only_when_they_change_and_always_if_they_match_nothing() {
    let sandbox = Sandbox::new();
    sandbox.sh(&edit("code", "1")).ok();
    sandbox.configure(&json!({ "checks": [
        { "run": counting("code", ":"), "inputs": ["code"] },
        { "run": counting("typo", ":"), "inputs": ["cdoe"] },
    ] }));
    let task = sandbox.verified("work", &commit("a"));

    for (change, runs) in [(commit("b"), (1, 2)), (edit("code", "2"), (2, 3))] {
        task.vx("prompt").args([change]).ok();
        task.settles_as("done");
        assert_eq!((sandbox.tally("code"), sandbox.tally("typo")), runs);
    }
    assert!(sandbox.vx(["doctor"]).run().stdout.contains("the input `cdoe`"));
}
