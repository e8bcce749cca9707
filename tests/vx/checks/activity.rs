//! What a task shows of the work in its camp, who waits for whom, and `vx stop`.

use serde_json::json;

use super::counting;
use crate::support::{Outcome, Sandbox, TaskRef, commit, eventually};

impl TaskRef<'_> {
    #[track_caller]
    fn comes_to(&self, phase: &str, activity: &str) {
        eventually(&format!("it is at {phase}: {activity}"), || {
            let record = self.record();
            record["phase"] == phase
                && record["activity"].as_str().unwrap_or_default().contains(activity)
        });
    }
}

/// A project whose check hangs for a mission that has the file `slow`.
fn with_slow_check(max_checks: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let check = format!("[ ! -e slow ] || {{ {}; }}", counting("slow", &sandbox.held("go", ":")));
    sandbox.configure(&json!({ "checks": [check], "max_checks": max_checks }));
    sandbox
}

#[test]
fn a_mission_shows_each_phase_and_then_none() {
    let sandbox = Sandbox::new();
    let [setup, check] =
        ["setup", "check"].map(|gate| format!(": {gate}; {}", sandbox.held(gate, ":")));
    sandbox.configure(&json!({ "setup": [setup], "checks": [check] }));
    let task = sandbox
        .task(sandbox.dispatching("work", &sandbox.held("work", &commit("a"))).args(["--verify"]));

    task.comes_to("setup", "Setting up: : setup");
    sandbox.release("setup");
    task.comes_to("working", "");
    sandbox.release("work");
    task.comes_to("checking", "Checking work (1/1): : check");
    assert_eq!(task.field("status"), "running");
    assert!(sandbox.vx(["status"]).ok().contains("Checking work (1/1)"));
    sandbox.release("check");

    let record = task.settles_as("done");
    assert!(record["phase"].is_null() && record["activity"].is_null());
}

#[test]
fn a_slow_check_holds_up_no_other_landing() {
    let sandbox = with_slow_check(2);
    let [slow, quick] = ["slow", "quick"].map(|name| sandbox.mission(name, &commit(name)));
    let landing = slow.vx("land").spawn();
    slow.comes_to("checking", "Checking slow");

    quick.vx("land").ok();

    sandbox.release("go");
    assert_eq!(Outcome::from(landing).code, Some(0));
    assert_eq!((sandbox.landed_files(), sandbox.tally("slow")), ("quick slow".into(), 2));
}

#[test]
fn beyond_max_checks_a_mission_waits_and_names_whom_for() {
    let sandbox = with_slow_check(1);
    let send = |name| sandbox.task(sandbox.dispatching(name, &commit(name)).args(["--verify"]));
    let slow = send("slow");
    slow.comes_to("checking", "Checking slow");

    let quick = send("quick");
    quick.comes_to("checking", "Waiting for the checks of slow");

    slow.vx("stop").ok();
    assert_eq!(quick.settles_as("done")["checks"]["state"], "passed");
    assert!(slow.settles_as("interrupted")["checks"].is_null());
}

#[test]
fn stop_ends_the_check_of_a_landing_and_blames_nobody() {
    let sandbox = with_slow_check(1);
    let task = sandbox.mission("slow", &commit("slow"));
    let landing = task.vx("land").spawn();
    eventually("the check runs", || sandbox.tally("slow") == 1);

    assert!(task.vx("stop").ok().contains("(Checking slow (1/1)"));

    let outcome = Outcome::from(landing);
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("it was stopped on request"),
        "{outcome}"
    );
    assert_eq!(
        (sandbox.landed_files(), sandbox.processes_with("slow.tally")),
        (String::new(), vec![])
    );
    assert_eq!(task.field("reason"), "1 commit, 1 file changed");
    assert!(task.vx("stop").refused().contains("nothing to stop"));
}

