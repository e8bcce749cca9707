//! What a landing finds in a camp, and what it leaves there.

use super::edit;
use crate::support::model::{Model, say, shell};
use crate::support::{Sandbox, commit};

#[test]
fn uncommitted_files_are_refused_by_name_unless_they_are_to_be_committed() {
    let sandbox = Sandbox::new();
    let task =
        sandbox.mission("work", &format!("{}; echo more | tee README > 'a b'", commit("work")));
    insta::assert_snapshot!(task.vx("land").run(), @r"
    [exit 1]
    [stderr]
    error: cannot land work: its camp has uncommitted work in README, a b
    hint: `vx land --commit work` commits it first
    hint: `vx prompt work TEXT` has the soldier see to it
    ");

    sandbox.sh("git init -q inner").within(task.camp()).ok();
    assert!(task.vx("land").args(["--commit"]).refused().contains("inner"));
    sandbox.sh("rm -rf inner").within(task.camp()).ok();
    task.vx("land").args(["--commit"]).ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add work", "Commit the remaining work of work"]);
    assert_eq!(sandbox.read("a b"), "more\n");
}

#[test]
fn what_a_check_changes_is_put_back_and_named_and_never_lands() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/info/exclude", "cache\n");
    let litter = format!("{}; echo formatted > work; touch litter cache", commit("sneaked"));
    sandbox.require(&[&litter, "test \"$(cat work)\" = work && test \"$VX_PORT\" -gt 1024"]);
    let task = sandbox.overtaken("work");

    let warning = task.vx("land").exits(0).stderr;
    assert!(
        warning.contains("changed in the camp of work: HEAD, litter, work (kept as"),
        "{warning}"
    );
    assert_eq!(sandbox.subjects_on("main"), ["Add after-work", "Add work"]);
    assert_eq!(sandbox.git(["status", "-s", "--ignored"]).within(task.camp()).ok(), "!! cache");

    let kept = warning.split("kept as commit ").nth(1).unwrap().split(')').next().unwrap();
    sandbox.git(["gc", "-q", "--prune=now"]).ok();
    assert_eq!(sandbox.git(["show", &format!("{kept}:work")]).ok(), "formatted");
    sandbox.sh(warning.rsplit('`').nth(1).unwrap()).ok();
    assert_eq!(sandbox.sh("cat work litter").within(task.camp()).ok(), "formatted");
    task.vx("strike").args(["--discard"]).ok();
    assert_ne!(sandbox.git(["for-each-ref", "--points-at", kept]).ok(), "");
}

#[test]
fn a_check_that_leaves_a_job_behind_does_not_hold_the_landing_up() {
    let sandbox = Sandbox::new();
    sandbox.require(&["sleep 1000 &"]);
    let task = sandbox.overtaken("work");
    task.vx("land").args(["--strike"]).ok();
    assert_eq!(sandbox.processes_with("sleep 1000"), []);
}

#[test]
fn a_branch_cannot_loosen_its_own_checks() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"checks": ["false"]}"#);
    sandbox.sh("git add .; git commit -qm Settings").ok();
    let task = sandbox.mission("work", &edit(".vexillum/settings.json", "{}"));
    assert!(task.vx("land").within(task.camp()).refused().contains("the check `false`"));
}

#[test]
fn nor_those_of_the_next_in_the_queue() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"checks": ["test ! -e bad"]}"#);
    sandbox.sh("git add .; git commit -qm Settings").ok();
    sandbox.mission("loosen", &edit(".vexillum/settings.json", "{}"));
    let bad = sandbox.mission("bad", &commit("bad"));
    assert!(sandbox.vx(["land", "loosen", "bad"]).exits(1).stderr.contains("test ! -e bad"));
    assert!(bad.vx("land").ok().contains("no checks"));
}

