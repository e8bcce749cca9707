//! `vx restore` gives back all that `vx strike` took.

use std::fs;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::Work;
use crate::support::{Sandbox, commit};

const PATHS: &[&str] =
    &["README", "clash", "dir", "dir/one", "dir/new", "new", "new/deep", "'a b'"];

/// One thing that a soldier might do. It may fail, as it would for the soldier.
fn deed() -> impl Strategy<Value = String> {
    let path = || select(PATHS);
    let on_path = |template: &'static str| path().prop_map(move |path| template.replace('@', path));
    prop_oneof![
        5 => (path(), 0..1000).prop_map(|(path, text)| {
            format!("mkdir -p \"$(dirname {path})\"; echo {text} >> {path}")
        }),
        2 => on_path("rm -r @"),
        2 => on_path("git add @"),
        1 => on_path("git rm -r --cached @"),
        1 => on_path("test -f @ && chmod +x @"),
        1 => on_path("rm -r @; ln -s README @"),
        1 => on_path("git update-index --assume-unchanged @"),
        1 => (path(), path()).prop_map(|(from, to)| format!("mv {from} {to}")),
        1 => (path(), path()).prop_map(|(from, to)| format!("git mv {from} {to}")),
        4 => select(&[
            "git add -A; git commit -m Work",
            "git commit -m Staged",
            "git commit --amend -m Amended",
            "git checkout --detach",
            "git init inner; echo x > inner/file",
        ][..]).prop_map(str::to_owned),
        2 => select(&["rebase", "merge", "cherry-pick"][..]).prop_map(|operation| {
            format!("echo ours > clash; git add -A; git commit -m Ours; git {operation} rival")
        }),
    ]
}

proptest! {
    #![proptest_config(Config {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 40,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn whatever_a_soldier_does_comes_back_and_the_next_tenant_sees_none_of_it(
        deeds in prop::collection::vec(deed(), 1..12),
        into_a_warm_camp: bool,
    ) {
        let sandbox = Sandbox::new();
        sandbox.commits("mkdir dir; echo 1 > dir/one; echo 2 > dir/two; echo base > clash");
        sandbox.commits("git switch -qc rival; echo theirs > clash");
        sandbox.git(["switch", "-q", "main"]).ok();
        let task = sandbox.soldier("task", &format!("{}\ntrue", deeds.join("\n")));
        let (camp, status, mut before) = (task.camp(), task.field("status"), Work::of(&sandbox, &task));
        let conflicts = sandbox.git(["diff", "--name-only", "--diff-filter=U"]).within(&camp).ok();
        let visited = sandbox.git(["log", "-g", "--format=%H"]).within(&camp).ok();

        task.discard();
        sandbox.prune();
        let next = sandbox.soldier("next", "true");
        prop_assert_eq!(next.camp(), camp);
        sandbox.assert_fresh(&next, &[]);
        prop_assert_eq!(sandbox.sh("cat $(git rev-parse --git-path logs/HEAD) || true").within(next.camp()).ok(), "");
        if into_a_warm_camp {
            next.vx("strike").ok();
        }
        task.vx("restore").ok();

        let mut after = Work::of(&sandbox, &task);
        // A conflict comes back as its file stood, and no longer as a conflict.
        for work in [&mut before, &mut after] {
            let is_in_conflict = |path: &str| conflicts.lines().any(|conflict| path == conflict);
            work.index.retain(|entry| !entry.split('\t').nth(1).is_some_and(is_in_conflict));
        }
        prop_assert_eq!(after, before);
        prop_assert_eq!(task.field("status"), status);
        sandbox.git(["rev-list", "--objects", "HEAD"]).args(visited.lines()).ok();
    }
}

#[test]
fn work_that_a_stopped_rebase_had_stashed_is_kept() {
    let sandbox = Sandbox::new();
    let script = format!(
        "{}; echo precious >> README; git rebase --autostash --exec false HEAD~ || true",
        commit("a")
    );
    let task = sandbox.soldier("task", &script);
    assert!(task.vx("strike").refused().contains("a half-done rebase or merge has stashed"));
    task.discard();
    sandbox.prune();

    let said = task.vx("restore").exits(0).stderr;

    sandbox.sh(said.split('`').nth(1).unwrap()).within(task.camp()).ok();
    assert_eq!(sandbox.read(task.camp().join("README")), "hello\nprecious\n");
}

