//! Which project a folder belongs to.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Work;
use crate::support::{Sandbox, commit};

fn names_seen_from(sandbox: &Sandbox, folder: impl AsRef<Path>) -> Vec<String> {
    let status = sandbox.vx(["status"]).within(sandbox.root().join(folder)).json();
    let tasks = status["tasks"].as_array().unwrap().iter();
    tasks.map(|task| task["name"].as_str().unwrap().to_owned()).collect()
}

/// Dispatches, merges and strikes from the sandbox's repository, and looks from the camp too.
#[track_caller]
fn the_loop_works(sandbox: &Sandbox, root: &Path) {
    let task = sandbox.mission("task", &commit("a"));
    let name = root.file_name().unwrap().to_str().unwrap();
    let hash = hex::encode(&Sha256::digest(root.to_str().unwrap())[..4]);
    assert!(sandbox.project_store().ends_with(format!("{name}-{hash}")));
    let from_camp = sandbox.vx(["status"]).within(task.camp()).json();
    assert_eq!(from_camp["project_root"], root.to_str().unwrap());
    assert_eq!(from_camp["tasks"][0]["name"], "task");

    task.vx("land").ok();
    task.vx("strike").ok();
    assert_eq!(sandbox.read("a"), "a\n");
    sandbox.assert_fresh(&sandbox.soldier("next", "true"), &[]);
}

#[test]
fn subfolders_links_and_worktrees_are_one_project() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p deep/er; ln -s app ../link; git worktree add -q ../other").ok();
    the_loop_works(&sandbox, &sandbox.repo);
    for folder in ["app/deep/er", "app/.git", "link", "link/deep", "other"] {
        assert_eq!(names_seen_from(&sandbox, folder), ["next"], "{folder}");
    }
}

#[test]
fn a_separate_git_directory() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir ../store; git init -q --separate-git-dir ../store/app.git").ok();
    the_loop_works(&sandbox, &sandbox.repo);
}

#[test]
fn a_submodule_is_a_project_of_its_own() {
    let mut sandbox = Sandbox::new();
    sandbox.make_repo("lib");
    sandbox.commits("git -c protocol.file.allow=always submodule -q add ../lib");
    sandbox.repo.push("lib");
    the_loop_works(&sandbox, &sandbox.repo);
    assert!(names_seen_from(&sandbox, "app").is_empty());
}

#[test]
fn a_bare_repository_with_worktrees_beside_it_keeps_its_config() {
    let mut sandbox = Sandbox::new();
    sandbox
        .sh("git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../main")
        .ok();
    sandbox.repo = sandbox.root().join("main");
    let config = sandbox.read("../bare.git/config");

    the_loop_works(&sandbox, &sandbox.root().join("bare.git"));

    assert_eq!(sandbox.read("../bare.git/config"), config);
}

#[test]
fn two_clones_of_one_name_have_a_pool_each_and_share_no_port() {
    let sandbox = Sandbox::new();
    let camps = ["one/app", "two/app"].map(|clone| {
        let clone = sandbox.root().join(clone);
        sandbox.git(["clone", "-q", "."]).args([&clone]).ok();
        sandbox.dispatching("task", "echo $VX_PORT > port").within(&clone).ok();
        sandbox.vx(["wait"]).within(&clone).run();
        sandbox.vx(["path", "task"]).within(&clone).ok()
    });

    assert_ne!(camps[0], camps[1]);
    let [one, two] = camps.map(|camp| sandbox.read(camp + "/port").trim().parse::<u16>().unwrap());
    assert!(one.abs_diff(two) >= 10, "{one} and {two}");
}

#[test]
fn a_moved_repository_keeps_its_tasks_and_a_new_one_in_its_place_has_none() {
    for looks_first in ["moved", "app"] {
        let mut sandbox = Sandbox::new();
        sandbox.mission("task", &commit("a"));
        fs::rename(&sandbox.repo, sandbox.root().join("moved")).unwrap();
        sandbox.make_repo("app");
        names_seen_from(&sandbox, looks_first);
        sandbox.soldier("newcomer", "true");
        assert_eq!(names_seen_from(&sandbox, "app"), ["newcomer"]);

        sandbox.repo = sandbox.root().join("moved");
        assert_eq!(names_seen_from(&sandbox, "moved"), ["task"]);
        let task = sandbox.vx(["status"]).json()["tasks"][0].take();
        assert_eq!(task["checkout"], sandbox.repo.to_str().unwrap());
        let camp = sandbox.vx(["path", "task"]).ok();
        assert_eq!(sandbox.git(["log", "-1", "--format=%s"]).within(camp).ok(), "Add a");
        sandbox.vx(["land", "task"]).ok();
        sandbox.vx(["strike", "task"]).ok();
        assert_eq!(sandbox.read("a"), "a\n");
    }
}