#[test]
fn no_check_runs_on_more_or_fewer_files_than_are_to_land() {
    let sandbox = Sandbox::new();
    sandbox.sh(&edit(".gitignore", "made")).ok();
    sandbox.require(&["true"]);
    let more = sandbox.mission("more", &format!("touch made; {}", commit("more")));
    let hide = "git sparse-checkout set --no-cone '/*' '!/bad'";
    let fewer = sandbox.mission("fewer", &format!("{}; {hide}", commit("bad")));
    sandbox.sh(&edit(".gitignore", "other")).ok();

    assert!(more.vx("land").refused().contains("uncommitted work in made"));
    assert!(fewer.vx("land").refused().contains("sparse-checkout disable"));
    sandbox.git(["sparse-checkout", "disable"]).within(fewer.camp()).ok();
    fewer.vx("land").ok();
}

#[test]
fn a_branch_that_the_user_has_checked_out_does_not_move() {
    let sandbox = Sandbox::new();
    let script = format!("{}; git switch -q --detach; {}", commit("one"), commit("two"));
    let task = sandbox.mission("work", &script);
    sandbox.git(["switch", "-q", &task.field("camp_branch")]).ok();
    let before = sandbox.id_of("HEAD");
    assert!(task.vx("land").refused().contains("is checked out in"));
    assert_eq!(sandbox.id_of("HEAD"), before);
}

#[test]
fn work_that_went_on_from_the_branch_lands_and_work_beside_it_is_refused() {
    let sandbox = Sandbox::new();
    for (name, leave) in [("detached", "--detach"), ("other", "-c mine")] {
        let script =
            format!("{}; git switch -q {leave}; {}", commit(name), commit(&format!("{name}-2")));
        sandbox.mission(name, &script).vx("land").args(["--strike"]).ok();
    }
    assert_eq!(
        sandbox.subjects_on("main"),
        ["Add detached", "Add detached-2", "Add other", "Add other-2"]
    );

    let script = format!("{}; git switch -q --detach HEAD~; {}", commit("one"), commit("two"));
    let refusal = sandbox.mission("forked", &script).vx("land").refused();
    assert!(refusal.contains("its camp has left its branch"), "{refusal}");
}

#[test]
fn a_rebase_of_the_soldiers_own_is_left_for_it_to_finish() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &edit("README", "mine"));
    sandbox.sh(&edit("README", "theirs")).ok();
    task.vx("land").refused();
    sandbox.sh("git rebase main || echo resolved > README").within(task.camp()).ok();

    assert!(task.vx("land").refused().contains("a `git rebase` is half done in its camp"));
    assert_eq!(sandbox.read(task.camp().join("README")), "resolved\n");
}

#[test]
fn a_submodule_that_the_base_has_moved_follows_in_the_camp() {
    let sandbox = Sandbox::new();
    let library = sandbox.make_repo("library");
    let add = ["-c", "protocol.file.allow=always", "submodule", "add", "-q"];
    sandbox.git(add).args([&library]).ok();
    sandbox.git(["commit", "-qm", "Add the library"]).ok();
    let task = sandbox.mission("work", &commit("work"));
    sandbox.sh(&format!("(cd library; {}); git commit -qam Update", commit("newer"))).ok();
    sandbox.require(&["test -e library/newer"]);

    assert_eq!(task.vx("land").args(["--strike"]).exits(0).stderr, "");
}

#[test]
#[ignore = "needs Claude Code"]
fn nothing_of_vx_or_of_the_harness_is_swept_into_a_commit() {
    let mut sandbox = Sandbox::new();
    let steps =
        vec![shell("echo new > new"), shell("git add -A && git commit -qm New"), say("Done.")];
    let model = Model::scripted(vec![("Add a file", steps)]);
    sandbox.install_agent("claude", &model);
    sandbox.write("CLAUDE.md", "Be brief.\n");
    sandbox.write(".claude/settings.local.json", "{}\n");
    sandbox.sh("git add -f .; git commit -qm Instructions").ok();
    let task = sandbox.task(sandbox.vx(["dispatch", "Add a file"]));
    task.settles_as("done");

    task.vx("land").ok();
    assert_eq!(sandbox.git(["diff", "--name-status", "HEAD~"]).ok(), "A\tnew");
}
