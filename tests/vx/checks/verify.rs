//! The checks before `done`, and how long their result holds.

use serde_json::json;

use super::{counting, edit};
use crate::support::forum::Address;
use crate::support::{Sandbox, commit, eventually};

const NO_BAD_FILE: &str = "echo looking; test ! -e bad";

fn checked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": [counting("check", NO_BAD_FILE)] }));
    sandbox
}

impl Sandbox {
    /// The wakes that wait, of which there must be some.
    fn take_wakes(&self) -> String {
        self.vx(["sentinel", "await", "--timeout", "60s"]).exits(2).stderr
    }
}

#[test]
fn a_failure_goes_back_to_the_soldier_and_the_commander_hears_only_the_result() {
    let sandbox = checked();
    let fix =
        "echo \"$VX_FIX $VX_FIX_DETAILS\" > told; git add told; git rm -q bad; git commit -qm Fix";
    let script = format!("if [ -z \"$VX_FIX\" ]; then {}; else {fix}; fi", commit("bad"));
    let task = sandbox.task(sandbox.dispatching("work", &script).args(["--verify"]));

    let wakes = sandbox.take_wakes();

    let tip = sandbox.git(["rev-parse", &task.field("camp_branch")]).ok();
    assert_eq!(wakes.matches("vexillum:").count(), 1);
    assert!(wakes.contains(&format!("checks: passed on {}", &tip[..7])), "{wakes}");
    assert_eq!(sandbox.read(task.camp().join("told")), "check looking\n");
    let passed = json!({ "state": "passed", "commit": tip, "command": null, "output": null, "flaky": false });
    assert_eq!(task.record()["checks"], passed);
}

#[test]
fn after_its_rounds_a_mission_is_done_with_failed_checks_and_land_is_not_next() {
    let sandbox = checked();
    let script = counting("turn", &format!("[ -n \"$VX_FIX\" ] || {{ {}; }}", commit("bad")));
    let task = sandbox.verified("work", &script);

    assert_eq!(sandbox.tally("turn"), 3);
    let checks = task.record()["checks"].take();
    assert_eq!((&checks["state"], &checks["output"]), (&json!("failed"), &json!("looking")));
    let board = Address::opened_by(sandbox.vx(["muster"])).tab().draws("Run the checks");
    assert!(board.contains("checks failed") && !board.contains("Land and strike"));
    for told in [sandbox.take_wakes(), sandbox.vx(["status"]).ok(), task.vx("status").ok()] {
        assert!(told.contains("failed") && told.contains("vx prompt work TEXT"), "{told}");
        assert!(!told.contains("vx land"), "{told}");
    }

    // An order of the commander's has rounds of its own.
    task.vx("prompt").args([commit("b")]).ok();
    task.settles_as("done");
    assert_eq!(sandbox.tally("turn"), 5);
}

#[test]
fn the_flags_override_the_setting_and_a_script_is_not_checked_by_default() {
    let sandbox = checked();
    for (at, (setting, flag, is_checked)) in [
        (None, None, false),
        (None, Some("--verify"), true),
        (Some(true), None, true),
        (Some(true), Some("--no-verify"), false),
        (Some(false), Some("--verify"), true),
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.configure(&json!({ "checks": ["true"], "verify": setting }));
        let task = sandbox.task(sandbox.dispatching(&format!("m{at}"), &commit("a")).args(flag));
        assert_eq!(
            task.settles_as("done")["checks"].is_object(),
            is_checked,
            "{setting:?} {flag:?}"
        );
    }
}

#[test]
fn a_pass_holds_for_its_files_and_its_steps() {
    let sandbox = checked();
    let task = sandbox.verified("work", &commit("a"));
    let state = || task.record()["checks"]["state"].take();
    let in_camp = |script: &str| sandbox.sh(script).within(task.camp()).ok();

    in_camp("git commit -q --amend -m Reworded");
    assert_eq!(state(), "passed");
    sandbox.configure(&json!({ "checks": ["true"] }));
    assert_eq!(state(), "stale");
    sandbox.configure(&json!({ "checks": [counting("check", NO_BAD_FILE)] }));
    in_camp(&commit("bad"));
    assert_eq!(state(), "stale");
    in_camp("git reset -q --hard HEAD^");

    assert!(task.vx("land").ok().contains("1 check passed earlier"));
    assert_eq!(sandbox.tally("check"), 1);
}

#[test]
fn land_checks_again_after_a_rebase_or_when_asked() {
    let sandbox = checked();
    let [first, second] = ["a", "b"].map(|name| sandbox.verified(name, &commit(name)));

    assert_eq!(first.vx("land").args(["--recheck"]).json()["landed"][0]["checked_earlier"], false);
    assert_eq!(second.vx("land").json()["landed"][0]["checked_earlier"], false);
    assert_eq!(sandbox.tally("check"), 4);
}

