//! A set-up that is skipped when it can be, and never when it is needed.

use serde_json::json;

use super::{counting, edit};
use crate::support::{Sandbox, commit, eventually};

/// A project whose set-up copies `lock` to the ignored `installed`, and whose check needs them alike.
fn with_dependencies(install: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{}; {}", edit(".gitignore", "installed"), edit("lock", "1"))).ok();
    sandbox.configure(&json!({
        "setup": [{ "run": counting("setup", install), "inputs": ["lock"] }],
        "checks": [counting("check", "cmp lock installed")],
    }));
    sandbox
}

const INSTALL: &str = "cp lock installed";

impl Sandbox {
    fn await_refresh(&self) {
        eventually("the refresh is over", || self.processes_with(" refresh-camps ").is_empty());
    }

    /// Sends a mission, strikes it, and lets the camp come to rest.
    fn use_a_camp(&self, script: &str, flags: &[&str]) {
        let task = self
            .task(self.dispatching("work", &format!("{script} && {}", commit("a"))).args(flags));
        task.settles_as("done");
        task.vx("strike").args(["--discard"]).ok();
        self.await_refresh();
    }
}

#[test]
fn a_warm_camp_skips_the_set_up_until_it_is_asked_for_afresh() {
    let sandbox = with_dependencies(INSTALL);
    sandbox.use_a_camp("cmp lock installed", &[]);
    sandbox.use_a_camp("cmp lock installed && echo damage > installed", &[]);
    assert_eq!(sandbox.tally("setup"), 1);

    sandbox.use_a_camp("cmp lock installed", &["--fresh"]);
    assert_eq!(sandbox.tally("setup"), 2);
}

#[test]
fn redispatch_fresh_mends_what_the_soldier_damaged() {
    let sandbox = with_dependencies(INSTALL);
    let task = sandbox.mission(
        "work",
        &format!("cmp lock installed && {} && echo damage > installed", commit("a")),
    );
    task.vx("redispatch").ok();
    task.settles_as("failed");

    task.vx("redispatch").args(["--fresh"]).ok();
    task.settles_as("done");
}

#[test]
fn a_soldier_that_changed_the_inputs_and_changed_them_back_leaves_no_false_set_up() {
    let sandbox = with_dependencies(INSTALL);
    sandbox.use_a_camp("echo 2 | tee installed > lock && git checkout lock", &[]);
    sandbox.use_a_camp("cmp lock installed", &[]);
}

#[test]
fn a_dependency_that_another_has_landed_is_installed_before_the_checks() {
    let sandbox = with_dependencies(INSTALL);
    let (readme, dependency) = (
        sandbox.mission("readme", &commit("a")),
        sandbox.mission("dependency", &edit("lock", "2")),
    );

    dependency.vx("land").ok();
    readme.vx("land").ok();

    assert_eq!((sandbox.tally("setup"), sandbox.tally("check")), (4, 2));
}

#[test]
fn a_failing_check_is_tried_once_more_after_a_set_up_that_was_skipped() {
    let sandbox = with_dependencies(INSTALL);
    let task = sandbox.verified("work", &format!("rm installed; {}", commit("a")));

    let checks = task.record()["checks"].take();
    assert_eq!((&checks["state"], &checks["flaky"]), (&json!("passed"), &json!(false)));
    assert_eq!((sandbox.tally("setup"), sandbox.tally("check")), (2, 2));
}

#[test]
fn a_set_up_without_inputs_is_doubted_only_after_a_rebase() {
    let sandbox = with_dependencies(INSTALL);
    let check = counting("check", "cmp lock installed && test ! -e bad");
    sandbox.configure(&json!({ "setup": [counting("setup", INSTALL)], "checks": [check] }));
    let (bad, good) =
        (sandbox.mission("bad", &commit("bad")), sandbox.mission("good", &commit("a")));

    bad.vx("land").refused();
    assert_eq!((sandbox.tally("setup"), sandbox.tally("check")), (2, 1));

    sandbox.sh(&edit("lock", "2")).ok();
    good.vx("land").ok();
    assert_eq!((sandbox.tally("setup"), sandbox.tally("check")), (3, 3));
}

