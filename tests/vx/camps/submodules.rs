//! Submodules come from the project's own copies, and work in them is never lost.

use std::fs;

use super::{Work, files};
use crate::support::{Sandbox, commit};

const LOCAL: &str = "git config --global protocol.file.allow always";

/// A project with the submodule `lib`, which has the submodule `deep`, and with `unused`, which is
/// not initialised. Their remotes are gone.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let [_, lib, _] = ["deep", "lib", "unused"].map(|name| sandbox.make_repo(name));
    let add =
        "git submodule -q add ../deep; echo target > .gitignore; git add .; git commit -qm Deep";
    sandbox.sh(&format!("{LOCAL}; {add}")).within(lib).ok();
    sandbox.commits(
        "git submodule -q add ../lib; git submodule -q add ${PWD%/*}/unused
        git submodule -q update --init --recursive",
    );
    sandbox.sh("git submodule -q deinit unused; rm -rf ../lib ../deep").ok();
    sandbox
}

#[test]
fn initialised_submodules_follow_the_base_with_no_network() {
    let sandbox = project();
    let config = sandbox.read(".git/config");
    let first = sandbox.soldier("first", "mkdir lib/target; touch lib/target/built");
    let camp = first.camp();
    let assert_like_the_project = || {
        let mut found = files(&camp);
        found.retain(|path, _| !path.starts_with("lib/target"));
        assert_eq!(found, files(&sandbox.repo));
        assert_eq!(sandbox.git(["status", "--porcelain"]).within(&camp).ok(), "");
    };
    assert_like_the_project();

    first.vx("strike").ok();
    sandbox.commits(&format!("(cd lib; {})", commit("newer")));
    let second = sandbox.soldier("second", "true");
    assert_like_the_project();
    assert!(camp.join("lib/target/built").exists());
    assert_eq!(sandbox.read(".git/config"), config);

    sandbox.commits(&format!("(cd lib; {})", commit("newest")));
    second.vx("strike").ok();
    assert!(camp.join("lib/target/built").exists());
    sandbox.commits("git rm -q lib; mkdir -p lib; echo plain > lib/file");
    sandbox.soldier("third", "true");
    assert_like_the_project();
    assert!(!camp.join("lib/.git").exists());
}

#[test]
fn work_in_a_submodule_is_refused_salvaged_and_restored() {
    for script in [
        format!("cd lib; {}", commit("a")),
        format!("cd lib/deep; {}; git checkout -q HEAD~", commit("a")),
        "echo edit >> lib/README".to_owned(),
        "echo loose > unused/file".to_owned(),
        format!("git submodule -q update --init unused; cd unused; {}", commit("a")),
    ] {
        let sandbox = project();
        let task = sandbox.soldier("task", &script);
        let before = Work::of(&sandbox, &task);
        let history = "for at in lib lib/deep unused; do
            if test -e $at/.git; then git -C $at log --reflog --format=%s; fi; done";
        let commits = sandbox.sh(history).within(task.camp()).ok();
        assert!(task.vx("strike").refused().contains("cannot hold"), "{script}");

        assert!(task.discard()["salvage"].is_string(), "{script}");
        let next = sandbox.soldier("next", "true");
        let unused = |path: &std::path::PathBuf, _: &mut String| !path.starts_with("unused/file");
        let mut expected = files(&sandbox.repo);
        expected.retain(unused);
        assert_eq!(files(&next.camp()), expected, "{script}");
        task.vx("restore").ok();

        assert_eq!(Work::of(&sandbox, &task), before, "{script}");
        assert_eq!(sandbox.sh(history).within(task.camp()).ok(), commits, "{script}");
        assert!(!sandbox.project_store().join("salvage").join(&task.id).exists());
    }
}

#[test]
fn a_commit_that_only_the_camps_submodule_has_outlives_a_landing() {
    let sandbox = project();
    let task = sandbox.mission("task", &format!("(cd lib; {}); git commit -qam Bump", commit("a")));
    assert!(task.vx("land").refused().contains("a commit that only its camp has"));
    sandbox.merge("task");
    assert!(task.vx("strike").refused().contains("cannot hold: lib"));

    let salvage = task.discard()["salvage"].as_str().unwrap().to_owned();
    let said = sandbox.dispatching("next", "true").exits(0).stderr;
    assert!(said.contains("the submodule lib is left empty"), "{said}");

    sandbox.git(["-C", "lib", "pull", "-q", &format!("{salvage}/lib"), "HEAD"]).ok();
    assert_eq!(sandbox.git(["status", "--porcelain"]).ok(), "");
}

#[test]
fn the_commits_of_a_submodule_that_the_soldier_removed_are_salvaged() {
    let sandbox = project();
    let script = format!(
        "git submodule -q update --init unused; (cd unused; {}); git submodule -q deinit -f unused",
        commit("a")
    );
    let task = sandbox.soldier("task", &script);
    assert!(task.vx("strike").refused().contains("cannot hold: unused"));

    let salvage = task.discard()["salvage"].as_str().unwrap().to_owned();

    let git_dir = fs::canonicalize(&salvage).unwrap().join("modules/unused");
    assert_eq!(sandbox.git(["log", "-1", "--format=%s"]).env("GIT_DIR", git_dir).ok(), "Add a");
    assert!(task.vx("restore").exits(0).stderr.contains(&format!("stays in {salvage}")));
}
