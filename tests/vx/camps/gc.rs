//! `vx camp list` and `vx camp gc`.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use crate::support::{Outcome, Sandbox, TaskRef, commit};

fn age(sandbox: &Sandbox, task: &TaskRef, days: i64) {
    let then = Timestamp::now() - SignedDuration::from_hours(24 * days);
    let file = format!("tasks/{}.json", task.id);
    sandbox.edit_state(&file, |record| record["updated_at"] = then.to_string().into());
}

fn names(tasks: &serde_json::Value) -> Vec<&str> {
    tasks.as_array().unwrap().iter().map(|task| task["name"].as_str().unwrap()).collect()
}

#[test]
fn list_shows_who_has_each_camp() {
    let sandbox = Sandbox::new();
    sandbox.vx(["camp", "warm", "2"]).ok();
    let task = sandbox.soldier("task", "true");
    let store = sandbox.project_store();
    let mask = |text: String| text.replace(store.to_str().unwrap(), "…").replace(&task.id, "ID");

    insta::assert_snapshot!(mask(sandbox.vx(["camp", "list"]).ok()), @r"
    CAMP  STATE   TASK  PATH
    1     leased  task  …/camps/1/app
    2     idle          …/camps/2/app
    ");
    insta::assert_snapshot!(mask(sandbox.camps()[0].to_string()), @r#"{"number":1,"state":"leased","leased_by":"ID","task_name":"task","branch":"vexillum/ID","path":"…/camps/1/app"}"#);
}

#[test]
fn gc_removes_spare_idle_camps_and_reports_the_space() {
    let sandbox = Sandbox::new();
    sandbox.commits("seq 100000 > big");
    sandbox.write(".vexillum/settings.json", r#"{"keep_camps": 1}"#);
    sandbox.soldier("task", "true");
    sandbox.vx(["camp", "warm", "2"]).ok();

    let planned = sandbox.vx(["camp", "gc", "--dry-run"]).json();
    let spare = Path::new(planned["removed"][0]["path"].as_str().unwrap());
    assert!(spare.exists() && planned["bytes"].as_u64().unwrap() > 500_000, "{planned}");

    assert!(sandbox.vx(["camp", "gc"]).ok().starts_with("Removed 1 camp, which frees "));
    assert!(!spare.exists());
    assert_eq!(sandbox.camp_states(), ["leased", "idle"]);
    sandbox.vx(["camp", "gc", "--all"]).ok();
    assert_eq!(sandbox.camp_states(), ["leased"]);
    assert_eq!(sandbox.git(["worktree", "list"]).ok().lines().count(), 2);
}

#[test]
fn a_forgotten_task_also_leaves_the_project_that_sent_it() {
    let sandbox = Sandbox::new();
    let origin = sandbox.make_repo("origin");
    let task = sandbox
        .task(sandbox.dispatching("task", "true").args(["--project", "../app"]).within(&origin));
    task.discard();
    let find = |folder: &str| {
        sandbox.sh(&format!("find \"$VX_HOME\" -path '*/{folder}/{}.json'", task.id)).ok()
    };
    let mut old: serde_json::Value = serde_json::from_str(&sandbox.read(find("tasks"))).unwrap();
    old["updated_at"] = "2001-01-01T00:00:00Z".into();
    sandbox.write(find("tasks"), old.to_string());
    assert_ne!(find("abroad"), "");

    sandbox.vx(["camp", "gc"]).ok();

    assert_eq!(find("abroad"), "");
}

#[test]
fn gc_forgets_only_old_tasks_whose_work_is_in() {
    let sandbox = Sandbox::new();
    let [old, recent] = ["old", "recent"].map(|name| sandbox.mission(name, &commit(name)));
    sandbox.merge("old");
    sandbox.merge("recent");
    let detached =
        sandbox.soldier("detached", &format!("git checkout -q --detach; {}", commit("a")));
    let dirty = sandbox.soldier("dirty", "touch loose");
    let lone = sandbox.git(["rev-parse", "HEAD"]).within(detached.camp()).ok();
    for (task, days) in [(&old, 31), (&recent, 29), (&detached, 400), (&dirty, 400)] {
        task.discard();
        age(&sandbox, task, days);
    }

    for options in [&["--dry-run"][..], &["--all"]] {
        let report = sandbox.vx(["camp", "gc"]).args(options).json();
        assert_eq!(names(&report["forgotten"]), ["old"]);
        assert_eq!(names(&report["kept"]), ["detached", "dirty"]);
    }
    sandbox.prune();

    sandbox.git(["cat-file", "-e", &lone]).ok();
    assert!(!sandbox.git(["for-each-ref"]).ok().contains(&old.id));
    assert!(!sandbox.project_store().join("runs").join(&old.id).exists());
    assert!(old.vx("status").refused().contains("there is no task"));

    let report = sandbox.vx(["camp", "gc", "--discarded"]).json();
    assert_eq!(names(&report["forgotten"]), ["detached", "dirty"]);
    recent.vx("restore").ok();
}

#[test]
fn gc_keeps_a_commit_that_was_made_on_a_detached_head_and_left() {
    let sandbox = Sandbox::new();
    let stray =
        format!("git switch -q --detach; {}; git rev-parse HEAD; git switch -q -", commit("stray"));
    let task = sandbox.mission("a", &format!("{stray}; {}", commit("x")));
    let stray = task.field("output");
    task.vx("land").args(["--strike"]).ok();
    age(&sandbox, &task, 400);

    assert_eq!(names(&sandbox.vx(["camp", "gc"]).json()["kept"]), ["a"]);

    sandbox.prune();
    sandbox.git(["cat-file", "-e", &stray]).ok();
}

#[test]
fn what_was_put_back_long_ago_goes_only_with_discarded_work() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"checks": ["touch made"]}"#);
    sandbox.mission("task", &commit("a")).vx("land").ok();
    let old = sandbox.git(["commit-tree", "-m", "Old", "HEAD^{tree}"]);
    let old = old.env("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z").ok();
    sandbox.git(["update-ref", &format!("refs/vexillum/put-back/{old}"), &old]).ok();
    let kept = || sandbox.git(["for-each-ref", "refs/vexillum/put-back"]).ok();

    sandbox.vx(["camp", "gc"]).ok();
    assert!(sandbox.vx(["camp", "gc", "--discarded", "--dry-run"]).ok().ends_with(&old));
    assert_eq!(kept().lines().count(), 2);
    let dropped = sandbox.vx(["camp", "gc", "--discarded"]).json()["dropped"].take();
    assert_eq!(dropped, serde_json::json!([format!("refs/vexillum/put-back/{old}")]));
    assert_eq!((kept().lines().count(), kept().contains(&old)), (1, false));
}

#[test]
#[ignore = "needs tmux"]
fn gc_leaves_alone_an_old_task_that_is_restored_while_it_waits() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &commit("a"));
    task.discard();
    age(&sandbox, &task, 400);
    let hook = format!("#!/bin/sh\ntouch \"$HOME/restoring\"; {}", sandbox.held("go", "true"));
    sandbox.write(".git/hooks/post-checkout", hook);
    sandbox.sh("chmod +x .git/hooks/post-checkout").ok();
    let restore = task.vx("restore").spawn();
    sandbox.await_success("test -e \"$HOME/restoring\"");
    let gc = sandbox.terminal("vx camp gc");
    gc.shows("Waiting for another command");
    let piped = sandbox.terminal("vx camp gc 2>&1 | cat");
    piped.shows("Waiting for another command");

    sandbox.release("go");

    assert_eq!(Outcome::from(restore).code, Some(0));
    gc.shows("[exit 0]");
    piped.shows("[exit 0]");
    assert_eq!(task.field("status"), "done");
}
