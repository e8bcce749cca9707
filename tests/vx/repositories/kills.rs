//! git is killed, alone or with all else.

use std::os::unix::process::CommandExt;
use std::process::Child;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::support::{Outcome, Sandbox, TaskRef, commit, eventually};

/// A mission that changes, deletes and adds files, and a landing of it that is held up at `m.slow`.
fn landing_half_way(sandbox: &Sandbox) -> (TaskRef<'_>, Child) {
    sandbox.sh(&["gone", "mine", "z"].map(commit).join("; ")).ok();
    let work = "mkdir -p d/e; echo new | tee README d/e/f m.slow z; git rm -q gone; git add .; git commit -qm Work";
    let task = sandbox.mission("work", work);
    let filter = format!("touch $HOME/begun; {}", sandbox.held("filter", "cat"));
    sandbox.git(["config", "filter.slow.smudge", &filter]).ok();
    sandbox.sh("echo '*.slow filter=slow' > .git/info/attributes; echo edited > mine").ok();
    let land = task.vx("land").spawn();
    sandbox.await_success("test -e $HOME/begun");
    (task, land)
}

#[test]
fn half_a_mission_in_the_checkout_is_taken_back_by_the_doctor_or_the_next_landing() {
    for with_doctor in [true, false] {
        let sandbox = Sandbox::new();
        let (task, land) = landing_half_way(&sandbox);
        sandbox.kill_all();
        drop(Outcome::from(land));
        sandbox.release("filter");
        assert_eq!(sandbox.read("d/e/f"), "new\n");
        assert!(sandbox.vx(["status"]).exits(0).stderr.contains("half a mission"));

        if with_doctor {
            sandbox.doctor_fixes("a landing was killed");
            assert_eq!(sandbox.sh("git status -s; ls").ok(), " M mine\nREADME\ngone\nmine\nz");
        }
        task.vx("land").ok();

        assert_eq!(sandbox.sh("git status -s; cat d/e/f z").ok(), " M mine\nnew\nnew");
        sandbox.assert_whole();
    }
}

#[test]
fn what_the_user_has_written_over_half_a_mission_stays() {
    let sandbox = Sandbox::new();
    let (_, land) = landing_half_way(&sandbox);
    sandbox.kill_all();
    drop(Outcome::from(land));
    sandbox.release("filter");
    sandbox.sh("echo later | tee -a README > d/e/own").ok();

    sandbox.doctor_fixes("a landing was killed");

    let left = sandbox.sh("git status -s -uall; cat README").ok();
    assert_eq!(left, " M README\n M mine\n?? d/e/own\nnew\nlater");
}

#[test]
fn a_git_that_is_killed_as_it_writes_the_checkout_is_undone_at_once() {
    for victim in [" read-tree ", " update-ref ", " fast-forward "] {
        let sandbox = Sandbox::new();
        let (task, land) = landing_half_way(&sandbox);
        for pid in [victim, " merge "].map(|word| sandbox.processes_with(word)).concat() {
            kill(pid, Signal::SIGKILL).unwrap();
        }
        sandbox.release("filter");

        assert_eq!(Outcome::from(land).code, Some(1), "{victim}");
        assert_eq!(sandbox.git(["status", "-s"]).ok(), " M mine", "{victim}");
        task.vx("land").ok();
        assert_eq!(sandbox.sh("git status -s; cat z").ok(), " M mine\nnew");
    }
}

#[test]
fn a_git_that_is_killed_at_any_of_its_hooks_in_a_landing_is_made_good_by_the_next() {
    let sandbox = Sandbox::new();
    // The nth hook that runs kills the git that runs it, which then holds its locks.
    let fuse = "[ -e $HOME/fuse ] || exit 0; n=$(cat $HOME/fuse); echo $((n - 1)) > $HOME/fuse; \
                [ $n != 0 ] || { rm $HOME/fuse; kill -9 $PPID; }";
    for hook in ["reference-transaction", "post-index-change", "post-checkout", "post-rewrite"] {
        sandbox.write_script(format!(".git/hooks/{hook}"), fuse);
    }
    sandbox.check_with("echo litter >> README");
    for nth in 0..100 {
        let name = format!("w{nth}");
        let task = sandbox.mission(&name, &commit(&name));
        sandbox.sh(&format!("{}; echo {nth} > $HOME/fuse", commit(&format!("u{nth}")))).ok();

        let first = task.vx("land").run();
        let has_burnt = std::fs::remove_file(sandbox.home().join("fuse")).is_err();
        let second = task.vx("land").run();

        assert_eq!(second.code, Some(0), "hook {nth}: {first}{second}");
        let state = sandbox.sh(&format!("git status -s; git log --format=%s -2; cat {name}")).ok();
        assert_eq!(state, format!("Add {name}\nAdd u{nth}\n{name}"), "hook {nth}: {first}");
        sandbox.sh(&format!("vx strike {name}; vx doctor --fix || :")).ok();
        if !has_burnt {
            assert!(nth > 10, "only {nth} hooks ran");
            return sandbox.assert_whole();
        }
    }
    panic!("a landing runs hooks without end");
}

