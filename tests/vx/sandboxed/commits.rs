//! Its work comes out of its own git directory, and all else is as ever.

use std::path::Path;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::confined;
use crate::landing::edit;
use crate::support::{Sandbox, commit, eventually, poll};

#[test]
#[ignore = "needs bubblewrap"]
fn it_commits_amends_stashes_and_rebases_and_its_branch_follows_while_it_works() {
    let sandbox = confined();
    sandbox.commits("git branch old; touch base");
    let history = "git commit -q --amend -m Amended; echo more >> README; git stash -q
        git rebase -q --onto old main; git rebase -q main; git stash pop -q; git commit -qam More";
    let script = format!("set -e; {}; {}", commit("a"), sandbox.held("gates/go", history));
    let task = sandbox.dispatch("work", &script);
    let branch = format!("vexillum/{}", task.id);

    sandbox.await_success(&format!("git cat-file -e {branch}:a"));
    assert!(task.vx("diff").ok().contains("+a"));
    sandbox.release("gates/go");

    task.settles_as("done");
    assert_eq!(
        sandbox.git(["log", "--format=%s", &format!("main..{branch}")]).ok(),
        "More\nAmended"
    );
    assert_eq!(sandbox.git(["status", "-s"]).within(task.camp()).ok(), "");
    task.vx("land").args(["--strike"]).ok();
    assert_eq!(sandbox.read("README"), "hello\nmore\n");
    sandbox.assert_whole();
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_radar_sees_a_conflict_and_its_soldier_resolves_it_inside() {
    let sandbox = confined();
    let resolve = "git rebase main || { echo both > README; git add README; GIT_EDITOR=true git rebase --continue; }";
    let script =
        format!(r#"if [ -n "$VX_FIX" ]; then {resolve}; else {}; fi"#, edit("README", "mine"));
    let task = sandbox.mission("work", &script);
    sandbox.sh(&edit("README", "theirs")).ok();

    assert!(sandbox.vx(["radar"]).run().stdout.contains("README"));
    task.vx("land").args(["--fix"]).ok();

    assert_eq!(sandbox.read("README"), "both\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn strike_and_restore_keep_its_commits_its_index_and_its_loose_files() {
    let sandbox = confined();
    let task = sandbox.mission(
        "work",
        &format!("{}; echo s > staged; git add staged; echo l > loose", commit("a")),
    );
    let inside =
        || task.vx("exec").args(["--", "sh", "-c", "git status -s; git log --format=%s"]).ok();
    let before = inside();
    assert!(before.starts_with("A  staged\n?? loose\nAdd a"), "{before}");

    task.vx("strike").refused();
    task.vx("strike").args(["--discard"]).ok();
    sandbox.mission("meanwhile", &commit("b"));
    sandbox.git(["gc", "-q", "--prune=now"]).ok();
    task.vx("restore").ok();

    task.vx("wait").run();
    assert_eq!(inside(), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_the_user_commits_in_its_camp_is_there_for_its_next_turn() {
    let sandbox = confined();
    let task = sandbox.mission("work", &commit("a"));
    sandbox.sh(&commit("b")).within(task.camp()).ok();

    task.vx("prompt").args([commit("c")]).ok();

    task.settles_as("done");
    task.vx("land").ok();
    assert_eq!(sandbox.sh("git log -3 --format=%s; git status -s").ok(), "Add c\nAdd b\nAdd a");
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_pauses_and_a_scouts_report_reaches_the_task_that_waits_for_it() {
    let sandbox = confined();
    let script = r"test -e ~/paused && echo findings > $VX_REPORT || { touch ~/paused; printf 'paused: CI\nuntil: 1s' > $VX_PAUSE; }";
    let scout = sandbox.task(sandbox.dispatching("look", script).args(["--kind", "scout"]));

    eventually("it is done", || scout.field("status") == "done");
    let script = format!("cp {} seen; git add seen; git commit -qm Seen", scout.field("report"));
    let mission = sandbox.task(sandbox.dispatching("act", &script).args(["--after", "look"]));

    mission.settles_as("done");
    assert_eq!(sandbox.read(mission.camp().join("seen")), "findings\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_users_hooks_and_that_of_vx_run_inside() {
    let sandbox = confined();
    sandbox.commits("vx init --yes");
    sandbox.write_script(".git/hooks/commit-msg", "echo Hooked >> $1");

    let task = sandbox.mission("work", &commit("a"));

    task.vx("land").ok();
    assert_eq!(sandbox.git(["log", "-1", "--format=%s"]).ok(), "Add a Hooked");
    assert!(!task.vx("log").ok().contains("error"), "{}", task.vx("log").ok());
}

#[test]
#[ignore = "needs bubblewrap and ssh-keygen"]
fn its_commits_are_signed_as_they_land() {
    let sandbox = Sandbox::new();
    sandbox.confine(json!({}));
    sandbox.sign_with_ssh();
    sandbox.git(["config", "commit.gpgSign", "true"]).ok();
    let task = sandbox.mission("work", &format!("{}; {}; touch loose", commit("a"), commit("b")));

    task.vx("land").args(["--commit", "--strike"]).ok();

    assert_eq!(sandbox.git(["log", "--format=%G?"]).ok().replace('\n', ""), "GGGN");
}

#[test]
#[ignore = "needs bubblewrap and git-lfs"]
fn large_files_and_submodules_work() {
    let sandbox = Sandbox::new();
    sandbox.confine(json!({}));
    sandbox.make_repo("lib");
    sandbox.commits(
        "git -c protocol.file.allow=always submodule -q add ../lib
        git lfs install; git lfs track '*.bin'; seq 5000 > old.bin",
    );

    let script = "set -e; git -C lib log; git status; cat old.bin lib/README > new.bin; git add -A; git commit -qm New";
    let task = sandbox.mission("work", &format!("{script}; touch loose"));
    task.vx("strike").args(["--discard"]).ok();
    task.vx("restore").ok();
    task.vx("wait").run();
    sandbox.sh(&commit("theirs")).ok();
    task.vx("land").args(["--commit", "--strike"]).ok();

    assert!(sandbox.git(["show", "HEAD:new.bin"]).ok().starts_with("version https://git-lfs"));
    assert!(sandbox.read("new.bin").ends_with("5000\nhello\n") && sandbox.holds("loose"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_git_directory_that_it_has_wrecked_keeps_no_task_from_being_struck() {
    let sandbox = confined();
    let wreck = sandbox.held(
        "gates/go",
        r#"echo l > loose; cd "$(git rev-parse --git-dir)"; rm -rf refs; echo x > HEAD"#,
    );
    let task = sandbox.dispatch("wrecks", &format!("{}; {wreck}", commit("a")));
    sandbox.await_success(&format!("git cat-file -e vexillum/{}:a", task.id));
    sandbox.release("gates/go");
    task.vx("wait").run();

    task.vx("strike").args(["--discard"]).ok();
    task.vx("restore").ok();

    task.vx("wait").run();
    assert_eq!(task.vx("exec").args(["--", "git", "status", "-s"]).ok(), "?? loose");
    assert_eq!(sandbox.read(task.camp().join("a")), "a\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_kill_of_the_sandbox_is_not_taken_for_a_failure_of_its_script() {
    let sandbox = confined();
    let task = sandbox.dispatch("killed", "exec sleep 600");
    let is_script = |(pid, line): (Pid, String)| (line == "sleep 600").then_some(pid);
    let script = poll(|| sandbox.processes().into_iter().find_map(is_script)).unwrap();
    let parent = sandbox.sh(&format!("sed -n 's/^PPid:\t//p' /proc/{script}/status")).ok();

    kill(Pid::from_raw(parent.parse().unwrap()), Signal::SIGKILL).unwrap();

    assert_eq!(task.settles_as("interrupted")["reason"], "its script was killed by SIGKILL");
    let own = sandbox.dispatch("own", "exit 137");
    assert_eq!(own.settles_as("failed")["reason"], "its script exited with status 137");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_kill_as_its_commits_come_out_does_not_fail_the_task() {
    let sandbox = confined();
    let git = sandbox.sh("readlink -f $(command -v git)").ok();
    let two_of_three = format!(
        r#"case "$*" in *--window=0*) echo >> asked; [ $(($(wc -l < asked) % 3)) = 0 ] || kill -9 $PPID $$; esac
        exec {git} "$@""#
    );
    sandbox.write_script(sandbox.root().join("bin/git"), &two_of_three);

    let task = sandbox.dispatch("work", &commit("a"));

    assert_eq!(task.settles_as("done")["reason"], "1 commit, 1 file changed");
    assert_ne!(sandbox.sh("find $VX_HOME -name asked").ok(), "");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn a_bubblewrap_that_is_killed_as_it_starts_holds_nothing_up() {
    for victim in ["inside", "export-git"] {
        let sandbox = confined();
        // With these flags it stops between making its child and letting that go on.
        let killed_once = format!(
            r#"#!/bin/bash
            case "$*" in *camps/*' {victim} '*) mkfifo $ROOT/never 2>/dev/null && {{
                (until [ -s $ROOT/info ]; do sleep 0.05; done; kill -9 $$) >/dev/null 2>&1 &
                exec /usr/bin/bwrap --info-fd 18 --userns-block-fd 19 "$@" 18>$ROOT/info 19<>$ROOT/never
            }}; esac
            exec /usr/bin/bwrap "$@""#
        );
        sandbox.write_script("../bin/bwrap", &sandbox.rooted(&killed_once));

        let task = sandbox.dispatch("work", &commit("a"));

        task.settles_as(if victim == "inside" { "interrupted" } else { "done" });
        let info: Value = serde_json::from_str(&sandbox.read("../info")).unwrap();
        let child = Path::new("/proc").join(info["child-pid"].to_string());
        eventually("its child has gone", || child.join("exe").read_link().is_err());
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn kills_at_random_lose_no_commit() {
    let (sandbox, mut rng) = (confined(), Rng::with_seed(7));
    sandbox.write("../told/commits", "");
    sandbox.confine(json!({ "sandbox": { "write": [sandbox.root().join("told")] } }));
    let script = "set -e; until [ -e $ROOT/gates/enough ]; do date +%N >> count; git add count; git commit -qm More
        git rev-parse HEAD >> $ROOT/told/commits; done; git commit -qam Last || true";
    let task = sandbox.dispatch("busy", &sandbox.rooted(script));
    let made = || sandbox.read("../told/commits");
    let assert_none_is_lost = |branch: &str| {
        let kept = sandbox.git(["rev-list", branch]).ok();
        assert_eq!(made().lines().find(|it| !kept.contains(it)), None, "{}", task.vx("log").ok());
    };

    for round in 0..24 {
        let before = made().len();
        eventually("it commits", || {
            task.vx("resume").run();
            made().len() > before
        });
        thread::sleep(Duration::from_millis(rng.u64(..400)));
        if round % 3 == 0 {
            sandbox.kill_all();
            task.settles_as("interrupted");
            assert_none_is_lost(&format!("vexillum/{}", task.id));
        } else if let Some((pid, _)) = rng.choice(sandbox.processes()) {
            let _ = kill(pid, Signal::SIGKILL);
        }
        if round % 12 == 0 {
            task.vx("strike").args(["--discard"]).ok();
            task.vx("restore").ok();
        }
    }
    sandbox.release("gates/enough");

    eventually("it is done", || {
        task.vx("wait").run();
        let is_done = task.field("status") == "done";
        if !is_done {
            task.vx("resume").run();
        }
        is_done
    });
    task.vx("land").args(["--commit", "--strike"]).ok();
    assert_none_is_lost("main");
    sandbox.assert_whole();
}
