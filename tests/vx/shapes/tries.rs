//! Rival tries at one prompt.

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, commit, eventually};

/// Each try waits for the gate with its own name, and then writes that name.
fn send(sandbox: &Sandbox, then: &str) -> Value {
    let own_name = r#"name=$(vx status "$VX_TASK" | head -1 | cut -d' ' -f1)"#;
    let work =
        format!("{then}; echo $name > README; git commit -qam \"Say $name\"; echo \"I am $name.\"");
    let script = format!("{own_name}; {}", sandbox.held("$name", &work));
    sandbox.dispatching("fix", &script).args(["--tries", "3"]).json()
}

fn finish(sandbox: &Sandbox, names: &[&str]) {
    for name in names {
        sandbox.release(name);
        sandbox.vx(["wait", name]).run();
    }
}

fn done() -> Sandbox {
    let sandbox = Sandbox::new();
    send(&sandbox, "true");
    finish(&sandbox, &["fix-1", "fix-2", "fix-3"]);
    sandbox
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
fn the_commander_is_woken_once_when_all_have_stopped() {
    let sandbox = Sandbox::new();
    let sent = send(&sandbox, "[ $name != fix-2 ] || exit 3");
    assert_eq!(sent["group"], "fix");
    assert_eq!(each(&sent["tasks"], "name"), json!(["fix-1", "fix-2", "fix-3"]));
    assert_eq!(each(&sent["tasks"], "group"), json!(["fix", "fix", "fix"]));
    let awaiter = sandbox.vx(["sentinel", "await", "--timeout", "3m"]).spawn();

    finish(&sandbox, &["fix-1", "fix-2"]);
    assert_eq!(sandbox.drain(), [""; 0]);
    finish(&sandbox, &["fix-3"]);

    insta::assert_snapshot!(Outcome::from(awaiter).stderr, @r"
    vexillum: the 3 tries of fix have stopped
      fix-1 is done: 1 commit, 1 file changed
      fix-2 is failed: its script exited with status 3
      fix-3 is done: 1 commit, 1 file changed
      next: read `vx compare fix`, and `vx diff A B` if you need more; `vx pick TASK` keeps one
    ");
    assert_eq!(sandbox.drain(), [""; 0]);
}

#[test]
fn a_question_wakes_at_once_and_stopping_the_last_try_lets_the_others_be_heard() {
    let sandbox = Sandbox::new();
    send(
        &sandbox,
        r#"[ $name != fix-2 ] || [ -n "$VX_ANSWER" ] || exec echo 'needs-decision: How?'"#,
    );

    finish(&sandbox, &["fix-1", "fix-2"]);

    let [question] = &sandbox.drain()[..] else { panic!("not one wake") };
    assert!(question.contains("fix-2") && question.contains("How?"), "{question}");
    sandbox.vx(["decide", "fix-2", "So"]).ok();
    sandbox.vx(["wait", "fix-2"]).ok();
    let awaiter = sandbox.vx(["sentinel", "await", "--timeout", "3m"]).spawn();
    sandbox.vx(["stop", "fix-3"]).ok();
    let woken = Outcome::from(awaiter).stderr;
    assert!(woken.contains("fix-1 is done") && woken.contains("fix-3 is interrupted"), "{woken}");
}

#[test]
fn a_question_that_nobody_answers_silences_no_rival_and_a_follow_up_is_told_of_alone() {
    let sandbox = Sandbox::new();
    send(&sandbox, "[ $name != fix-2 ] || exec echo 'needs-decision: How?'");
    finish(&sandbox, &["fix-2"]);
    assert_eq!(sandbox.drain().len(), 1);

    finish(&sandbox, &["fix-1"]);
    sandbox.vx(["wait", "--any", "--timeout", "1s"]).exits(124);
    finish(&sandbox, &["fix-3"]);

    let drains = [0, 1].map(|_| sandbox.vx(["sentinel", "drain"]).spawn());
    let told = drains.map(|drain| Outcome::from(drain).stdout).concat();
    assert!(told.contains("fix-2 is blocked\n  fix-3 is done"), "{told}");
    sandbox.sh("vx prompt fix-3 'echo It is 42.' && vx wait fix-3").ok();
    let told = sandbox.drain().concat();
    assert!(told.contains("> It is 42.") && told.contains("`vx compare fix`"), "{told}");
}

#[test]
fn once_a_try_has_landed_nothing_says_to_land_another() {
    let sandbox = Sandbox::new();
    send(&sandbox, "true");
    finish(&sandbox, &["fix-1"]);
    sandbox.sh("vx land fix-1 --strike && vx strike fix-3 --discard").ok();

    finish(&sandbox, &["fix-2"]);

    let told = sandbox.drain().concat();
    assert!(told.contains("its rival fix-1 has landed") && !told.contains("vx land"), "{told}");
    sandbox.vx(["pick", "fix-1"]).ok();
    assert_eq!(sandbox.vx(["status"]).json()["tasks"], json!([]));
}

#[test]
fn scouts_that_are_not_named_find_free_names_and_lead_to_their_reports() {
    let sandbox = Sandbox::new();
    sandbox.mission("pwd-vx-report-2", &commit("a"));
    sandbox.drain();
    let scouts =
        ["dispatch", "--harness", "shell", "--kind", "scout", "--tries", "2", "pwd > $VX_REPORT"];

    assert_eq!(sandbox.vx(scouts).json()["group"], "pwd-vx-report-3");

    sandbox.vx(["wait"]).ok();
    assert!(sandbox.drain().concat().contains("`vx report TASK`"));
    let diff = sandbox.vx(["diff", "pwd-vx-report-3-1", "pwd-vx-report-3-2"]);
    sandbox.refuses(diff, "ends in a report");
}

#[test]
fn until_one_is_picked_none_conflicts_and_none_lands() {
    let sandbox = done();
    sandbox.mission("apart", &commit("apart"));
    assert_eq!(sandbox.vx(["radar"]).json()["conflicts"], json!([]));

    for flags in [&[][..], &["--fix", "--batch"]] {
        assert_eq!(sandbox.vx(["land", "--all"]).args(flags).json()["unpicked"], json!(["fix"]));
    }
    assert_eq!(sandbox.subjects_on("main"), ["Add apart"]);

    let picked = sandbox.vx(["pick", "fix-2"]).json();
    assert_eq!(each(&picked["struck"], "name"), json!(["fix-1", "fix-3"]));
    sandbox.vx(["land", "--all", "--strike"]).ok();
    assert_eq!(sandbox.read("README"), "fix-2\n");

    sandbox.vx(["restore", "fix-1"]).ok();
    assert_eq!(sandbox.vx(["land", "--all"]).json()["landed"], json!([]));
    sandbox.refuses(sandbox.vx(["pick", "fix-1"]), "fix-2 has landed");
}

#[test]
fn a_pick_can_be_made_twice_and_changed() {
    let sandbox = done();
    sandbox.vx(["pick", "fix-1"]).ok();
    assert_eq!(sandbox.vx(["pick", "fix-1"]).json()["struck"], json!([]));
    sandbox.refuses(sandbox.vx(["pick", "fix-3"]), "vx restore");

    sandbox.sh("vx restore fix-3 && vx pick fix-3 && vx land --all").ok();

    assert_eq!(sandbox.read("README"), "fix-3\n");
}

#[test]
fn of_two_picks_at_once_one_wins() {
    let sandbox = done();

    let picks = ["fix-1", "fix-2"].map(|name| sandbox.vx(["pick", name]).spawn());

    let wins = picks.map(Outcome::from).iter().filter(|it| it.code == Some(0)).count();
    assert_eq!((wins, sandbox.vx(["status"]).json()["tasks"].as_array().unwrap().len()), (1, 1));
}

#[test]
fn compare_and_diff_set_them_side_by_side() {
    let sandbox = Sandbox::new();
    sandbox
        .configure(&json!({ "checks": ["! grep -q 3 README"], "verify": true, "max_soldiers": 2 }));
    send(&sandbox, "[ $name != fix-2 ] || { seq 5 > more; git add more; }");
    sandbox.sh(&commit("later")).ok();
    finish(&sandbox, &["fix-1", "fix-2", "fix-3"]);

    let tries = sandbox.vx(["compare", "fix"]).json()["tasks"].take();

    assert_eq!(each(&each(&tries, "checks"), "state"), json!(["passed", "passed", "failed"]));
    assert_eq!(each(&each(&tries, "size"), "added"), json!([1, 6, 1]));
    let table = sandbox.vx(["compare", "fix-2"]).ok();
    assert!(
        table.contains("1 commit, 2 files, +6 -1") && table.contains("> I am fix-3."),
        "{table}"
    );
    // The last one started later, from a base with another file.
    let diff = sandbox.vx(["diff", "fix-2", "fix-3"]).json();
    assert_eq!(each(&diff["files"], "path"), json!(["README", "more"]));
    assert!(diff["patch"].as_str().unwrap().contains("-fix-2\n+fix-3"));
    sandbox.sh("vx pick fix-1 && vx land fix-1 --strike").ok();
    assert!(sandbox.vx(["compare", "fix"]).ok().contains("failed"));
}

#[test]
fn each_profile_gets_a_try() {
    let sandbox = Sandbox::new();
    let agent = sandbox.root().join("agent");
    sandbox.write_script(&agent, "#!/bin/sh\nexit 1");
    sandbox.configure(&json!({ "agents": { "mine": { "acp": [agent] } } }));
    let models =
        json!({ "profiles": { "script": { "harness": "shell" }, "own": { "harness": "mine" } } });
    sandbox.write(sandbox.vx_home().join("models.json"), models.to_string());
    let dispatch = |last| {
        sandbox.vx(["dispatch", "--name", "b", "--try", "script", "--try", last, &commit("b")])
    };
    sandbox.refuses(dispatch("nobody"), "nobody");

    assert_eq!(each(&dispatch("own").json()["tasks"], "harness"), json!(["shell", "mine"]));

    sandbox.vx(["wait", "b"]).exits(1);
    assert_eq!(
        each(&sandbox.vx(["compare", "b"]).json()["tasks"], "status"),
        json!(["done", "failed"])
    );
}

#[test]
fn what_cannot_be_done_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.mission("other-2", &commit("other"));
    send(&sandbox, "true");
    finish(&sandbox, &["fix-1"]);
    eventually("all have begun", || {
        sandbox.vx(["camp", "list"]).json()["camps"].as_array().unwrap().len() == 4
    });
    let tries = |name, count| sandbox.dispatching(name, "true").args(["--tries", count]);

    for (command, words) in [
        (sandbox.vx(["pick", "fix-1"]), "not all tries of fix have stopped: fix-2, fix-3"),
        (sandbox.vx(["pick", "fix"]), "name one: fix-1, fix-2, fix-3"),
        (sandbox.vx(["pick", "other-2"]), "not one of several tries"),
        (sandbox.vx(["compare", "other"]), "there are no tries called"),
        (tries("other", "3"), "a task called other-2 exists already"),
        (tries("new", "1"), "from 2 to 16"),
        (sandbox.dispatching("fix", "true"), "fix names tries already"),
    ] {
        sandbox.refuses(command, words);
    }
}

#[test]
fn all_leaves_out_the_child_of_a_try_that_is_not_picked() {
    let sandbox = Sandbox::new();
    sandbox.dispatching("fix", &commit("a")).args(["--tries", "2"]).ok();
    sandbox.child("child", "fix-1", &commit("b"));
    sandbox.await_stacks();

    let landing = sandbox.vx(["land", "--all"]).json();

    assert_eq!([&landing["refused"], &landing["unpicked"]], [&json!([]), &json!(["fix"])]);
}
