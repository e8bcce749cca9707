//! What a reused camp keeps, and what it does not.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files;
use crate::support::{Sandbox, commit};

fn identity(path: &Path) -> (u64, std::time::SystemTime) {
    let file = fs::metadata(path).unwrap();
    (file.ino(), file.modified().unwrap())
}

fn idle_camp(sandbox: &Sandbox) -> PathBuf {
    sandbox.vx(["camp", "warm", "1"]).ok();
    sandbox.camps()[0]["path"].as_str().unwrap().into()
}

#[test]
fn build_caches_and_the_times_of_unchanged_files_stay() {
    let sandbox = Sandbox::new();
    sandbox.commits("echo target > .gitignore; echo 1 > moving");
    let script = format!("mkdir target; echo built > target/app; {}", commit("landed"));
    let first = sandbox.mission("first", &script);
    let camp = first.camp();
    let kept = || ["README", "landed", "target/app"].map(|name| identity(&camp.join(name)));
    let before = kept();
    sandbox.merge("first");
    first.vx("strike").ok();
    sandbox.commits("echo 2 > moving");

    let second = sandbox.soldier("second", "true");

    assert_eq!(second.camp(), camp);
    assert_eq!(second.field("base_commit"), sandbox.git(["rev-parse", "main"]).ok());
    assert_eq!(kept(), before);
    sandbox.assert_fresh(&second, &["target"]);
}

#[test]
fn the_new_bases_ignore_rules_decide() {
    let sandbox = Sandbox::new();
    sandbox.commits(r"printf 'old/\nkept/\ntracked-later\n' > .gitignore");
    let script = "mkdir old kept own; for at in old kept own; do echo x > $at/f; done
        echo mine > tracked-later; echo own >> .gitignore; git commit -qam 'Ignore more'";
    sandbox.mission("first", script).discard();
    sandbox.commits("echo kept/ > .gitignore; echo theirs > tracked-later");

    let second = sandbox.soldier("second", "true");

    sandbox.assert_fresh(&second, &["kept"]);
    assert!(second.camp().join("kept/f").exists());
}

#[test]
fn an_agents_local_config_goes_unless_the_project_tracks_it() {
    let sandbox = Sandbox::new();
    sandbox.commits(
        r"printf 'CLAUDE.local.md\n.claude/\n' > .gitignore; mkdir docs src; : > src/a
        echo tracked > docs/CLAUDE.local.md; git add -f docs",
    );
    let script = "mkdir .claude; echo x | tee CLAUDE.local.md src/CLAUDE.local.md \
        .claude/settings.local.json";
    sandbox.soldier("first", script).vx("strike").ok();

    sandbox.assert_fresh(&sandbox.soldier("second", "true"), &[]);
}

#[test]
fn only_a_link_ever_goes_and_never_what_it_leads_to() {
    let sandbox = Sandbox::new();
    sandbox.commits(r"printf 'cache\n.claude\nbuild\n' > .gitignore; mkdir src; : > src/a");
    let outside = sandbox.make_repo("outside");
    sandbox.sh("echo mine | tee settings.local.json a .env").within(&outside).ok();
    let before = files(&outside);
    sandbox.write(".worktreeinclude", ".env\n");
    sandbox.write("cache/.env", "secret");
    let script = format!(
        "rm -r src cache; for name in cache .claude build src loose; do ln -s {} $name; done",
        outside.display()
    );

    sandbox.soldier("links", &script).discard();
    sandbox.commits("mkdir build; echo theirs > build/a; git add -f build");
    sandbox.soldier("next", "true").vx("strike").ok();
    sandbox.vx(["camp", "gc", "--all"]).ok();

    assert_eq!(files(&outside), before);
    assert!(outside.join(".git/HEAD").exists() && sandbox.camps().is_empty());
}

#[test]
fn included_files_are_copied_afresh_at_each_lease() {
    let sandbox = Sandbox::new();
    sandbox.commits(r"printf '.env*\nlocal/\n*.log\n' > .gitignore");
    sandbox.sh("mkdir local; echo 1 | tee .env .env.old local/key local/skip a.log loose").ok();
    sandbox.sh("chmod 600 .env; ln -s key local/link").ok();
    sandbox.write(".worktreeinclude", "\u{feff}.env*\r\n# keys\r\nlocal/*\r\n!local/skip\r\nloose");
    let first = sandbox.soldier("first", "true");
    let camp = first.camp();
    let ignored = || sandbox.git(["ls-files", "--others"]).within(&camp).ok();
    assert_eq!(ignored(), ".env\n.env.old\nlocal/key\nlocal/link");
    assert_eq!(files(&camp)[Path::new(".env")], files(&sandbox.repo)[Path::new(".env")]);
    assert!(camp.join("local/link").is_symlink());

    first.vx("strike").ok();
    assert_eq!(ignored(), "");
    sandbox.sh("rm -r .env.old local; echo 2 > .env").ok();
    sandbox.soldier("second", "true");

    assert_eq!((ignored().as_str(), sandbox.read(camp.join(".env")).as_str()), (".env", "2\n"));
}