#[test]
fn no_snapshot_replaces_an_earlier_one() {
    let sandbox = Sandbox::new();
    let task = sandbox.soldier("task", "echo first > note");
    let first = task.discard()["snapshot"].as_str().unwrap().to_owned();
    task.vx("restore").ok();
    sandbox.write(task.camp().join("note"), "second\n");
    let second = task.discard()["snapshot"].as_str().unwrap().to_owned();

    let notes =
        [first, second].map(|snapshot| sandbox.git(["show", &format!("{snapshot}:note")]).ok());
    assert_eq!(notes, ["first", "second"]);
}

#[test]
fn a_redispatch_is_undone_and_the_attempt_that_makes_way_is_kept() {
    let sandbox = Sandbox::new();
    let runs = sandbox.root().join("runs");
    let script = format!("echo x >> {0}; cp {0} note; {1}", runs.display(), commit("a"));
    let task = sandbox.mission("task", &script);
    let mut attempts = vec![Work::of(&sandbox, &task)];
    for _ in 0..2 {
        task.vx("redispatch").ok();
        task.settles_as("done");
        attempts.push(Work::of(&sandbox, &task));
    }
    sandbox.prune();

    for (options, attempt) in [(&[][..], 1), (&[], 2), (&["--snapshot", "1"], 0)] {
        assert_eq!(task.vx("restore").args(options).json()["status"], "done");
        assert_eq!(Work::of(&sandbox, &task), attempts[attempt]);
        assert_eq!(sandbox.read(task.camp().join("note")).lines().count(), attempt + 1);
    }
}

#[test]
fn a_task_that_never_started_is_struck_and_comes_back_ready_to_resume() {
    let sandbox = Sandbox::new();
    sandbox.mission("first", &commit("a"));
    let task = sandbox.task(sandbox.dispatching("task", &commit("b")).args(["--after", "first"]));
    assert!(task.vx("strike").json()["struck"][0]["snapshot"].is_null());

    assert_eq!(task.vx("restore").json()["status"], "interrupted");

    sandbox.merge("first");
    task.vx("resume").ok();
    task.settles_as("done");
}

#[test]
fn restore_alone_lists_what_can_come_back() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &commit("a"));
    assert_eq!(sandbox.vx(["restore"]).json()["restorable"], serde_json::json!([]));
    insta::assert_snapshot!(task.vx("restore").run(), @r"
    [exit 1]
    [stderr]
    error: task is done and has nothing to restore
    hint: `vx restore` lists what there is
    ");
    task.discard();

    let listed = sandbox.vx(["restore"]).ok();

    let row: Vec<_> = listed.lines().nth(1).unwrap().split_whitespace().take(4).collect();
    assert_eq!(row, ["task", &task.id[..6], "1", "done"]);
    assert!(task.vx("restore").args(["--snapshot", "2"]).refused().contains("no snapshot 2"));
}

#[test]
fn a_task_whose_name_has_been_taken_comes_back_under_another() {
    let sandbox = Sandbox::new();
    let old = sandbox.mission("task", &commit("a"));
    old.discard();
    sandbox.soldier("task", "true");
    assert_eq!(old.vx("restore").json()["name"], "task-2");
}

#[test]
fn a_camp_that_was_deleted_by_hand_still_gives_up_its_commits_and_its_index() {
    let sandbox = Sandbox::new();
    let script = format!("git checkout -q --detach; {}; echo b > b; git add b", commit("a"));
    let task = sandbox.soldier("task", &script);
    let before = Work::of(&sandbox, &task);
    fs::remove_dir_all(task.camp()).unwrap();

    let said = task.vx("strike").refused();
    assert!(said.contains("detached HEAD: \"Add a\"") && said.contains("committed: b"), "{said}");
    task.discard();
    sandbox.prune();
    task.vx("restore").ok();

    assert_eq!(Work::of(&sandbox, &task), before);
}
