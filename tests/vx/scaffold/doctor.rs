//! `vx doctor`.

use std::fs;

use crate::support::{Call, Sandbox, commit};

/// The findings that are a warning or worse, one a line.
#[track_caller]
fn complaints(doctor: Call, status: i32) -> String {
    let report = doctor.exits(status).stdout;
    let is_complaint = |line: &&str| line.starts_with("warning") || line.starts_with("broken");
    report.lines().filter(is_complaint).collect::<Vec<_>>().join("\n")
}

fn healthy() -> Sandbox {
    let sandbox = Sandbox::scaffolded(&[]);
    sandbox.write_script("../bin/claude", "echo 2.1.358");
    sandbox
}

#[test]
fn a_healthy_project_has_no_complaint_and_is_only_looked_at() {
    let sandbox = healthy();
    let before = sandbox.tree();
    assert_eq!(complaints(sandbox.vx(["doctor"]), 0), "");

    let report = sandbox.vx(["doctor"]).json();

    assert_eq!((&report["healthy"], &report["fixed"]), (&true.into(), &serde_json::json!([])));
    let findings = report["findings"].as_array().unwrap();
    let herdr = serde_json::json!({
        "topic": "backend", "level": "note", "message": "herdr is not available", "mend": null,
    });
    assert!(findings.contains(&herdr), "{report:#}");
    assert!(findings.iter().any(|it| it["message"] == ".claude/settings.json is up to date"));
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn each_fault_is_found_with_its_weight_and_its_hint() {
    for (fault, status, complaint) in [
        ("echo {} > .claude/settings.json", 1, "look at tasks) → run `vx upgrade`"),
        ("echo { > .claude/settings.json", 1, "not valid JSON"),
        (r#"echo '{"machine": "big"}' > "$VX_HOME/settings.json""#, 1, "no machine called big"),
        (
            r#"echo '{"profiles": {"x": {"machine": "big"}}}' > "$VX_HOME/models.json""#,
            1,
            "no machine called big",
        ),
        ("echo { > .vexillum/config.json", 1, "config.json is damaged"),
        ("echo '!forum/' >> .vexillum/.gitignore", 1, "git does not ignore .vexillum/forum/"),
        ("echo '{\"backend\": \"herdr\"}' > .vexillum/settings.json", 1, "herdr"),
        (
            "echo '{\"default\": {\"harness\": \"cursor\"}}' > .vexillum/models.json",
            1,
            "no harness called cursor",
        ),
        ("git checkout -q --orphan fresh", 1, "has no commit"),
        (
            "printf '#!/bin/sh\necho git version 2.9.1' > ../bin/git; chmod +x ../bin/git",
            1,
            "2.9.1 is too old",
        ),
        ("rm -r .claude/skills/vexillum", 0, ".claude/skills/vexillum is missing"),
        ("rm .git/hooks/pre-commit", 0, ".git/hooks/pre-commit is missing"),
        ("echo mine >> .claude/skills/vexillum/SKILL.md", 0, "it was edited"),
        ("rm .vexillum/config.json", 0, "not set up here"),
        ("rm ../bin/claude", 0, "`claude`, which is not on your PATH → install it"),
        ("git checkout -q --detach", 0, "is on no branch"),
        ("printf '[user]\nuseConfigOnly = true' > ~/.gitconfig", 0, "does not know who you are"),
    ] {
        let sandbox = healthy();
        sandbox.sh(fault).ok();
        let said = complaints(sandbox.vx(["doctor"]), status);
        assert!(said.contains(complaint), "{fault}\n{said}");
    }
}

#[test]
fn a_missing_harness_matters_only_if_something_asks_for_it() {
    let sandbox = Sandbox::scaffolded(&["--commander", "pi"]);
    let misses_claude = |models: &str| {
        sandbox.write(".vexillum/models.json", models);
        complaints(sandbox.vx(["doctor"]), 0).contains("`claude`")
    };
    assert!(!misses_claude(r#"{"default": {"harness": "shell"}}"#));
    assert!(misses_claude(
        r#"{"default": {"harness": "shell"}, "profiles": {"a": {"harness": "claude"}}}"#
    ));
}

#[test]
fn outside_a_repository_it_still_looks_at_the_machine() {
    let sandbox = Sandbox::without_repo();
    let report = sandbox.vx(["doctor"]).exits(1).stdout;
    assert!(
        report.starts_with("ok       git") && report.contains("not in a git repository"),
        "{report}"
    );
}

#[test]
fn hooks_that_find_no_vx_are_broken_until_fix_links_it() {
    let sandbox = healthy();
    sandbox.sh("rm ../bin/vx ~/.vexillum/bin/vx").ok();
    let doctor = || sandbox.call(env!("CARGO_BIN_EXE_vx")).args(["doctor"]);
    assert!(complaints(doctor(), 1).contains("hooks find no vx"));

    let said = complaints(doctor().args(["--fix"]), 0);

    assert!(said.lines().count() == 1 && said.contains("vx is not on your PATH"), "{said}");
}

#[test]
fn fix_gives_work_that_lost_its_task_a_new_one() {
    let sandbox = healthy();
    let task = sandbox.mission("work", &commit("a"));
    sandbox.vx(["sentinel", "stop"]).ok();
    fs::remove_file(sandbox.project_store().join(format!("tasks/{}.json", task.id))).unwrap();
    let found = complaints(sandbox.vx(["doctor"]), 1);
    assert!(found.contains("has no task → `vx doctor --fix`"), "{found}");

    assert_ne!(sandbox.vx(["doctor", "--fix"]).json()["fixed"], serde_json::json!([]));

    assert_eq!(complaints(sandbox.vx(["doctor"]), 0), "");
    assert_eq!(sandbox.read(task.camp().join("a")), "a\n");
}

#[test]
fn each_harness_shows_its_version_and_an_old_one_is_a_warning() {
    let sandbox = Sandbox::scaffolded(&[]);
    sandbox.write_script(sandbox.root().join("bin/claude"), "echo '2.1.100 (Claude Code)'");
    sandbox.write_script(sandbox.root().join("bin/codex"), "echo 'codex-cli 9.0.0'");

    let findings = sandbox.vx(["doctor", "--json"]).run().json()["findings"].take();

    let level_of = |version| {
        let mut all = findings.as_array().unwrap().iter();
        all.find(|it| it["message"].as_str().unwrap().contains(version))
            .map(|it| it["level"].clone())
    };
    assert_eq!([level_of("2.1.100").unwrap(), level_of("9.0.0").unwrap()], ["warning", "ok"]);
}
