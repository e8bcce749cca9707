//! A remote task beside the other features.

use std::path::Path;

use serde_json::json;

use super::{Rig, discard, held};
use crate::support::machines::Machine;
use crate::support::{commit, eventually, poll};

#[test]
#[ignore = "needs root and sshd"]
fn a_conflict_is_resolved_over_there() {
    let Some(rig) = Rig::ssh() else { return };
    let script = r#"[ "$VX_FIX" = conflict ] || { echo theirs >README; git commit -qam Change; exit; }
        git status --porcelain | grep -x 'UU README' && echo both >README && git add README &&
        git commit -q -C REBASE_HEAD && git rebase --continue"#;
    let task = rig.mission("clash", script);
    rig.sandbox.sh("echo ours >README; git commit -qam Meanwhile").ok();

    task.vx("land").args(["--fix"]).ok();

    assert_eq!(rig.sandbox.read("README"), "both\n");
    assert_eq!(rig.sandbox.git(["log", "--format=%s", "-2"]).ok(), "Change\nMeanwhile");
}

#[test]
#[ignore = "needs root and sshd"]
fn landing_together_runs_no_remote_work_here() {
    let Some(rig) = Rig::ssh() else { return };
    rig.sandbox.add_setting("checks", json!(["true"]));
    rig.mission("there", &commit("there"));
    rig.sandbox.mission("here", &commit("here"));
    let land = || rig.sandbox.vx(["land", "--together", "there", "here"]);

    assert!(land().exits(1).stderr.contains("name it before there"));

    land().args(["--no-checks"]).ok();
}

#[test]
#[ignore = "needs root and sshd"]
fn steps_run_there_in_a_warm_camp_with_the_included_files() {
    let Some(rig) = Rig::ssh() else { return };
    let sandbox = &rig.sandbox;
    sandbox.sh("printf '.env\\ndeps\\n' >.gitignore; echo .env >.worktreeinclude; echo 1 >lock; git add .; git commit -qm Lock; echo KEY=1 >.env").ok();
    let count = |what| format!("echo {what} >>/tmp/ran");
    sandbox.add_setting(
        "setup",
        json!([{ "run": count("set-up") + "; cp lock deps", "inputs": ["lock"] }]),
    );
    sandbox.add_setting(
        "checks",
        json!([count("check") + "; cmp lock deps && grep -q KEY .env && ! test -e bad"]),
    );
    sandbox.add_setting("teardown", json!([count("teardown")]));
    let ran = || rig.machine.sh("cat /tmp/ran; rm /tmp/ran").ok().replace('\n', " ");

    let first = rig.mission("first", &commit("a"));
    sandbox.sh("echo 2 >lock; git commit -qam Bump").ok();
    first.vx("land").args(["--strike"]).ok();
    assert_eq!(ran(), "set-up set-up check teardown");
    sandbox.vx(["camp", "warm", "1"]).ok();
    assert_eq!(sandbox.sh("find $VX_HOME -name deps").ok(), "");
    assert_eq!(rig.machine.sh("find ~ -name .env").ok(), "");

    let second = rig.mission("second", &commit("bad"));
    assert!(second.vx("land").run().to_string().contains("exited with status 1"));
    assert_eq!(ran(), "check");

    // An outage is no failure of the mission's.
    second.vx("exec").args(["--", "git", "mv", "bad", "good"]).ok();
    rig.machine.host().cut_link();
    let outcome = second.vx("land").args(["--commit"]).exits(1).to_string();
    assert!(!outcome.contains("exited with"), "{outcome}");
    rig.machine.host().restore_link();
    second.vx("land").args(["--commit"]).ok();
    assert_eq!(sandbox.read("good"), "bad\n");
}