#[test]
fn stop_ends_a_hook_that_hangs_before_or_after_the_base_moves() {
    for (hook, files) in
        [("pre-rebase", "user"), ("post-checkout", "user"), ("post-merge", "a user")]
    {
        let sandbox = Sandbox::new();
        let task = sandbox.mission("work", &commit("a"));
        sandbox.sh(&commit("user")).ok();
        let script = format!("[ -e $HOME/hook.tally ] || {{ {}; }}", counting("hook", "sleep 600"));
        sandbox.write_script(format!(".git/hooks/{hook}"), &script);
        let landing = task.vx("land").spawn();
        eventually("the hook runs", || sandbox.tally("hook") == 1);

        task.vx("stop").ok();

        let outcome = Outcome::from(landing);
        assert_eq!(sandbox.landed_files(), files, "{hook}: {outcome}");
        assert_eq!(sandbox.processes_with("sleep 600"), []);
        task.vx("land").ok();
    }
}

#[test]
fn stop_ends_the_check_that_a_killed_landing_has_left() {
    let sandbox = with_slow_check(1);
    let task = sandbox.mission("slow", &commit("slow"));
    let mut landing = task.vx("land").spawn();
    eventually("the check runs", || sandbox.tally("slow") == 1);
    landing.kill().and_then(|()| landing.wait()).unwrap();
    assert!(task.record()["phase"].is_null());

    assert!(task.vx("stop").ok().contains("a killed command"));
    assert_eq!(sandbox.processes_with("slow.tally"), []);
}

#[test]
fn stopping_one_mission_of_a_batch_lands_the_others() {
    let sandbox = with_slow_check(1);
    let [_, slow, _] = ["a", "slow", "z"].map(|name| sandbox.mission(name, &commit(name)));
    let before = sandbox.git(["rev-parse", &slow.field("camp_branch")]).ok();
    let landing = sandbox.vx(["land", "--all", "--batch"]).spawn();
    slow.comes_to("checking", "Checking z");

    slow.vx("stop").ok();

    assert_eq!((Outcome::from(landing).code, sandbox.landed_files()), (Some(1), "a z".into()));
    assert_eq!(sandbox.sh("git rev-parse HEAD; git status -s").within(slow.camp()).ok(), before);
}

#[test]
fn stop_takes_a_mission_out_of_the_queue() {
    let sandbox = with_slow_check(1);
    let [slow, waiting, _] =
        ["slow", "waiting", "z"].map(|name| sandbox.mission(name, &commit(name)));
    let landing = sandbox.vx(["land", "--all"]).spawn();
    slow.comes_to("checking", "Checking slow");

    assert!(waiting.vx("stop").ok().contains("out of the queue"));

    sandbox.release("go");
    assert_eq!((Outcome::from(landing).code, sandbox.landed_files()), (Some(1), "slow z".into()));
    waiting.vx("land").ok();
}

#[test]
fn a_check_that_has_long_been_quiet_counts_only_against_a_max_checks_of_the_users_own() {
    let places = (std::thread::available_parallelism().unwrap().get() / 2).max(1);
    let sandbox = Sandbox::new();
    let check = format!("[ ! -e slow ] || {{ {}; }}", counting("slow", "sleep 600"));
    sandbox.configure(&json!({ "checks": [check], "max_soldiers": places + 2 }));
    let send = |name: &str, file| {
        sandbox.task(sandbox.dispatching(name, &commit(file)).args(["--verify"]))
    };
    for at in 0..places {
        send(&format!("slow{at}"), "slow");
    }
    eventually("every place is taken", || sandbox.tally("slow") == places);
    let quick = send("quick", "a");
    quick.comes_to("checking", "Waiting for the checks of slow");

    sandbox.sh("touch -t 200001010000 $VX_HOME/checks/* $VX_HOME/projects/*/runs/*/log").ok();
    quick.settles_as("done");

    sandbox.configure(&json!({ "checks": [check], "max_checks": places }));
    let landing = quick.vx("land").args(["--recheck"]).spawn();
    quick.comes_to("checking", "Waiting for the checks of slow");
    quick.vx("stop").ok();
    assert_eq!(Outcome::from(landing).code, Some(1));
}
