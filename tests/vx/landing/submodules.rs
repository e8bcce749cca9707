//! A landing loses nothing that is in a camp's submodules.

use crate::support::{Sandbox, commit};

/// A project with the submodule `lib`, and a check.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let lib = sandbox.make_repo("lib");
    sandbox.git(["config", "--global", "protocol.file.allow", "always"]).ok();
    sandbox.sh(&format!("git submodule -q add {}; git commit -qm Lib", lib.display())).ok();
    sandbox.require(&["true"]);
    sandbox
}

#[test]
fn a_link_to_a_commit_that_only_the_camp_has_lands_once_the_user_has_that() {
    let sandbox = project();
    let task = sandbox.mission("work", &format!("(cd lib; {}); git commit -qam Bump", commit("a")));
    sandbox.sh(&commit("other")).ok();
    let refusal = task.vx("land").refused();
    assert!(refusal.contains("lib to a commit that only its camp has"), "{refusal}");

    sandbox.sh(refusal.rsplit('`').nth(1).unwrap()).ok();
    task.vx("land").ok();
    assert_eq!(sandbox.sh("git submodule -q update --no-fetch; cat lib/a").ok(), "a");
    assert_eq!(sandbox.read(task.camp().join("lib/a")), "a\n");
}

#[test]
fn a_commit_that_was_left_in_a_submodule_keeps_the_camp_from_being_struck() {
    let sandbox = project();
    let left = format!("(cd lib; {}; git checkout -q HEAD~); {}", commit("left"), commit("work"));
    let task = sandbox.mission("work", &left);
    sandbox.sh(&format!("(cd lib; {}); git commit -qam Update", commit("newer"))).ok();
    sandbox.require(&["test -e lib/newer"]);

    let said = task.vx("land").args(["--strike"]).exits(1).stderr;
    assert!(said.contains("has landed, but is not struck"), "{said}");
    let log = sandbox.git(["-C", "lib", "log", "--reflog", "--format=%s"]).within(task.camp()).ok();
    assert!(log.contains("Add left"), "{log}");
}

#[test]
fn a_submodule_that_the_mission_adds_is_there_for_every_check() {
    let sandbox = project();
    let new = sandbox.make_repo("new");
    sandbox.require(&["test -e new/README", "test -e new/README"]);
    let add = format!("git submodule -q add {}; git commit -qm New", new.display());
    sandbox.mission("work", &add).vx("land").ok();
}

#[test]
fn a_link_to_a_commit_that_only_the_camp_has_is_not_shipped() {
    let sandbox = project();
    let task = sandbox.mission("work", &format!("(cd lib; {}); git commit -qam Bump", commit("a")));
    let refusal = task.vx("ship").refused();
    assert!(refusal.contains("lib to a commit that only its camp has"), "{refusal}");
}
