//! `land --batch`.

use serde_json::{Value, json};

use super::{counting, edit, names};
use crate::support::{Outcome, Sandbox, TaskRef, commit, eventually};

fn checked_by(check: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": [counting("check", check)] }));
    sandbox
}

impl Sandbox {
    fn land_batch(&self, flags: &[&str]) -> Value {
        self.vx(["land", "--all", "--batch", "--json"]).args(flags).run().json()
    }

    fn moves_of_main(&self) -> usize {
        self.git(["reflog", "main"]).ok().matches("vx land").count()
    }
}

#[test]
fn good_missions_land_with_one_run_of_the_checks_and_one_move() {
    let sandbox = checked_by("test -e a -a -e b -a -e c");
    let tasks = ["a", "b", "c"]
        .map(|name| sandbox.mission(name, &format!("{}; {}", commit(name), edit(name, "2"))));

    let report = sandbox.land_batch(&["--squash"]);

    assert_eq!(names(&report["landed"]), ["a", "b", "c"]);
    assert_eq!((sandbox.tally("check"), sandbox.moves_of_main()), (1, 1));
    assert_eq!(sandbox.git(["rev-list", "--count", "main"]).ok(), "4");
    for task in &tasks {
        assert_eq!(task.record()["checks"]["commit"], sandbox.id_of("main"));
        assert_eq!(task.vx("diff").json()["files"].as_array().unwrap().len(), 1);
        let branch =
            sandbox.sh("git branch --show-current; git status -s").within(task.camp()).ok();
        assert_eq!(branch, task.field("camp_branch"));
        task.vx("strike").ok();
    }
}

