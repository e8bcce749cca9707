//! A kill cuts work off on its way into the camp here.

use serde_json::json;

use super::{Rig, discard, held};
use crate::support::machines::SshMachine;
use crate::support::{Sandbox, TaskRef, commit, eventually};

const STALL: &str = "sleep 6007";

/// The next git that would move the task's branch runs `script` instead.
fn instead_of_next_move(sandbox: &Sandbox, task: &TaskRef, script: &str) {
    let (once, id) = (sandbox.root().join("once"), &task.id);
    sandbox.write(&once, "");
    sandbox.before_git(&format!(
        "case $* in *update-ref*heads/vexillum/{id}*) rm {} 2>/dev/null && {{ {script}; }};; esac",
        once.display()
    ));
}

fn await_stall(sandbox: &Sandbox) {
    eventually("git has stalled", || !sandbox.processes_with(STALL).is_empty());
}

/// A mission whose loose file was committed over there, by a landing that was killed after `script`.
fn mission_with_cut_off_arrival<'rig>(rig: &'rig Rig<SshMachine>, script: &str) -> TaskRef<'rig> {
    let task = rig.mission("job", &format!("{}; echo idea >notes", commit("a")));
    instead_of_next_move(&rig.sandbox, &task, &format!("{script}; exec {STALL}"));
    let mut land = task.vx("land").args(["--commit"]).spawn();
    await_stall(&rig.sandbox);
    land.kill().and_then(|()| land.wait()).unwrap();
    rig.sandbox.kill_all();
    task
}

#[test]
#[ignore = "needs root and sshd"]
fn a_turn_asks_for_it_again() {
    let Some(rig) = Rig::ssh() else { return };
    let task = rig.dispatch("job", &format!("echo be''gun; {}; {}", held("job"), commit("a")));
    task.logs("begun");
    instead_of_next_move(&rig.sandbox, &task, &format!("exec {STALL}"));
    rig.release("job");
    await_stall(&rig.sandbox);
    rig.await_there(
        r#"grep -qs '"status": "done"' ~/.vexillum/guests/*/home/projects/*/tasks/*.json"#,
    );

    rig.sandbox.kill_all();

    task.settles_as("done");
    assert_eq!(rig.commits_here(&task), "Add a");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_strike_saves_all_of_it_and_leaves_no_branch() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_cut_off_arrival(&rig, "true");

    discard(&task);

    assert_eq!(rig.sandbox.git(["branch", "--list", "vexillum/*"]).ok(), "");
    task.vx("restore").ok();
    assert_eq!(rig.commits_here(&task), "Commit the remaining work of job\nAdd a");
}

#[test]
#[ignore = "needs root and sshd"]
fn what_a_strike_cannot_bring_home_is_kept_beside_its_snapshot() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_cut_off_arrival(&rig, "true");
    instead_of_next_move(&rig.sandbox, &task, "exit 128");

    let said = task.vx("strike").args(["--discard"]).exits(0).stderr;

    assert_eq!(rig.sandbox.git(["branch", "--list", "vexillum/*"]).ok(), "");
    let kept = &said.split_once("is kept as commit ").expect(&said).1[..7];
    assert_eq!(rig.sandbox.git(["show", &format!("{kept}:notes")]).ok(), "idea");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_landing_checks_the_files_that_it_lands() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_cut_off_arrival(&rig, r#"$git "$@""#);
    rig.sandbox.sh(&commit("meanwhile")).ok();
    rig.sandbox.add_setting("checks", json!(["ls a notes meanwhile"]));

    let said = task.vx("land").exits(0).stderr;

    assert!(!said.contains("warning"), "{said}");
    rig.sandbox.sh("ls a notes meanwhile").ok();
}