#[test]
fn a_file_that_the_camp_would_commit_is_not_copied() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo .env | tee .gitignore .worktreeinclude; echo secret > .env").ok();

    let said = sandbox.dispatching("task", "true").exits(0).stderr;

    assert!(said.contains(".env is not copied"), "{said}");
    assert!(!Path::new(sandbox.camps()[0]["path"].as_str().unwrap()).join(".env").exists());
}

#[test]
fn an_idle_camp_that_somebody_has_worked_in_is_set_aside() {
    for work in [
        "echo edit >> README",
        "echo new > new",
        "git commit -q --allow-empty -m Mine",
        "git commit -q --allow-empty -m Mine && git checkout -q HEAD~",
        "git update-index --assume-unchanged README && echo edit >> README",
        "git init -q inner",
    ] {
        let sandbox = Sandbox::new();
        sandbox.soldier("first", "true").vx("strike").ok();
        let camp = idle_camp(&sandbox);
        sandbox.sh(work).within(&camp).ok();
        let before = files(&camp);

        assert_ne!(sandbox.soldier("second", "true").camp(), camp, "{work}");
        sandbox.vx(["camp", "gc", "--all"]).ok();

        assert_eq!(sandbox.camp_states(), ["set_aside", "leased"], "{work}");
        assert_eq!(files(&camp), before);
    }
}

#[test]
fn an_idle_camp_holds_no_branch_survives_a_prune_and_is_made_again_if_deleted() {
    let sandbox = Sandbox::new();
    let camp = idle_camp(&sandbox);
    let listed = sandbox.git(["worktree", "list", "--porcelain"]).ok();
    assert!(listed.ends_with("detached\nlocked a camp of vx"), "{listed}");

    fs::remove_dir_all(&camp).unwrap();
    sandbox.git(["worktree", "prune"]).ok();
    assert_eq!(sandbox.git(["worktree", "list", "--porcelain"]).ok(), listed);

    let task = sandbox.soldier("task", "true");
    assert_eq!(task.camp(), camp);
    sandbox.assert_fresh(&task, &[]);
    assert_eq!(sandbox.git(["worktree", "list"]).ok().lines().count(), 2);
}

#[test]
fn warm_runs_setup_and_keeps_only_what_git_ignores() {
    let sandbox = Sandbox::new();
    sandbox.commits("echo deps > .gitignore");
    let setup = r#"{"setup": ["echo $VX_PORT >> deps", "echo changed > README; echo x > stray"]}"#;
    sandbox.write(".vexillum/settings.json", setup);
    assert_eq!(sandbox.vx(["camp", "warm", "2"]).ok(), "Made 2 camps; 2 idle now");
    assert_eq!(sandbox.vx(["camp", "warm", "2"]).ok(), "Made 0 camps; 2 idle now");
    sandbox.write(".vexillum/settings.json", "{}");

    let task = sandbox.soldier("task", "echo $VX_PORT >> deps");

    sandbox.assert_fresh(&task, &["deps"]);
    let ports = sandbox.read(task.camp().join("deps"));
    let [at_setup, at_work] = ports.lines().collect::<Vec<_>>()[..] else { panic!("{ports}") };
    assert_eq!(at_setup, at_work);
}

#[test]
fn warm_tells_setup_of_the_project_and_ends_what_it_leaves_running() {
    let sandbox = Sandbox::new();
    sandbox.commits("echo .env > .gitignore");
    sandbox.write(".env", "KEY=1");
    let setup = r#"{"setup": ["cp $VX_PROJECT/.env .", "sleep 612 &"]}"#;
    sandbox.write(".vexillum/settings.json", setup);

    assert_eq!(sandbox.read(idle_camp(&sandbox).join(".env")), "KEY=1");
    assert_eq!(sandbox.processes_with("sleep 612"), []);
}

#[test]
fn warm_shows_a_failing_setup_and_leaves_no_camp() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"setup": ["echo no network; exit 7"]}"#);
    insta::assert_snapshot!(sandbox.vx(["camp", "warm"]).run(), @r"
    [exit 1]
    [stderr]
    error: `echo no network; exit 7` exited with status 7
    no network
    hint: correct `setup` in settings.json
    ");
    assert!(sandbox.camps().is_empty());
}

#[test]
fn warm_hears_a_setup_that_reopens_its_stderr() {
    let sandbox = Sandbox::new();
    sandbox
        .write(".vexillum/settings.json", r#"{"setup": ["echo no network >/dev/stderr; exit 7"]}"#);
    insta::assert_snapshot!(sandbox.vx(["camp", "warm"]).run(), @r"
    [exit 1]
    [stderr]
    error: `echo no network >/dev/stderr; exit 7` exited with status 7
    no network
    hint: correct `setup` in settings.json
    ");
    assert!(sandbox.camps().is_empty());
}

#[test]
fn camps_beyond_keep_camps_are_removed_and_unregistered() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/settings.json", r#"{"keep_camps": 1}"#);
    let second = [sandbox.soldier("a", "true"), sandbox.soldier("b", "true")][1].camp();

    insta::assert_snapshot!(sandbox.vx(["strike", "a", "b"]).run(), @r"
    [exit 0]
    [stdout]
    Struck a; its camp is back in the pool
    Struck b; its camp is removed
    ");

    assert!(!second.parent().unwrap().exists());
    assert_eq!(sandbox.git(["worktree", "list"]).ok().lines().count(), 2);
}