#[test]
fn work_that_is_not_committed_makes_no_pass() {
    let sandbox = checked();
    let task = sandbox.verified("work", &format!("{}; rm bad", commit("bad")));

    assert_eq!(task.record()["checks"]["state"], "failed");
    assert!(task.vx("status").ok().contains("its camp has uncommitted work in bad"));
    assert!(task.vx("verify").refused().contains("uncommitted work in bad"));
    assert_eq!(sandbox.tally("check"), 0);
}

#[test]
fn verify_runs_the_checks_now_and_frees_a_mission_that_they_held_back() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &format!("{} # VX_FIX", commit("a")));
    assert!(task.vx("verify").refused().contains("the project has no checks"));
    sandbox.configure(&json!({ "checks": ["echo no database; test -e $HOME/database"] }));

    let said = task.vx("verify").exits(1).stdout;
    assert!(
        said.starts_with("The checks of work failed on ") && said.ends_with("| no database\n"),
        "{said}"
    );
    task.vx("land").args(["--squash"]).refused();
    assert!(task.vx("status").ok().ends_with("vx land work --fix --squash"));

    sandbox.write(sandbox.home().join("database"), "");
    assert_eq!(task.vx("verify").json()["checks"]["state"], "passed");
    assert!(
        task.vx("status").ok().starts_with("work is done: 1 commit, 1 file changed; checks passed")
    );
}

#[test]
fn a_follow_up_cuts_the_checks_short_and_they_judge_what_comes_of_it() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": [counting("check", "test -e b || sleep 600")] }));
    let task = sandbox.task(sandbox.dispatching("work", &commit("a")).args(["--verify"]));
    eventually("the check runs", || sandbox.tally("check") == 1);

    task.vx("prompt").args([edit("b", "1")]).ok();

    assert_eq!(task.settles_as("done")["checks"]["state"], "passed");
    assert_eq!(sandbox.processes_with("sleep 600"), []);
}

#[test]
fn a_task_that_is_cut_off_in_its_checks_resumes_there() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": [counting("check", &sandbox.held("go", ":"))] }));
    let script = counting("turn", &format!("{}; echo Finished.", commit("a")));
    let task = sandbox.task(sandbox.dispatching("work", &script).args(["--verify"]));
    eventually("the check runs", || sandbox.tally("check") == 1);
    sandbox.kill_all();
    task.settles_as("interrupted");

    sandbox.release("go");
    task.vx("resume").ok();

    let record = task.settles_as("done");
    assert_eq!(
        (&record["checks"]["state"], &record["output"]),
        (&json!("passed"), &json!("Finished."))
    );
    assert_eq!(sandbox.tally("turn"), 1);
}

#[test]
fn a_change_in_the_camp_during_a_check_lands_nothing_that_fails() {
    for (change, state) in
        [("git rm -q bad && git commit -qm Mine", "failed"), ("rm bad", "passed")]
    {
        let sandbox = Sandbox::new();
        sandbox
            .configure(&json!({ "checks": [counting("check", &sandbox.held("go", NO_BAD_FILE))] }));
        let task = sandbox.task(sandbox.dispatching("work", &commit("bad")).args(["--verify"]));
        eventually("the check runs", || sandbox.tally("check") == 1);

        assert!(
            task.vx("exec").args(["--", "sh", "-c", change]).exits(0).stderr.contains("put back")
        );
        sandbox.release("go");

        assert_eq!(task.settles_as("done")["checks"]["state"], state);
        assert!(sandbox.take_wakes().contains("was put back, and is kept as commit"));
        task.vx("land").refused();
    }
}

#[test]
fn a_stale_result_stays_stale_when_the_mission_lands_unchecked() {
    let sandbox = checked();
    let task = sandbox.verified("work", &commit("a"));
    sandbox.sh(&commit("bad")).within(task.camp()).ok();
    task.vx("land").args(["--no-checks"]).ok();
    assert_eq!(task.record()["checks"]["state"], "stale");
}

#[test]
fn a_failure_for_uncommitted_files_goes_with_them() {
    let sandbox = checked();
    let task = sandbox.verified("work", &format!("{}; touch junk", commit("a")));
    task.vx("exec").args(["--", "rm", "junk"]).ok();
    assert_eq!(task.record()["checks"]["state"], "stale");
    task.vx("land").args(["--dry-run"]).ok();
}

#[test]
fn a_repository_that_a_check_leaves_fails_the_checks_and_not_the_task() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": ["git init -q fixture", "true"] }));
    assert_eq!(sandbox.verified("work", &commit("a")).record()["checks"]["state"], "failed");
}
