//! `land --dry-run` and `land --expect`.

use serde_json::json;

use super::{counting, edit, names};
use crate::support::{Sandbox, TaskRef, commit};

impl Sandbox {
    fn tip_of(&self, task: &TaskRef) -> String {
        self.git(["rev-parse", "--short", &task.field("camp_branch")]).ok()
    }
}

#[test]
fn a_dry_run_foretells_the_landing_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": [counting("check", ":")] }));
    sandbox.verified("first", &edit("x", "1"));
    sandbox.mission("clash", &edit("x", "2"));
    sandbox.mission("loose", &format!("{}; touch more", commit("loose")));
    sandbox.mission("other", &format!("{}; {}", commit("a"), commit("b")));
    let state = || {
        (
            sandbox.sh("git for-each-ref; git worktree list").ok(),
            sandbox.vx(["status"]).json()["tasks"].take(),
        )
    };
    let before = state();

    let told = sandbox.vx(["land", "--all", "--dry-run", "--strike"]).exits(1);
    let foretold = sandbox.vx(["land", "--all", "--dry-run", "--json"]).exits(1).json();

    insta::assert_snapshot!(told.stdout, @r"
    Would land first on main: 1 commit, 1 check passed earlier
    Would land other on main: 2 commits, rebased, 1 check to pass
    2 of 4 missions would land. Would not: clash, loose.
    ");
    assert_eq!((state(), sandbox.tally("check")), (before, 1));
    let real = sandbox.vx(["land", "--all", "--json"]).exits(1).json();
    assert_eq!(names(&foretold["would_land"]), names(&real["landed"]));
    assert_eq!(names(&foretold["refused"]), names(&real["refused"]));
    assert_eq!(foretold["refused"][0]["setback"], real["refused"][0]["setback"]);
    assert_eq!(foretold["landed"], json!([]));
}

#[test]
fn a_dry_run_knows_of_checks_that_have_failed() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": ["false"] }));
    let task = sandbox.verified("work", &commit("a"));

    assert!(task.vx("land").args(["--dry-run"]).refused().contains("the check `false` exited"));
    task.vx("land").args(["--dry-run", "--no-checks"]).ok();
}

#[test]
fn expect_refuses_work_that_has_changed_since_it_was_seen() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("a"));
    let seen = sandbox.tip_of(&task);
    task.vx("prompt").args([commit("unseen")]).ok();
    task.settles_as("done");

    for flags in [&["--dry-run"][..], &["--batch"], &[]] {
        let refusal = task.vx("land").args(["--expect", &seen]).args(flags).refused();
        assert!(
            refusal.contains(&format!("its work is at {}", sandbox.tip_of(&task))),
            "{refusal}"
        );
    }
    assert_eq!(sandbox.landed_files(), "");
    task.vx("land").args(["--expect", "HEAD"]).exits(2);
}

#[test]
fn a_rebase_or_a_squash_by_vx_is_no_change_to_what_is_expected() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({ "checks": ["test -e $HOME/database"] }));
    let tasks = ["a", "b"]
        .map(|name| sandbox.mission(name, &format!("{}; {}", commit(name), edit(name, "2"))));
    let [a, b] = tasks.each_ref().map(|task| sandbox.tip_of(task));
    let land =
        || sandbox.vx(["land", "a", "b", "--batch", "--squash", "--expect", &a, "--expect", &b]);
    for file in ["one", "two"] {
        sandbox.sh(&commit(file)).ok();
        assert_eq!(land().refused().matches("the check `test").count(), 2);
    }
    assert_ne!(sandbox.tip_of(&tasks[1]), b);

    sandbox.write(sandbox.home().join("database"), "");
    land().ok();
}
