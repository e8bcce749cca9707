//! A kill cuts work off on its way into the camp here.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Rig, discard, held};
use crate::support::machines::SshMachine;
use crate::support::{Sandbox, TaskRef, commit, eventually};

const STALL: &str = "sleep 6007";

/// The next gits that would move the task's branch run `script` instead.
fn instead_of_moves(count: usize, sandbox: &Sandbox, task: &TaskRef, script: &str) {
    let (left, id) = (sandbox.root().join("moves"), &task.id);
    sandbox.write(&left, "\n".repeat(count));
    sandbox.before_git(&format!(
        "case $* in *update-ref*heads/vexillum/{id}*) test -s {0} && {{ sed -i 1d {0}; {script}; }};; esac",
        left.display()
    ));
}

fn kept_commit(warning: &str) -> &str {
    &warning.split_once("is kept as commit ").expect(warning).1[..7]
}

fn await_stall(sandbox: &Sandbox) {
    eventually("git has stalled", || !sandbox.processes_with(STALL).is_empty());
}

fn kill_landing_after(script: &str, sandbox: &Sandbox, task: &TaskRef) {
    instead_of_moves(1, sandbox, task, &format!("{script}; exec {STALL}"));
    let mut land = task.vx("land").args(["--commit"]).spawn();
    await_stall(sandbox);
    land.kill().and_then(|()| land.wait()).unwrap();
    sandbox.kill_all();
}

/// A mission whose loose file was committed over there, by a landing that was killed after `script`.
fn mission_with_cut_off_arrival<'rig>(rig: &'rig Rig<SshMachine>, script: &str) -> TaskRef<'rig> {
    let task = rig.mission("job", &format!("{}; echo idea >notes", commit("a")));
    kill_landing_after(script, &rig.sandbox, &task);
    task
}

/// A mission that is done over there, and whose relay hangs with the files written and the branch not moved.
fn mission_with_stalled_relay(rig: &Rig<SshMachine>) -> TaskRef<'_> {
    let task = rig.dispatch("job", &format!("echo be''gun; {}; {}", held("job"), commit("a")));
    task.logs("begun");
    instead_of_moves(1, &rig.sandbox, &task, &format!("exec {STALL}"));
    rig.release("job");
    await_stall(&rig.sandbox);
    rig.await_there(
        r#"grep -qs '"status": "done"' ~/.vexillum/guests/*/home/projects/*/tasks/*.json"#,
    );
    task
}

#[test]
#[ignore = "needs root and sshd"]
fn a_turn_asks_for_it_again() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_stalled_relay(&rig);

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
    instead_of_moves(2, &rig.sandbox, &task, "exit 128");

    let said = task.vx("strike").args(["--discard"]).exits(0).stderr;

    assert_eq!(rig.sandbox.git(["branch", "--list", "vexillum/*"]).ok(), "");
    assert_eq!(rig.sandbox.git(["show", &format!("{}:notes", kept_commit(&said))]).ok(), "idea");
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

#[test]
#[ignore = "needs root and sshd"]
fn a_strike_ends_a_relay_that_hangs_in_it() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_stalled_relay(&rig);

    task.vx("strike").args(["--discard"]).ok();

    assert_eq!(rig.sandbox.git(["branch", "--list", "vexillum/*"]).ok(), "");
    task.vx("restore").ok();
    assert_eq!(rig.commits_here(&task), "Add a");
}

#[test]
#[ignore = "needs root and sshd"]
fn an_edit_in_the_half_written_camp_is_kept_and_named() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_cut_off_arrival(&rig, "true");
    rig.sandbox.write(Path::new(&task.vx("path").ok()).join("mine"), "later\n");

    let said = task.vx("land").exits(0).stderr;

    assert_eq!(rig.sandbox.git(["show", &format!("{}:mine", kept_commit(&said))]).ok(), "later");
}

#[test]
#[ignore = "needs root and sshd"]
fn nothing_lands_or_is_struck_without_it() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_cut_off_arrival(&rig, "true");
    instead_of_moves(4, &rig.sandbox, &task, "exit 128");

    let [land, strike] = ["land", "strike"].map(|command| task.vx(command).exits(1).stderr);

    assert!(land.contains("the work of job has only partly come home"), "{land}");
    assert!(strike.contains("that has not come home"), "{strike}");
    task.vx("land").ok();
    assert_eq!(rig.sandbox.read("notes"), "idea\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn what_a_check_has_changed_stays_put_back() {
    let Some(rig) = Rig::ssh() else { return };
    let task = rig.mission("job", &commit("a"));
    rig.sandbox.add_setting("checks", json!([commit("litter")]));
    instead_of_moves(1, &rig.sandbox, &task, "exit 128");
    task.vx("land").exits(1);
    rig.sandbox.add_setting("checks", json!(["true"]));

    task.vx("land").ok();

    rig.sandbox.sh("test -e a && test ! -e litter").ok();
}

#[test]
#[ignore = "needs root and sshd"]
fn it_lands_from_a_camp_that_was_deleted_meanwhile() {
    let Some(rig) = Rig::ssh() else { return };
    let task = mission_with_cut_off_arrival(&rig, "true");
    fs::remove_dir_all(task.vx("path").ok()).unwrap();

    task.vx("land").ok();

    assert_eq!(rig.sandbox.read("notes"), "idea\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn its_soldier_can_be_sent_to_put_the_cause_right() {
    let Some(rig) = Rig::ssh() else { return };
    let task = rig.mission("job", &commit("a"));
    rig.sandbox.add_setting("checks", json!([commit("litter")]));
    kill_landing_after("true", &rig.sandbox, &task);
    instead_of_moves(2, &rig.sandbox, &task, "exit 128");

    let said = task.vx("prompt").args([commit("b")]).exits(0).stderr;

    assert!(said.contains("cannot finish bringing its work home"), "{said}");
    task.settles_as("done");
    assert!(rig.commits_here(&task).starts_with("Add b\n"));
}
