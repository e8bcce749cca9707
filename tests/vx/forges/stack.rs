//! Stacks on a forge, and the name under which a branch is pushed.

use serde_json::json;

use super::{on, ship};
use crate::support::forge::{Forge, Gitea, StandIn};
use crate::support::{Sandbox, TaskRef, commit, eventually};

/// Each has two commits, and edits the line that its parent has written.
fn three(sandbox: &Sandbox) -> [TaskRef<'_>; 3] {
    sandbox.add_setting("branch", json!("feature/{name}"));
    let work = |name: &str| {
        format!(
            "echo {name} > last; git add .; git commit -qm 'Begin {name}'; touch {name}; git add .; git commit -qm 'End {name}'"
        )
    };
    let a = sandbox.mission("a", &work("a"));
    [a, sandbox.child("b", "a", &work("b")), sandbox.child("c", "b", &work("c"))]
}

fn base_of(forge: &dyn Forge, task: &TaskRef) -> String {
    forge.pull(task.pull_request()["number"].as_u64().unwrap()).base
}

/// Main has each one's work as one commit, in order.
#[track_caller]
fn assert_squashed_in_order(sandbox: &Sandbox, forge: &dyn Forge) {
    assert_eq!(sandbox.id_of("main"), sandbox.tip_at(&forge.url(), "main"));
    let files = sandbox.git(["log", "--reverse", "--format=", "--name-only", "main~3..main"]).ok();
    assert_eq!(
        files.split_whitespace().collect::<Vec<_>>(),
        ["a", "last", "b", "last", "c", "last"]
    );
    assert_eq!(sandbox.subjects_on("main").len(), 3);
}

pub fn a_stack_of_three_is_shipped_and_squashed_in_order(sandbox: &mut Sandbox, forge: &dyn Forge) {
    let [a, b, c] = &three(sandbox);
    assert!(ship(b).refused().contains("its parent a has no open pull request"));
    for task in [a, b, c] {
        ship(task).ok();
    }
    assert_eq!([a, b, c].map(|task| base_of(forge, task)), ["main", "feature/a", "feature/b"]);
    assert!(b.vx("land").args(["--merge-pr"]).refused().contains("it lies on top of a"));

    a.vx("prompt").args(["git commit -q --amend -m 'End a anew'"]).ok();
    sandbox.await_stacks();
    let said = ship(a).ok();
    assert!(said.ends_with("Moved c onto b, and its pull request with it"), "{said}");
    assert!(
        sandbox
            .subjects_on(&sandbox.tip_at(&forge.url(), "feature/c"))
            .contains(&"End a anew".into())
    );

    a.vx("land").args(["--merge-pr", "--squash", "--strike"]).ok();
    assert_eq!([b, c].map(|task| base_of(forge, task)), ["main", "feature/b"]);
    sandbox.vx(["land", "c", "b", "--merge-pr", "--squash", "--strike"]).ok();
    assert_squashed_in_order(sandbox, forge);
}

#[test]
#[ignore = "needs Gitea"]
fn followed_children_wait_for_a_parent_that_is_merged_in_the_browser() {
    let (sandbox, forge) = on(Gitea::host);
    let [a, b, c] = &three(&sandbox);
    let pass_ci = |task: &TaskRef| forge.report_ci(&task.field("last_pushed_sha"), true, "");
    ship(a).ok();
    for task in [b, c] {
        ship(task).args(["--follow", "--merge"]).ok();
        pass_ci(task);
    }
    sandbox.wakes();
    sandbox.stays_quiet();
    assert_eq!([b.field("status"), c.field("status")], ["shipped"; 2]);

    forge.squash(a.pull_request()["number"].as_u64().unwrap());

    for task in [b, c] {
        eventually("it goes into main", || base_of(&forge, task) == "main");
        eventually("it is merged", || {
            pass_ci(task);
            task.field("status") == "struck"
        });
    }
    assert_eq!(sandbox.sh("git status -s; cat last; ls").ok(), "c\nREADME\na\nb\nc\nlast");
    let subjects = sandbox.subjects_on("main");
    assert!(subjects.iter().all(|subject| subject != "End a"), "{subjects:?}");
}

