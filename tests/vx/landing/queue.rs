//! Several missions at once, and `--fix`.

use std::fmt::Write;

use serde_json::{Value, json};

use super::edit;
use crate::support::model::{Model, say, shell};
use crate::support::{Outcome, Sandbox, commit, eventually};

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}

#[test]
fn of_ten_missions_eight_land_and_their_soldiers_fix_the_other_two() {
    let sandbox = Sandbox::new();
    let passed = sandbox.root().join("passed");
    let check = "if [ -e tea ] && [ -e coffee ]; then echo 'Only one drink, please.'; exit 3; fi";
    sandbox.require(&[check, &format!("git rev-parse HEAD >> {}", passed.display())]);
    let fixable = |work: &str, kind: &str, fix: &str| {
        format!("case $VX_FIX in '') {work};; {kind}) {fix};; esac")
    };
    let resolve = "echo left right > $VX_FIX_DETAILS && git add README && \
                   git commit -qC REBASE_HEAD && git rebase --continue";
    let swap =
        "echo \"$VX_FIX_DETAILS\" | grep -q drink && git mv coffee cake && git commit -qm Cake";
    let mut scripts = vec![
        ("left", edit("README", "left")),
        ("right", fixable(&edit("README", "right"), "conflict", resolve)),
        ("tea", commit("tea")),
        ("coffee", fixable(&commit("coffee"), "check", swap)),
    ];
    scripts.extend(["a", "b", "c", "d", "e", "f"].map(|name| (name, commit(name))));
    let tasks: Vec<_> =
        scripts.iter().map(|(name, script)| sandbox.mission(name, script)).collect();
    let (right, coffee) = (&tasks[1], &tasks[3]);
    let before = sandbox.state_of(right);

    let first = sandbox.vx(["land", "--all"]).run();
    insta::with_settings!({ filters => [(r"\([0-9a-f]{7}\)", "(commit)")] }, {
        insta::assert_snapshot!(first);
    });
    assert_eq!(sandbox.state_of(right), before);
    assert!(coffee.camp().join("tea").exists(), "it stays rebased, so the failure can be seen");
    coffee.logs("Only one drink");

    let second = sandbox.vx(["land", "--all", "--fix"]).json();
    assert_eq!(
        (names(&second["landed"]), names(&second["refused"])),
        (vec!["right", "coffee"], vec![])
    );
    assert_eq!(sandbox.read("README"), "left right\n");
    assert_eq!(sandbox.subjects_on("main")[8..], ["Set README to right", "Add coffee", "Cake"]);
    assert_eq!(right.record()["amendments"][0]["source"], "land");
    assert!(tasks.iter().all(|task| task.field("status") == "landed"));

    let mut visited = String::new();
    for tip in sandbox.git(["reflog", "--format=%H", "main"]).ok().lines().rev().skip(1) {
        writeln!(visited, "{tip}").unwrap();
    }
    assert_eq!((visited.lines().count(), sandbox.read(passed)), (10, visited.clone()));
}

#[test]
fn json_tells_what_landed_and_why_the_rest_did_not() {
    let sandbox = Sandbox::new();
    sandbox.require(&["! cat bad"]);
    let good = sandbox.mission("good", &edit("README", "one"));
    let clash = sandbox.mission("clash", &edit("README", "two"));
    let bad = sandbox.mission("bad", &commit("bad"));
    let report =
        sandbox.vx(["land", "good", "clash", "good", "bad", "--strike", "--json"]).exits(1);
    assert_eq!(
        report.json(),
        json!({
            "schema_version": 1, "dry_run": false, "would_land": [], "restacked": [], "unpicked": [],
            "landed": [{
                "id": good.id, "name": "good", "base": "main", "commit": sandbox.id_of("main"),
                "commits": 1, "rebased": false, "checks": 1, "struck": true,
                "flaky": false, "checked_earlier": false,
            }],
            "refused": [{
                "id": clash.id, "name": "clash", "error": "it conflicts with main in README",
                "setback": { "kind": "conflict", "base": "main", "files": ["README"] },
            }, {
                "id": bad.id, "name": "bad", "error": "the check `! cat bad` exited with status 1\n  | bad",
                "setback": {
                    "kind": "check", "command": "! cat bad", "ending": "exited with status 1", "output": "bad",
                },
            }],
        })
    );
    assert_eq!(good.field("status"), "struck");
    assert_eq!(good.vx("land").ok(), "good is in main already");
    bad.vx("land").args(["--no-checks"]).ok();
}

#[test]
fn all_takes_only_done_missions_and_a_landing_starts_those_that_waited() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.vx(["land", "--all"]).ok(),
        "No mission is done, so there is nothing to land."
    );
    sandbox.dispatch("failed", &format!("{}; exit 1", commit("half"))).settles_as("failed");
    let scout =
        sandbox.dispatching("scout", "echo news > \"$VX_REPORT\"").args(["--kind", "scout"]);
    sandbox.task(scout).settles_as("done");
    sandbox.dispatch("busy", &sandbox.held("never", ":"));
    sandbox.dispatch("idle", ":").settles_as("unconfirmed");
    sandbox.mission("first", &commit("first"));
    let next = sandbox.dispatching("next", &format!("test -e first && {}", commit("next")));
    let next = sandbox.task(next.args(["--after", "first"]));

    insta::assert_snapshot!(sandbox.vx(["land", "scout", "busy", "idle", "next"]).run());
    assert_eq!(names(&sandbox.vx(["land", "--all"]).json()["landed"]), ["first"]);
    next.settles_as("done");
    let as_soldier = next.vx("land").env("VX_TASK", &next.id).refused();
    assert!(as_soldier.contains("a soldier only looks"), "{as_soldier}");
}