#[test]
fn the_home_may_move_along_with_the_repository() {
    let mut sandbox = Sandbox::new();
    let task = sandbox.mission("task", &format!("{}; touch loose", commit("a")));
    let (id, before) = (task.id.clone(), Work::of(&sandbox, &task));
    sandbox.sh("vx sentinel stop; mv \"$VX_HOME\" ../new-home; cd ..; mv app moved").ok();
    sandbox.repo = sandbox.root().join("moved");
    sandbox.set_env("VX_HOME", sandbox.root().join("new-home"));

    sandbox.vx(["doctor", "--fix"]).run();

    assert_eq!(Work::of(&sandbox, &sandbox.task(sandbox.vx(["prompt", &id, "true"]))), before);
}

#[test]
fn a_copy_never_touches_the_originals_camps() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &format!("{}; echo x > loose", commit("a")));
    let (before, link) = (Work::of(&sandbox, &task), sandbox.read(task.camp().join(".git")));
    sandbox.sh("cp -a . ../copy").ok();
    assert!(names_seen_from(&sandbox, "copy").is_empty());

    let script = "vx dispatch --harness shell --name own true; vx wait || true; vx strike own
        vx camp gc --all; cd ..; mv copy elsewhere; cd elsewhere; vx status";
    sandbox.sh(script).within(sandbox.root().join("copy")).ok();

    assert_eq!(sandbox.read(task.camp().join(".git")), link);
    assert_eq!(Work::of(&sandbox, &task), before);
}

#[test]
fn the_files_that_remember_a_project_can_be_deleted() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &commit("a"));
    fs::remove_file(sandbox.project_store().join("project.json")).unwrap();
    assert_eq!(names_seen_from(&sandbox, "app"), ["task"]);
    assert!(sandbox.project_store().join("project.json").exists());

    fs::remove_file(sandbox.repo.join(".git/vexillum-project")).unwrap();
    assert_eq!(task.field("name"), "task");
}

#[test]
fn a_damaged_location_is_kept_and_holds_no_wake_back() {
    let sandbox = Sandbox::new();
    sandbox.mission("task", &commit("a"));
    let location = sandbox.project_store().join("project.json");
    sandbox.write(&location, "{\"root");

    assert!(sandbox.vx(["sentinel", "await"]).exits(2).stderr.contains("is done"));

    assert_eq!(sandbox.sh("cat \"$VX_HOME\"/projects/*/project.json.damaged-*").ok(), "{\"root");
    sandbox.write(&location, r#"{"schema_version": 2}"#);
    assert!(sandbox.vx(["status"]).refused().contains("has format 2"));
}

#[test]
fn a_home_that_the_user_made_shows_others_no_prompt_and_no_secret() {
    for (name, mode) in [(".vexillum", 0o700), ("shared", 0o755)] {
        let mut sandbox = Sandbox::new();
        let home = sandbox.root().join(name);
        sandbox.sh(&format!("mkdir -m 755 ../{name}")).ok();
        sandbox.set_env("VX_HOME", &home);

        sandbox.mission("task", &commit("a"));
        sandbox.review("plan.html");

        let mode_of = |inner| fs::metadata(home.join(inner)).unwrap().mode() & 0o777;
        assert_eq!(["", "projects", "forum", "forums"].map(mode_of), [mode, 0o700, 0o700, 0o700]);
    }
}

#[test]
fn a_format_that_libgit2_lacks_is_named_before_anything_is_changed() {
    let extension = "git init -q; git config core.repositoryformatversion 1; git config extensions";
    for (script, named) in [
        ("git init -q --object-format=sha256".to_owned(), "uses SHA-256"),
        (format!("{extension}.refStorage reftable"), "reftable"),
        (format!("{extension}.future true"), "extensions.future"),
    ] {
        let sandbox = Sandbox::without_repo();
        sandbox.sh(&script).ok();

        let said = sandbox.dispatching("task", "true").refused();

        assert!(said.contains(named), "{said}");
        assert!(!sandbox.vx_home().exists());
    }
}