#[test]
fn the_lock_of_a_commit_that_was_killed_in_its_hook_stops_neither_resume_nor_land() {
    let sandbox = Sandbox::new();
    sandbox.write_script(".git/hooks/pre-commit", "mkdir $HOME/once || exit 0; sleep 600");
    let task = sandbox.dispatch("work", "echo more >> README; git commit -qam More");
    sandbox.await_success("test -e $HOME/once");
    sandbox.kill_all();
    assert!(task.git_dir().join("index.lock").exists());

    task.vx("resume").ok();

    task.settles_as("done");
    task.vx("land").args(["--strike"]).ok();
}

#[test]
fn what_a_killed_deletion_of_a_branch_leaves_is_cleared_by_the_next_strike_or_the_doctor() {
    let sandbox = Sandbox::new();
    let [one, two] = ["one", "two"].map(|name| sandbox.mission(name, &commit(name)));
    let remains = "git pack-refs --all; touch .git/packed-refs.lock .git/packed-refs.new";

    sandbox.sh(remains).ok();
    one.vx("strike").args(["--discard"]).ok();
    sandbox.assert_whole();

    sandbox.sh(remains).ok();
    sandbox.doctor_fixes("left the lock");
    two.vx("strike").args(["--discard"]).ok();
}

#[test]
fn a_command_that_is_killed_after_it_has_stopped_a_soldier_leaves_a_wake() {
    for command in [&["redispatch"][..], &["strike", "--discard"], &["restore"]] {
        let sandbox = Sandbox::new();
        let task = sandbox.dispatch("work", "echo x > loose; touch $HOME/ready; sleep 600");
        sandbox.await_success("rm $HOME/ready");
        task.vx("redispatch").ok();
        sandbox.await_success("rm $HOME/ready");
        let awaiter = sandbox.vx(["sentinel", "await", "--timeout", "20s"]).spawn();
        sandbox.once_before_git(&["write-tree"], "kill -9 $PPID");

        assert_eq!(sandbox.vx(command).args([&task.id]).run().code, None, "{command:?}");

        let wake = Outcome::from(awaiter);
        assert!(wake.stderr.contains("is interrupted: a command that had stopped it"), "{wake}");
    }
}

#[test]
fn a_redispatch_that_gets_through_wakes_nobody_for_the_soldier_that_it_stopped() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("work", "sleep 600");
    task.vx("redispatch").ok();
    task.vx("strike").args(["--discard"]).ok();
    assert_eq!(sandbox.vx(["sentinel", "drain"]).ok(), "");
}