#[test]
fn one_bad_mission_among_ten_takes_at_most_six_runs_wherever_it_is() {
    for bad in 0..10 {
        let sandbox = checked_by("test ! -e bad");
        // A set-up that was skipped casts doubt on a failure, which must not cost more runs.
        let settings = json!({ "setup": [{ "run": ":", "inputs": ["README"] }], "checks": [counting("check", "test ! -e bad")] });
        sandbox.configure(&settings);
        let name = |at| if at == bad { "bad".to_owned() } else { format!("m{at}") };
        let tasks: Vec<_> =
            (0..10).map(|at| sandbox.dispatch(&name(at), &commit(&name(at)))).collect();
        sandbox.vx(["wait"]).ok();

        let report = sandbox.land_batch(&[]);

        assert_eq!((names(&report["landed"]).len(), names(&report["refused"])), (9, vec!["bad"]));
        assert!(sandbox.tally("check") <= 6, "{} runs at {bad}", sandbox.tally("check"));
        assert_eq!(tasks[bad].record()["checks"]["state"], "failed");
        assert_eq!(tasks[bad].vx("diff").json()["files"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_conflict_takes_out_one_mission_and_none_if_the_other_side_is_refused() {
    let sandbox = checked_by("test ! -e bad");
    for (name, script) in [
        ("first", edit("x", "1")),
        ("clash", edit("x", "2")),
        ("bad", format!("{}; {}", commit("bad"), edit("y", "1"))),
        ("rival", edit("y", "2")),
    ] {
        sandbox.mission(name, &script);
    }

    let report = sandbox.land_batch(&[]);

    assert_eq!(names(&report["landed"]), ["first", "rival"]);
    let kinds = report["refused"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["name"], it["setback"]["kind"]]));
    assert_eq!(kinds.collect::<Value>(), json!([["bad", "check"], ["clash", "conflict"]]));
    assert_eq!(sandbox.sh("cat x y").ok(), "1\n2");
}

#[test]
fn of_two_that_fail_only_together_the_later_is_fixed_on_top_of_the_earlier() {
    let sandbox = checked_by("! test -e a -a -e b");
    sandbox.mission("a", &commit("a"));
    let fix = "test -e a && git mv b mended && git commit -qm Mend";
    sandbox.mission("b", &format!("if [ -z \"$VX_FIX\" ]; then {}; else {fix}; fi", commit("b")));
    sandbox.mission("c", &commit("c"));

    assert_eq!(names(&sandbox.land_batch(&["--fix"])["landed"]), ["a", "c", "b"]);
    assert_eq!(sandbox.landed_files(), "a c mended");
}

#[test]
fn missions_of_two_bases_make_two_batches() {
    let sandbox = checked_by(":");
    sandbox.git(["branch", "release"]).ok();
    for (name, base) in [("a", "main"), ("b", "release"), ("c", "main"), ("d", "release")] {
        sandbox
            .task(sandbox.dispatching(name, &commit(name)).args(["--base", base]))
            .settles_as("done");
    }

    assert_eq!(names(&sandbox.land_batch(&[])["landed"]), ["a", "c", "b", "d"]);
    assert_eq!((sandbox.tally("check"), sandbox.landed_files()), (2, "a c".into()));
}

#[test]
fn a_commit_of_the_users_during_the_checks_has_the_batch_checked_again() {
    let sandbox = Sandbox::new();
    sandbox.configure(
        &json!({ "checks": [counting("check", &sandbox.held("go", "! test -e b -a -e user"))] }),
    );
    let _tasks = ["a", "b"].map(|name| sandbox.mission(name, &commit(name)));
    let landing = sandbox.vx(["land", "--all", "--batch"]).spawn();
    eventually("the check runs", || sandbox.tally("check") == 1);

    sandbox.sh(&commit("user")).ok();
    sandbox.release("go");

    assert_eq!((Outcome::from(landing).code, sandbox.landed_files()), (Some(1), "a user".into()));
}

fn second_of_a_killed_batch(sandbox: &Sandbox) -> TaskRef<'_> {
    let [_, second] = ["a", "b"].map(|name| sandbox.mission(name, &commit(name)));
    let landing = sandbox.vx(["land", "--all", "--batch"]).spawn();
    eventually("the check runs", || sandbox.tally("check") == 1);
    sandbox.kill_all();
    assert_eq!(Outcome::from(landing).code, None);
    second
}

#[test]
fn after_a_kill_no_branch_and_no_soldier_has_the_commits_of_another_mission() {
    let sandbox = checked_by("sleep 600");
    let second = second_of_a_killed_batch(&sandbox);
    assert_eq!(second.vx("diff").json()["files"].as_array().unwrap().len(), 1);

    second.vx("prompt").args([format!("test ! -e a && {}", commit("c"))]).ok();

    second.settles_as("done");
    second.vx("land").args(["--no-checks"]).ok();
    assert_eq!(sandbox.landed_files(), "b c");
}

#[test]
fn a_mission_that_is_struck_after_a_killed_batch_comes_back_with_only_its_own_work() {
    let sandbox = checked_by("sleep 600");
    let second = second_of_a_killed_batch(&sandbox);

    second.vx("strike").args(["--discard"]).ok();
    second.vx("restore").ok();

    second.vx("land").args(["--no-checks"]).ok();
    assert_eq!(sandbox.landed_files(), "b");
}

#[test]
fn a_kill_between_a_batchs_arrival_and_its_records_leaves_each_mission_its_own_commits() {
    for next in ["land", "strike"] {
        let sandbox = checked_by("sleep 600");
        let second = second_of_a_killed_batch(&sandbox);
        // What the batch would have done next.
        let branch = second.field("camp_branch");
        sandbox.git(["switch", "-C", &branch]).within(second.camp()).ok();
        sandbox.git(["merge", "--ff-only", &branch]).ok();
        let commits = || second.vx("diff").json()["commits"].as_array().unwrap().len();

        assert_eq!(commits(), 1, "before `{next}`");
        second.vx(next).ok();
        assert_eq!(commits(), 1, "after `{next}`");
    }
}

/// Runs `meddle` on the second of three missions while their batch is checked, and gives the outcome.
fn meddled_with(meddle: impl FnOnce(&Sandbox, &TaskRef)) -> (Sandbox, Outcome) {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": [counting("check", &sandbox.held("go", ":"))] }));
    let [_, second, _] = ["a", "b", "c"].map(|name| sandbox.mission(name, &commit(name)));
    let landing = sandbox.vx(["land", "--all", "--batch", "--strike"]).spawn();
    eventually("the check runs", || sandbox.tally("check") == 1);
    meddle(&sandbox, &second);
    sandbox.release("go");
    let outcome = landing.into();
    (sandbox, outcome)
}

#[test]
fn a_commit_on_the_branch_of_a_mission_in_a_batch_is_not_overwritten() {
    let (sandbox, outcome) = meddled_with(|sandbox, task| {
        let branch = task.field("camp_branch");
        sandbox.sh(&format!("git switch -q {branch}; {}; git switch -q main", commit("mine"))).ok();
    });
    assert_eq!(sandbox.landed_files(), "a b c mine", "{outcome}");
}

#[test]
fn a_commit_in_the_camp_of_a_mission_in_a_batch_is_kept_and_named() {
    let (sandbox, outcome) =
        meddled_with(|sandbox, task| drop(sandbox.sh(&commit("mine")).within(task.camp()).ok()));
    let saved =
        outcome.stderr.split("kept as commit ").nth(1).unwrap_or_else(|| panic!("{outcome}"));
    assert_eq!(sandbox.git(["show", &format!("{}:mine", &saved[..7])]).ok(), "mine");
    assert_eq!(sandbox.landed_files(), "a b c");
}