#[test]
#[ignore = "needs root, sshd and tmux"]
fn a_command_runs_there_and_both_sides_keep_their_changes() {
    let Some(rig) = Rig::ssh() else { return };
    rig.machine.sh("echo 'echo Welcome' >>~/.profile").ok();
    let (sandbox, task) = (&rig.sandbox, rig.mission("job", &commit("a")));
    sandbox.write(task.camp().join("mine"), "by hand\n");

    let outcome = task
        .vx("exec")
        .args(["--", "sh", "-c", "cat mine - >both; echo $VX_PORT; exit 7"])
        .stdin("piped\n")
        .exits(7);

    assert_eq!(outcome.stdout.trim(), task.record()["port"].to_string());
    assert_eq!(sandbox.read(task.camp().join("both")), "by hand\npiped\n");
    let terminal = sandbox.terminal("vx exec job; echo left with $?; sleep 60");
    terminal.shows("its camp on far");
    terminal.enter("test -t 0 && echo $(whoami) has a terminal; exit 3");
    terminal.shows("soldier has a terminal");
    terminal.shows("left with 3");

    task.vx("prompt").args([format!("echo wait''ing; {}; {}", held("job"), commit("b"))]).ok();
    task.logs("waiting");
    sandbox.write(task.camp().join("mine"), "again\n");
    rig.release("job");
    task.settles_as("done");
    let log = task.vx("log").ok();
    let kept = &log.split_once("is kept as commit ").unwrap().1[..7];
    assert_eq!(sandbox.git(["show", &format!("{kept}:mine")]).ok(), "again");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_stack_follows_its_parent_and_lands_in_a_batch() {
    let Some(rig) = Rig::ssh() else { return };
    let sandbox = &rig.sandbox;
    sandbox.add_setting("checks", json!(["test $(whoami) = soldier"]));
    let parent = rig.mission("parent", &commit("a"));
    let child = sandbox.task(
        sandbox
            .dispatching("child", &format!("test -e a && {}", commit("b")))
            .args(["--base", "parent"]),
    );
    assert_eq!(child.field("machine"), "far");
    assert_eq!(child.settles_as("done")["reason"], "1 commit, 1 file changed");

    parent.vx("prompt").args([commit("c")]).ok();
    parent.settles_as("done");
    assert_eq!(rig.commits_here(&child), "Add b\nAdd c\nAdd a");
    child.vx("prompt").args([format!("test -e c && {}", commit("d"))]).ok();
    assert_eq!(child.settles_as("done")["reason"], "2 commits, 2 files changed");
    rig.mission("other", &commit("e"));

    sandbox.vx(["land", "--all", "--batch", "--strike"]).ok();
    assert_eq!(sandbox.git(["ls-files"]).ok(), "README\na\nb\nc\nd\ne");
    assert_eq!(sandbox.git(["rev-list", "--count", "main"]).ok(), "6");
}

#[test]
#[ignore = "needs root, sshd and bubblewrap"]
fn it_can_be_sandboxed_there_and_no_hook_of_its_own_runs_here() {
    let Some(rig) = Rig::ssh() else { return };
    let (sandbox, sign) = (&rig.sandbox, rig.sandbox.root().join("hook-ran"));
    sandbox.git(["config", "core.hooksPath", "hooks"]).ok();
    sandbox.add_setting("checks", json!(["test $VX_SANDBOXED"]));
    let outside = rig.machine.home().join("outside");
    let script = format!(
        "touch {}; mkdir hooks; for it in pre-rebase post-rewrite post-checkout post-merge; do
         printf '#!/bin/sh\\ntouch {}\\n' >hooks/$it; done; chmod +x hooks/*; git add .; git commit -qm Hooks",
        outside.display(),
        sign.display()
    );
    let task = sandbox.task(rig.dispatching("boxed", &script).args(["--permissions", "sandboxed"]));
    task.settles_as("done");
    sandbox.sh(&commit("meanwhile")).ok();

    task.vx("land").ok();
    task.vx("prompt").args([format!("test -e meanwhile && {}", commit("more"))]).ok();

    task.settles_as("done");
    assert_eq!(rig.commits_here(&task), "Add more");
    assert!(!sign.exists());
    rig.machine.sh(&format!("test -e {}", outside.display())).exits(1);
}

#[test]
#[ignore = "needs root and sshd"]
fn a_machine_has_places_of_its_own_for_all_projects() {
    let Some(rig) = Rig::ssh() else { return };
    let sandbox = &rig.sandbox;
    rig.change_machine(|machine| machine["max_soldiers"] = 2.into());
    sandbox.add_setting("max_soldiers", 1.into());
    sandbox.write(
        sandbox.vx_home().join("models.json"),
        r#"{"profiles": {"afar": {"machine": "far"}}}"#,
    );
    let script = format!("{}; {}", held("places"), commit("a"));
    let local = sandbox.dispatch("local", &sandbox.held("gate", "true"));
    let first = sandbox.task(sandbox.dispatching("first", &script).args(["--profile", "afar"]));
    rig.dispatching("second", &script).within(sandbox.make_repo("other")).ok();

    let third = rig.dispatch("third", &script);

    assert_eq!([&local, &first].map(|task| task.field("status")), ["running"; 2]);
    assert_eq!(third.field("reason"), "waits for a place on far (max_soldiers is 2)");
    let listed = &sandbox.vx(["machine", "list"]).json()["machines"][0];
    assert_eq!([&listed["running"], &listed["pending"], &listed["max_soldiers"]], [2, 1, 2]);
    rig.release("places");
    third.settles_as("done");

    third.vx("redispatch").args(["--machine", "local"]).ok();
    assert!(third.record()["machine"].is_null());
    assert_eq!(third.vx("restore").json()["machine"], "far");
    discard(&third);
    eventually("only two camps are in use there", || {
        rig.machine.sh("ls ~/.vexillum/guests/*/tasks | wc -l").ok() == "2"
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn what_a_command_has_changed_is_fetched_before_a_strike_or_holds_that_up() {
    let Some(rig) = Rig::ssh() else { return };
    let task = rig.dispatch("job", "true");
    task.settles_as("unconfirmed");
    let mut exec = task.vx("exec").args(["--", "sh", "-c", "echo idea >notes; sleep 6006"]).spawn();
    eventually("it has written", || rig.processes_there().contains("\nsleep 6006"));
    rig.machine.host().cut_link();
    exec.kill().and_then(|()| exec.wait()).unwrap();

    assert!(task.vx("strike").refused().contains("whatever has changed on far"));
    assert!(task.vx("strike").refused().contains("brings back only what is here"));
    assert!(
        task.vx("redispatch").args(["--machine", "local"]).refused().contains("may be only on far")
    );
    rig.machine.host().restore_link();

    eventually("it is fetched", || {
        task.vx("strike").refused().contains("1 file not committed: notes")
    });
    eventually("it is ended", || !rig.processes_there().contains("sleep 6006"));
}

#[test]
#[ignore = "needs root and sshd"]
fn a_pick_waits_for_the_work_of_a_rival_that_is_out_of_reach() {
    let Some(rig) = Rig::ssh() else { return };
    let script =
        format!("mkdir /tmp/first && {{ {}; exit; }}; echo idea >notes; sleep 6008", commit("a"));
    rig.dispatching("idea", &script).args(["--tries", "2"]).ok();
    let named = |status| {
        let listed = rig.sandbox.vx(["status"]).json();
        let task = listed["tasks"].as_array()?.iter().find(|task| task["status"] == status)?;
        Some(task["name"].as_str()?.to_owned())
    };
    let (done, running) = poll(|| named("done").zip(named("running"))).unwrap();
    eventually("it has written", || rig.processes_there().contains("\nsleep 6008"));
    rig.machine.host().cut_link();
    rig.sandbox.vx(["stop", &running]).ok();

    assert!(rig.sandbox.vx(["pick", &done]).refused().contains("may be only on far"));
    rig.machine.host().restore_link();

    eventually("it is picked", || rig.sandbox.vx(["pick", &done]).run().code == Some(0));
    let restored = rig.sandbox.vx(["restore", &running]).json();
    assert_eq!(
        rig.sandbox.read(format!("{}/notes", restored["camp_path"].as_str().unwrap())),
        "idea\n"
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn uninstalling_leaves_no_copy_of_the_project_there() {
    let Some(rig) = Rig::ssh() else { return };
    rig.sandbox.vx(["init", "--yes"]).ok();
    discard(&rig.mission("work", &commit("work")));
    let copies = || rig.machine.sh("find ~ -name README -o -name objects").ok();
    rig.sandbox.vx(["uninstall", "--dry-run"]).run();
    assert_ne!(copies(), "");

    let said = rig.sandbox.vx(["uninstall", "--yes"]).exits(0).stderr;

    assert!(said.contains("the idle camps of app on far"), "{said}");
    assert_eq!(copies(), "");
}

#[test]
#[ignore = "needs root and sshd"]
fn the_lock_of_a_git_that_was_killed_there_stops_no_later_task() {
    let Some(rig) = Rig::ssh() else { return };
    rig.mission("first", &commit("first")).vx("land").args(["--strike"]).ok();
    rig.machine
        .sh("cd ~/.vexillum/guests/*/repositories/*/app/.git && touch refs/heads/main.lock")
        .ok();
    rig.sandbox.sh(&commit("meanwhile")).ok();

    rig.dispatch("second", &commit("second")).settles_as("done");
}

#[test]
#[ignore = "needs root and sshd"]
fn work_that_could_not_be_taken_in_is_not_forgotten_when_the_next_turn_fails_to_begin() {
    let Some(rig) = Rig::ssh() else { return };
    let (sandbox, broken) = (&rig.sandbox, rig.sandbox.root().join("broken"));
    let refuse = format!(
        "case $* in *unpack-objects*|*index-pack*) [ ! -e {} ] || exit 9;; esac",
        broken.display()
    );
    sandbox.before_git(&refuse);
    sandbox.write(&broken, "");
    let task = rig.dispatch("job", "echo idea >notes");
    task.settles_as("failed");
    eventually("its relay has given up", || sandbox.processes_with("vx supervise").is_empty());
    sandbox.write(".vexillum/settings.json", "{");
    task.vx("resume").ok();
    task.settles_as("failed");

    sandbox.sh(&format!("rm .vexillum/settings.json {}", broken.display())).ok();

    eventually("it is fetched", || task.vx("strike").refused().contains("not committed: notes"));
}

#[test]
#[ignore = "needs root and sshd"]
fn work_that_a_prune_has_half_taken_as_it_came_home_is_sent_again() {
    let Some(rig) = Rig::ssh() else { return };
    let (sandbox, once) = (&rig.sandbox, rig.sandbox.root().join("once"));
    let task = rig.dispatch("job", &format!("echo be''gun; {}; {}", held("job"), commit("a")));
    task.logs("begun");
    let prune = format!(
        r"case $* in *diff-tree*) rm {} 2>/dev/null && cd {}/.git/objects &&
            $git cat-file --batch-all-objects --batch-check | while read id kind _; do
                [ $kind = tree ] && $git cat-file -p $id | grep -q 'a$' && rm -f $(echo $id | sed 's,..,&/,')
            done;; esac",
        once.display(),
        sandbox.repo.display()
    );
    sandbox.before_git(&format!("({prune}) </dev/null"));
    sandbox.write(&once, "");

    rig.release("job");

    eventually("its commit is home", || !once.exists() && rig.commits_here(&task) == "Add a");
    sandbox.git(["fsck", "--no-dangling"]).ok();
}

#[test]
#[ignore = "needs root and sshd"]
fn a_removal_that_stops_half_way_leaves_no_half_repository_there() {
    let Some(rig) = Rig::ssh() else { return };
    rig.mission("first", &commit("first")).vx("land").args(["--strike"]).ok();
    let objects = rig.machine.sh("echo ~/.vexillum/guests/*/repositories/*/app/.git/objects").ok();
    // It is root's, so the machine's user cannot remove it.
    rig.sandbox.write(format!("{objects}/stuck/file"), "");

    assert!(rig.sandbox.vx(["camp", "gc", "--all"]).exits(0).stderr.contains("is not tidied"));

    assert!(!Path::new(&objects).exists());
    rig.dispatch("second", &commit("second")).settles_as("done");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_git_that_is_killed_as_it_lists_the_config_is_not_taken_for_damage() {
    let Some(rig) = Rig::ssh() else { return };
    let task = rig.mission("job", &format!("{}; echo idea >notes", commit("a")));
    rig.sandbox.before_git("case $* in */camps/*config\\ --list*) kill -9 $$;; esac");

    let said = task.vx("redispatch").exits(1).stderr;

    assert!(said.contains("was killed") && !said.contains("salvage"), "{said}");
    rig.sandbox.before_git("");
    task.vx("land").args(["--commit"]).ok();
    assert_eq!(rig.sandbox.read("notes"), "idea\n");
}