/// A landing of `one` that hangs in `hook`, and then gets Ctrl-C.
fn interrupt_in(sandbox: &Sandbox, hook: &str) {
    for name in ["one", "two"] {
        sandbox.mission(name, &commit(name));
    }
    sandbox.sh(&commit("mine")).ok();
    let hang = format!("mkdir $HOME/once || exit 0; {}", sandbox.held("hook", ":"));
    sandbox.write_script(format!(".git/hooks/{hook}"), &hang);
    let mut land = sandbox.vx(["land", "one"]);
    land.command.process_group(0);
    let land = land.spawn();
    sandbox.await_success("test -e $HOME/once");
    killpg(Pid::from_raw(land.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(Outcome::from(land).code, None);
}

#[test]
fn ctrl_c_in_a_hanging_post_merge_hook_frees_the_queue() {
    let sandbox = Sandbox::new();
    interrupt_in(&sandbox, "post-merge");

    assert_eq!(sandbox.vx(["status", "one"]).json()["tasks"][0]["status"], "landed");
    sandbox.vx(["land", "two"]).ok();
}

#[test]
fn a_git_that_hangs_in_a_hook_after_ctrl_c_is_named_by_whoever_waits_for_it() {
    let sandbox = Sandbox::new();
    interrupt_in(&sandbox, "pre-rebase");
    let git = sandbox.processes_with(" rebase --quiet")[0];

    let next = sandbox.sh("vx land one 2> $HOME/said").spawn();
    eventually("it says that it waits", || {
        sandbox.sh("grep Waiting $HOME/said").run().code == Some(0)
    });
    sandbox.release("hook");

    assert_eq!(Outcome::from(next).code, Some(0));
    assert!(
        sandbox.read(sandbox.home().join("said")).contains(&format!("(process {git}, `git rebase"))
    );
}

#[test]
fn a_task_that_a_killed_redispatch_has_put_away_resumes_with_its_work() {
    let sandbox = Sandbox::new();
    let script =
        format!("test -e loose && exit; mkdir $HOME/first && {}; echo x > loose", commit("a"));
    let task = sandbox.mission("work", &script);
    sandbox.once_before_git(&["clean"], "kill -9 $PPID");
    assert_eq!(task.vx("redispatch").run().code, None);

    task.vx("resume").ok();

    task.settles_as("done");
    assert_eq!(sandbox.sh("git status -s; cat a").within(task.camp()).ok(), "?? loose\na");
}

#[test]
fn an_edit_that_only_shortens_a_file_is_not_taken_for_half_a_landing() {
    let sandbox = Sandbox::new();
    let (_, land) = landing_half_way(&sandbox);
    sandbox.kill_all();
    drop(Outcome::from(land));
    sandbox.release("filter");
    sandbox.write("README", "hel");

    sandbox.doctor_fixes("a landing was killed");

    assert_eq!(sandbox.read("README"), "hel");
}

#[test]
fn a_checkout_that_cannot_be_put_back_is_named_and_stops_no_other_landing() {
    let sandbox = Sandbox::new();
    let [task, other] =
        [("work", "echo more >> README; git commit -qam More"), ("other", &commit("a"))]
            .map(|(name, script)| sandbox.mission(name, script));
    let filter = "git config filter.f.smudge false; git config filter.f.clean cat; git config filter.f.required true";
    sandbox.sh(&format!("{filter}; echo 'README filter=f' > .git/info/attributes")).ok();

    assert!(task.vx("land").refused().contains("could not be put back"));

    other.vx("land").ok();
}

#[test]
fn a_soldier_is_not_sent_into_the_half_done_rebase_of_a_killed_landing() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    sandbox.sh(&commit("mine")).ok();
    sandbox.write_script(".git/hooks/post-checkout", "mkdir $HOME/once || exit 0; sleep 600");
    let land = task.vx("land").spawn();
    sandbox.await_success("test -e $HOME/once");
    sandbox.kill_all();
    drop(Outcome::from(land));

    task.vx("prompt").args([format!("test -e work && {}", commit("more"))]).ok();

    task.settles_as("done");
    assert_eq!(task.vx("land").json()["landed"][0]["commits"], 2);
}

#[test]
fn the_doctor_removes_half_a_registration_of_a_camp() {
    let sandbox = Sandbox::new();
    sandbox.mission("work", &commit("work"));
    sandbox.write(".git/vexillum-0badcafe.tmp/index.lock", "");

    sandbox.doctor_fixes("a killed command left the folder");

    assert_eq!(sandbox.sh("find .git -name '*.tmp'").ok(), "");
}

#[test]
fn a_child_that_is_killed_as_it_gets_its_camp_takes_none_of_its_parents_commits_for_its_own() {
    for repair in ["vx doctor --fix", "true"] {
        let sandbox = Sandbox::new();
        let parent = sandbox.mission("parent", &commit("parent"));
        sandbox.sh("echo '* filter=slow' > .git/info/attributes").ok();
        sandbox.git(["config", "filter.slow.smudge", &sandbox.held("files", "cat")]).ok();
        let child =
            sandbox.dispatching("child", &commit("child")).args(["--base", "parent"]).spawn();
        sandbox.await_success("test $(git for-each-ref refs/heads/vexillum | wc -l) = 2");
        sandbox.kill_all();
        drop(Outcome::from(child));
        sandbox.release("files");
        parent.vx("prompt").args(["echo again > parent; git commit -qa --amend -m Again"]).ok();
        parent.settles_as("done");

        sandbox.sh(&format!("{repair}; vx resume child && vx wait child")).ok();

        sandbox.vx(["land", "--all"]).ok();
        assert_eq!(sandbox.subjects_on("main"), ["Again", "Add child"], "{repair}");
    }
}
