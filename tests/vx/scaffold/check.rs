//! `vx check` and its hook, judged by real commits.

use std::fs;

use crate::support::tools::in_project;
use crate::support::{Sandbox, commit};

const PAGE: &str = ".vexillum/forum/page.html";
const HOOK: &str = ".git/hooks/pre-commit";
const STAGE_PAGE: &str =
    "mkdir -p .vexillum/forum; echo $$ > .vexillum/forum/page.html; git add -f .vexillum/forum";

#[track_caller]
fn assert_hook_guards(sandbox: &Sandbox) {
    sandbox.sh(&commit("fine")).ok();
    let said = sandbox.sh(&format!("{STAGE_PAGE}; git commit -m Page")).refused();
    assert!(said.contains(PAGE), "{said}");
}

#[test]
fn a_staged_page_stops_the_commit_and_the_hint_fixes_it() {
    let sandbox = Sandbox::scaffolded(&[]);
    assert_hook_guards(&sandbox);
    let outcome = sandbox.vx(["check", "--json"]).run();
    insta::assert_snapshot!(outcome, @r#"
    [exit 1]
    [stdout]
    {
      "schema_version": 1,
      "passed": false,
      "forum_ignored": true,
      "staged": [
        ".vexillum/forum/page.html"
      ]
    }
    [stderr]
    error: this commit holds throw-away forum pages:
      .vexillum/forum/page.html
    hint: `git rm -r --cached -f :/.vexillum/forum` takes them out, and keeps the files
    "#);

    sandbox.sh(&format!("cd .claude; {}", outcome.stderr.split('`').nth(1).unwrap())).ok();

    sandbox.sh(&commit("next")).ok();
    assert!(sandbox.holds(PAGE));
}

#[test]
fn it_judges_the_index_that_git_hands_the_hook() {
    let sandbox = Sandbox::scaffolded(&[]);
    sandbox.sh(&format!("{STAGE_PAGE}; git commit --no-verify -qm 'Slipped in'")).ok();
    sandbox.sh(&format!("echo edit | tee {PAGE} README")).ok();

    assert!(sandbox.git(["commit", "-am", "All"]).refused().contains(PAGE));
    assert!(sandbox.git(["commit", "-m", "Page", PAGE]).refused().contains(PAGE));
    sandbox.sh(&format!("git add -f {PAGE}; git commit -m 'Only this' README")).ok();
    sandbox.sh(&format!("git reset -q; rm {PAGE}; git commit -am 'Removing is allowed'")).ok();
    let moved = format!("git mv README {PAGE}; git commit -m Moved");
    assert!(sandbox.sh(&moved).refused().contains(PAGE));
}

#[test]
fn the_folder_must_be_ignored_as_git_sees_it_but_only_where_vx_is_set_up() {
    let sandbox = Sandbox::scaffolded(&[]);
    let passes = |script: &str| {
        let outcome = sandbox.sh(&format!("{script}; git commit --allow-empty -m Try")).run();
        assert_eq!(
            outcome.code == Some(1),
            outcome.stderr.contains("does not ignore"),
            "{outcome}"
        );
        outcome.code == Some(0)
    };
    assert!(!passes("rm .vexillum/.gitignore"));
    assert!(!passes("echo '*.html' > .gitignore"));
    assert!(passes("echo forum > .gitignore"));
    assert!(!passes("echo '!forum/' > .vexillum/.gitignore"));
    assert!(passes("vx upgrade --yes"));
    assert!(passes("rm -r .gitignore .vexillum"));
    assert_hook_guards(&sandbox);
}

#[test]
fn it_guards_a_soldiers_commits_in_a_camp() {
    let sandbox = Sandbox::scaffolded(&[]);
    let camp = sandbox.mission("work", &commit("a")).camp();
    let said = sandbox.sh(&format!("{STAGE_PAGE}; git commit -am Page")).within(&camp).refused();
    assert!(said.contains(PAGE), "{said}");
    sandbox.sh(&commit("unaffected")).ok();
}

#[test]
fn an_existing_hook_goes_on_working_and_can_still_fail_the_commit() {
    let sandbox = Sandbox::new();
    sandbox.write_script(
        HOOK,
        "#!/usr/bin/env bash\nset -eu\necho ran >> ../ran\nexec test ! -e veto\n",
    );
    sandbox.vx(["init", "--yes"]).ok();

    sandbox.sh("touch veto; git commit --allow-empty -m Vetoed").exits(1);
    fs::remove_file(sandbox.repo.join("veto")).unwrap();
    assert_hook_guards(&sandbox);
    assert_eq!(sandbox.read("../ran"), "ran\nran\n");

    sandbox.sh("rm ../bin/vx ../home/.vexillum/bin/vx; git commit -m 'With no vx at all'").ok();
    assert_eq!(sandbox.read("../ran"), "ran\nran\nran\n");
}

#[test]
fn it_follows_a_hooks_path_in_the_project() {
    let sandbox = Sandbox::new();
    sandbox.git(["config", "core.hooksPath", ".githooks"]).ok();
    let before = sandbox.tree();
    sandbox.sh("vx init --dry-run | git apply").ok();

    assert!(sandbox.vx(["init"]).exits(0).stderr.contains("Nothing to change"));
    assert_hook_guards(&sandbox);

    sandbox.sh("git reset -q --hard HEAD~; rm -rf .vexillum/forum; vx uninstall --yes").ok();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_hook_that_is_not_ours_to_edit_gets_advice_instead() {
    let shared = "git config core.hooksPath ~/hooks";
    let husky = "git config core.hooksPath .husky/_";
    for (setup, path, hook, advice) in [
        (shared, "../home/hooks/pre-commit", "#!/bin/sh\n", "other repositories may share it"),
        (
            husky,
            ".husky/_/pre-commit",
            "#!/bin/sh\n",
            "add the line `vx check` to .husky/pre-commit",
        ),
        (":", HOOK, "#!/bin/sh\ncall_lefthook run\n", "lefthook manages it"),
        (":", HOOK, "#!/usr/bin/env python3\n", "not a shell script"),
        ("chmod -x .git/hooks/pre-commit", HOOK, "#!/bin/sh\n", "not executable"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write_script(path, hook);
        sandbox.sh(setup).ok();

        let said = sandbox.vx(["init", "--yes"]).exits(0).stderr;

        assert!(said.contains(advice), "{said}");
        assert_eq!(sandbox.read(path), hook);
    }
}

#[test]
#[ignore = "needs pre-commit"]
fn the_pre_commit_framework_runs_it_by_the_hooks_file_and_by_the_advice() {
    let sandbox = Sandbox::new();
    sandbox.install("pre-commit", &which::which("pre-commit").unwrap());
    let hooks = sandbox.make_repo("vexillum");
    fs::copy(in_project(".pre-commit-hooks.yaml"), hooks.join(".pre-commit-hooks.yaml")).unwrap();
    let rev = sandbox.sh("git add .; git commit -qm Hooks; git rev-parse HEAD").within(&hooks).ok();
    sandbox.sh("pre-commit install").ok();
    let said = sandbox.vx(["init", "--yes"]).exits(0).stderr;
    assert!(said.contains("pre-commit manages it"), "{said}");

    let remote =
        format!("{{repo: {}, rev: {rev}, hooks: [{{id: vexillum-check}}]}}", hooks.display());
    for entry in [&remote, said.split('`').nth(1).unwrap()] {
        sandbox.write(".pre-commit-config.yaml", format!("repos:\n  - {entry}\n"));
        sandbox.git(["add", "-A"]).ok();
        assert_hook_guards(&sandbox);
        assert!(!sandbox.vx(["upgrade"]).exits(0).stderr.contains("manages it"));
        sandbox.sh("git rm -qrf .vexillum/forum fine; git commit -qm Again").ok();
    }
}