#[test]
#[ignore = "needs gh"]
fn a_name_that_is_taken_on_the_remote_is_refused_and_another_can_be_given() {
    let (sandbox, forge) = on(StandIn::github);
    let task =
        sandbox.task(sandbox.dispatching("work", super::SOLDIER).args(["--branch", "release"]));
    task.settles_as("done");
    // A push would only move it forward.
    sandbox.git(["push", "-q", &forge.url(), "main:refs/heads/release"]).ok();

    for (flags, name) in [(&[][..], "release"), (&["--branch", "main"], "main")] {
        let said = ship(&task).args(flags).refused();
        assert!(said.contains(&format!("origin has a branch {name} already")), "{said}");
        assert_eq!(sandbox.tip_at(&forge.url(), name), sandbox.id_of("main"));
    }
    assert_eq!((forge.pulls().len(), task.field("status")), (0, "done".into()));

    ship(&task).args(["--branch", "fix/work"]).ok();
    sandbox.add_setting("branch", json!("other/{id}"));
    assert!(ship(&task).args(["--branch", "third"]).refused().contains("keeps its branch"));
    ship(&task).ok();
    let heads = sandbox.git(["ls-remote", "--heads", &forge.url()]).ok();
    assert_eq!(
        heads.lines().map(|it| &it[52..]).collect::<Vec<_>>(),
        ["fix/work", "main", "release"]
    );
}

#[test]
#[ignore = "needs Gitea"]
fn a_child_that_is_merged_into_its_parents_dead_branch_is_not_taken_for_landed() {
    let (sandbox, forge) = on(Gitea::host);
    let [a, b, _] = &three(&sandbox);
    for task in [a, b] {
        ship(task).ok();
    }
    for task in [a, b] {
        forge.squash(task.pull_request()["number"].as_u64().unwrap());
    }

    sandbox.vx(["land", "a", "b", "--merge-pr"]).exits(1);
    sandbox.vx(["strike", "--landed"]).ok();

    assert!(b.field("reason").ends_with("merged into its parent's branch, and not into main"));
    ship(b).ok();
    b.vx("land").args(["--merge-pr"]).ok();
    assert_eq!(sandbox.read("last"), "b\n");
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_is_not_merged_before_its_companion() {
    let (sandbox, forge) = on(StandIn::github);
    let lib = sandbox.mission("lib", &commit("lib"));
    let app = sandbox.task(sandbox.dispatching("app", &commit("app")).args(["--with", "lib"]));
    app.settles_as("done");
    for task in [&lib, &app] {
        ship(task).ok();
    }
    let merge = || app.vx("land").args(["--merge-pr"]);

    assert!(merge().refused().contains("the camp of lib, which is not merged"));

    forge.squash(1);
    merge().ok();
}

#[test]
#[ignore = "needs gh"]
fn what_others_have_pushed_to_a_child_is_kept_when_its_parent_is_merged() {
    let (sandbox, forge) = on(StandIn::github);
    let a = sandbox.mission("a", &commit("a"));
    let b = sandbox.child("b", "a", &commit("b"));
    ship(&a).ok();
    ship(&b).args(["--follow"]).ok();
    let branch = b.field("camp_branch");
    let theirs = sandbox.add_as_another(&forge.url(), &branch, "theirs");
    eventually("it is taken in", || b.field("last_pushed_sha") == theirs);

    a.vx("land").args(["--merge-pr", "--squash"]).ok();

    eventually("it goes into main", || base_of(&forge, &b) == "main");
    let pushed = sandbox.tip_at(&forge.url(), &branch);
    sandbox.git(["merge-base", "--is-ancestor", &theirs, &pushed]).ok();
    assert_eq!(sandbox.git(["diff", "--name-only", &format!("main...{pushed}")]).ok(), "b\ntheirs");
}
