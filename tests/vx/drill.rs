//! `vx drill`.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::model::{Model, say, shell};
use crate::support::tools::in_project;
use crate::support::{Outcome, Sandbox, commit, eventually};

fn assert_nothing_is_left(sandbox: &Sandbox) {
    let scratch = fs::read_dir(sandbox.root().join("tmp")).unwrap().flatten();
    assert_eq!(
        scratch.filter(|entry| entry.file_name().to_string_lossy().starts_with("vx-")).count(),
        0
    );
    assert!(!sandbox.vx_home().exists());
    assert_eq!(sandbox.processes(), []);
}

#[test]
fn the_drill_passes_on_this_projects_own_repository() {
    let sandbox = Sandbox::new();
    let story = sandbox.vx(["drill"]).args([in_project(".")]).ok();

    assert!(
        story.contains("$ vx land alpha bravo charlie") && story.ends_with("left nothing behind."),
        "{story}"
    );
    assert_nothing_is_left(&sandbox);
}

#[test]
fn the_drill_needs_no_repository_and_no_git_identity_and_leaves_a_repository_as_it_was() {
    let sandbox = Sandbox::new();
    fs::remove_file(sandbox.home().join(".gitconfig")).unwrap();
    let state = || sandbox.sh("find . -type f | sort | xargs cksum").ok();
    let before = state();

    assert_eq!(
        sandbox.vx(["drill"]).within(sandbox.home()).json()["steps"].as_array().unwrap().len(),
        5
    );
    assert_eq!(sandbox.vx(["drill"]).json()["passed"], true);

    assert_eq!(state(), before);
    assert_nothing_is_left(&sandbox);
}

#[test]
fn the_drill_passes_in_a_project_that_is_set_up_for_another_commander() {
    let sandbox = Sandbox::new();
    sandbox.sh("vx init --yes --commander pi && git add -A && git commit -qm 'Set up'").ok();
    assert_eq!(sandbox.vx(["drill"]).json()["passed"], true);
}

#[test]
fn a_drill_that_fails_says_why_and_one_that_is_interrupted_clears_up() {
    let sandbox = Sandbox::new();
    let set_up = |script: &str| {
        sandbox.write(".vexillum/settings.json", format!(r#"{{"setup": ["{script}"]}}"#));
        sandbox.sh("git add -A && git commit -qm settings").ok();
    };
    set_up("exit 7");
    assert!(
        sandbox
            .vx(["drill"])
            .exits(1)
            .stdout
            .contains("is failed: the set-up command `exit 7` exited with status 7")
    );
    assert_nothing_is_left(&sandbox);

    set_up("sleep 600");
    let drill = sandbox.vx(["drill"]).spawn();
    eventually("it waits", || !sandbox.processes_with("sentinel await").is_empty());
    kill(Pid::from_raw(drill.id().cast_signed()), Signal::SIGINT).unwrap();
    assert!(Outcome::from(drill).stdout.ends_with("The drill failed: it was interrupted\n"));
    assert_nothing_is_left(&sandbox);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_drill_proves_a_set_up_with_claude_code() {
    let model = Model::start(|conversation| {
        let mission = |name| vec![shell(commit(&format!("drill-{name}.txt"))), say("Done.")];
        conversation.follow(&[
            ("word alpha", mission("alpha")),
            ("word bravo", mission("bravo")),
            ("word charlie", mission("charlie")),
            ("Report in one line", vec![conversation.write_report("claude")]),
        ])
    });
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", &model);
    sandbox.vx(["drill", "--harness", "claude"]).ok();
}