#[test]
fn a_set_up_that_a_mission_has_broken_keeps_it_out() {
    let sandbox = with_dependencies("grep -v broken lock > installed");
    let task = sandbox.mission("work", &edit("lock", "broken"));
    assert!(task.vx("land").refused().contains("the set-up command `echo"));
    assert_eq!(
        (task.record()["checks"]["state"].take(), sandbox.tally("check")),
        (json!("failed"), 0)
    );
}

#[test]
fn idle_camps_follow_a_landing_at_low_priority_and_with_only_the_steps_that_have_inputs() {
    let sandbox = with_dependencies(INSTALL);
    let install = counting("setup", "cp lock installed; nice > $HOME/priority");
    sandbox.configure(
        &json!({ "setup": [{ "run": install, "inputs": ["lock"] }, counting("always", ":")] }),
    );
    let dependency = sandbox.mission("dependency", &edit("lock", "2"));
    sandbox.use_a_camp(":", &[]);

    dependency.vx("land").ok();
    sandbox.await_refresh();

    assert_eq!((sandbox.tally("setup"), sandbox.tally("always")), (3, 2));
    assert_eq!(sandbox.read(sandbox.home().join("priority")), "19\n");
    sandbox.mission("next", &format!("grep 2 installed && {}", commit("b")));
    assert_eq!((sandbox.tally("setup"), sandbox.tally("always")), (3, 3));
}

#[test]
fn a_dispatch_does_not_wait_for_a_refresh_and_trusts_nothing_of_it() {
    let sandbox =
        with_dependencies("rm -f installed; [ -n \"$VX_TASK\" ] || sleep 600; cp lock installed");
    let task = sandbox.mission("dependency", &edit("lock", "2"));
    let camp = task.camp();
    task.vx("land").args(["--no-checks", "--strike"]).ok();
    eventually("the refresh is in its step", || !sandbox.processes_with("sleep 600").is_empty());

    let next = sandbox.mission("next", &format!("grep 2 installed && {}", commit("b")));

    assert_eq!(next.camp(), camp);
    assert_eq!(sandbox.processes_with("sleep 600"), []);
}

#[test]
fn a_lease_takes_the_camp_that_has_least_to_do() {
    let sandbox = with_dependencies(INSTALL);
    sandbox.sh(&format!("git switch -qc other; {}; git switch -q main", edit("lock", "2"))).ok();
    let tasks = ["main", "other"]
        .map(|base| sandbox.task(sandbox.dispatching(base, &commit("a")).args(["--base", base])));
    let camps = tasks.each_ref().map(|task| task.settles_as("done")["camp_path"].take());
    // With no step that has inputs, the strikes bring no refresh.
    let settings = sandbox.read(sandbox.vx_home().join("settings.json"));
    sandbox.configure(&json!({}));
    sandbox.vx(["strike", "--discard", "main", "other"]).ok();
    sandbox.write(sandbox.vx_home().join("settings.json"), settings);

    for (base, camp) in ["main", "other"].into_iter().zip(camps).rev() {
        let task = sandbox.task(sandbox.dispatching(base, &commit("a")).args(["--base", base]));
        assert_eq!(task.settles_as("done")["camp_path"], camp);
    }
    assert_eq!(sandbox.tally("setup"), 2);
}

#[test]
fn a_set_up_step_that_runs_has_the_steps_after_it_run_too() {
    let sandbox = with_dependencies(INSTALL);
    sandbox.configure(&json!({
        "setup": [{ "run": INSTALL, "inputs": ["lock"] }, { "run": "echo generated >> installed", "inputs": ["README"] }],
        "checks": ["test ! -e bad", { "run": "grep 1 installed", "inputs": ["README"] }],
    }));
    let task = sandbox.verified("work", &commit("a"));
    for change in [
        format!("{}; {}", edit("lock", "2"), commit("bad")),
        "git rm -q bad; git commit -qm Mend".into(),
    ] {
        task.vx("prompt").args([change]).ok();
        assert_eq!(task.settles_as("done")["checks"]["state"], "failed");
    }
    task.vx("strike").args(["--discard"]).ok();
    sandbox.await_refresh();
    sandbox.use_a_camp("grep generated installed", &[]);
}