#[test]
fn fix_gives_up_on_a_soldier_that_cannot_or_does_not_fix() {
    let sandbox = Sandbox::new();
    sandbox.require(&["false"]);
    let unless_fixing =
        |name, then: &str| format!("if [ \"$VX_FIX\" ]; then {then}; else {}; fi", commit(name));
    let deaf = sandbox.mission("deaf", &commit("deaf"));
    let lazy = sandbox.mission("lazy", &unless_fixing("lazy", ":"));
    sandbox.mission("broken", &unless_fixing("broken", "exit 7"));

    insta::assert_snapshot!(sandbox.vx(["land", "--all", "--fix"]).run());
    let asked =
        |task: &crate::support::TaskRef| task.record()["amendments"].as_array().unwrap().len();
    assert_eq!((asked(&deaf), asked(&lazy)), (0, 2));
    assert!(sandbox.subjects_on("main").is_empty());
}

#[test]
fn a_redispatch_repeats_no_request_to_fix() {
    let sandbox = Sandbox::new();
    sandbox.require(&["false"]);
    let runs = sandbox.root().join("runs");
    let script = format!("echo ${{VX_FIX:-work}} >> {}; {} || :", runs.display(), commit("a"));
    let task = sandbox.mission("task", &script);
    task.vx("land").args(["--fix"]).refused();

    task.vx("redispatch").ok();

    task.settles_as("done");
    assert_eq!(sandbox.read(runs), "work\ncheck\ncheck\nwork\n");
}

#[test]
fn two_lands_at_once_land_each_mission_once() {
    let sandbox = Sandbox::new();
    let alone = sandbox.root().join("alone").display().to_string();
    sandbox.require(&[&format!("mkdir {alone} && sleep 0.1 && rmdir {alone}")]);
    for name in ["a", "b", "c", "d"] {
        sandbox.mission(name, &commit(name));
    }
    let lands = [["a", "b", "c", "d"], ["d", "b", "a", "c"]]
        .map(|order| sandbox.vx(["land", "--strike", "--json"]).args(order).spawn());
    let mut commits = 0;
    for outcome in lands.map(Outcome::from) {
        assert_eq!(outcome.code, Some(0), "{outcome}");
        let landed = outcome.json()["landed"].as_array().unwrap().clone();
        commits += landed.iter().map(|entry| entry["commits"].as_u64().unwrap()).sum::<u64>();
    }
    let mut subjects = sandbox.subjects_on("main");
    subjects.sort();
    assert_eq!(
        (commits, subjects),
        (4, ["a", "b", "c", "d"].map(|name| format!("Add {name}")).into())
    );
}

#[test]
fn a_strike_waits_for_a_landing_that_is_under_way() {
    let sandbox = Sandbox::new();
    let begun = sandbox.require_held_check();
    let task = sandbox.overtaken("work");
    let land = task.vx("land").spawn();
    eventually("the check runs", || begun.exists());
    let strike = task.vx("strike").args(["--discard", "--json"]).spawn();
    eventually("the strike has begun", || !sandbox.processes_with("--discard").is_empty());
    sandbox.release("check");

    let [land, strike] = [land, strike].map(Outcome::from);
    assert_eq!((land.code, strike.code), (Some(0), Some(0)), "{land}\n{strike}");
    assert_eq!(strike.json()["struck"][0]["discarded"], json!([]));
    assert_eq!(sandbox.subjects_on("main"), ["Add after-work", "Add work"]);
}

#[test]
fn the_wake_lets_the_commander_land_only_while_yolo_is_on_and_the_checks_still_run() {
    let sandbox = Sandbox::new();
    sandbox.vx(["init", "--yes"]).ok();
    sandbox.require(&["false"]);
    sandbox.mission("asked", &commit("asked"));
    let wake = sandbox.vx(["sentinel", "drain"]).ok();
    assert!(wake.contains("with the general's yes, `vx land asked --expect"), "{wake}");

    sandbox.vx(["yolo", "on"]).ok();
    let free = sandbox.mission("free", &commit("free"));
    let wake = sandbox.vx(["sentinel", "drain"]).ok();
    assert!(
        wake.contains("yolo is on, so you may then run `vx land free --expect")
            && wake.contains("--strike` without asking"),
        "{wake}"
    );
    assert!(free.vx("land").refused().contains("the check `false`"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_guarded_claude_soldier_resolves_a_conflict_without_asking_for_anything() {
    let mut sandbox = Sandbox::new();
    let commit = "git add README && git commit -qm Greet";
    let resolve = ["git add README", "git commit -C REBASE_HEAD", "git rebase --continue"];
    let mut fix = vec![shell("echo mine and theirs > README")];
    fix.extend(resolve.map(shell));
    let model = Model::scripted(vec![
        ("Greet them", vec![shell("echo mine > README"), shell(commit), say("Done.")]),
        ("has stopped at conflicts in:\n\n- README", fix),
    ]);
    sandbox.install_agent("claude", &model);
    let task = sandbox.task(sandbox.vx(["dispatch", "Greet them"]));
    task.settles_as("done");
    sandbox.sh(&edit("README", "theirs")).ok();

    task.vx("land").args(["--fix"]).ok();
    assert_eq!(sandbox.read("README"), "mine and theirs\n");
    assert_eq!(sandbox.git(["log", "-1", "--format=%B"]).ok(), "Greet");
}

#[test]
fn status_remembers_why_a_mission_did_not_land() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &super::edit("README", "theirs"));
    sandbox.sh(&super::edit("README", "ours")).ok();
    task.vx("land").refused();
    assert_eq!(task.settles_as("done")["reason"], "held back, as it conflicts with main in README");
}
