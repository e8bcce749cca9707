//! `land`, killed.

use std::os::unix::process::CommandExt;
use std::thread;
use std::time::Instant;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::edit;
use crate::support::{Call, Outcome, Sandbox, TaskRef, commit, eventually};

/// Starts `call`, and once `wait` is over kills it, with or without its process group.
fn kill_after(mut call: Call, whole_group: bool, wait: impl FnOnce()) -> bool {
    call.command.process_group(0);
    let child = call.spawn();
    wait();
    let pid = Pid::from_raw(child.id().cast_signed());
    let _ = if whole_group { killpg(pid, Signal::SIGKILL) } else { kill(pid, Signal::SIGKILL) };
    Outcome::from(child).code.is_none()
}

#[test]
fn killed_at_a_hundred_moments_it_leaves_the_old_base_or_the_new_and_the_next_run_finishes() {
    let sandbox = Sandbox::new();
    sandbox.require(&["echo litter | tee litter >> README"]);
    sandbox
        .sh(&format!("{}; echo mine > mine; echo staged > staged; git add staged", commit("mine")))
        .ok();
    sandbox.write("mine", "edited\n");
    let edits = sandbox.git(["status", "--short"]).ok();
    let mut random = fastrand::Rng::with_seed(6);
    let (mut kills, mut before_landing, mut round, mut usual) = (0, 0, 0, None);

    while kills < 100 {
        round += 1;
        assert!(round <= 1000, "only {kills} kills have hit a landing");
        let (first, second) = (format!("a{round}"), format!("b{round}"));
        let task = sandbox.mission(&first, &format!("{}; {}", commit(&first), commit(&second)));
        sandbox.sh(&format!("touch u{round}; git add u{round}; git commit -qm User u{round}")).ok();
        let (old, squash) = (sandbox.id_of("main"), round % 4 == 0);
        let land = || task.vx("land").args(squash.then_some("--squash"));
        let gained = || sandbox.git(["diff", "--name-only", &old, "main"]).ok();
        let whole = format!("{first}\n{second}");

        // Twice over, so that the tidying after a kill is killed too.
        for _ in 0..usual.map_or(0, |_| 2) {
            let moment = usual.map(|usual: std::time::Duration| usual.mul_f64(random.f64() * 1.1));
            kills +=
                u32::from(kill_after(land(), random.bool(), || thread::sleep(moment.unwrap())));
            let now = gained();
            assert!(now.is_empty() || now == whole, "round {round}: main gained {now}");
            before_landing += u32::from(now.is_empty());
        }
        // What a killed check has left cannot be told from the user's work, so it is theirs to clear.
        let mut start = Instant::now();
        let mut outcome = land().args(["--json"]).run();
        if outcome.code != Some(0) {
            assert!(outcome.stdout.contains("its camp has uncommitted work"), "{outcome}");
            sandbox.sh("git checkout -q README; rm -f litter").within(task.camp()).ok();
            start = Instant::now();
            outcome = land().args(["--json"]).exits(0);
        }
        let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        if report["landed"][0]["rebased"] == true {
            usual = Some(start.elapsed());
        }

        assert_eq!(gained(), whole);
        let commits = sandbox.git(["rev-list", "--count", &format!("{old}..main")]).ok();
        assert_eq!(commits, if squash { "1" } else { "2" });
        assert_eq!(sandbox.git(["status", "--short"]).ok(), edits);
        assert_eq!(task.vx("diff").json()["files"].as_array().unwrap().len(), 2);
        task.vx("strike").ok();
    }
    assert!(before_landing > 10, "only {before_landing} kills came before the landing");
    assert_eq!(sandbox.sh("git fsck --no-dangling; find .git -name '*.lock'").ok(), "");
}

#[test]
fn killed_while_the_checkout_follows_it_leaves_git_to_finish() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &["a", "b.slow", "c"].map(commit).join("; "));
    let begun = sandbox.root().join("begun");
    let filter = format!("touch {}; {}", begun.display(), sandbox.held("filter", "cat"));
    sandbox.git(["config", "filter.slow.smudge", &filter]).ok();
    sandbox.write(".git/info/attributes", "*.slow filter=slow\n");

    assert!(kill_after(task.vx("land"), true, || eventually("git writes", || begun.exists())));
    let next = task.vx("land").spawn();
    sandbox.release("filter");
    assert_eq!(Outcome::from(next).stdout, "work is in main already\n");
    assert_eq!(sandbox.sh("git status --short; cat a b.slow c").ok(), "a\nb.slow\nc");
}

/// A mission that is halfway through the rebase of a landing, when all is killed.
fn cut_off_in_its_rebase(sandbox: &Sandbox) -> TaskRef<'_> {
    let task = sandbox.mission("work", &format!("{}; {}", commit("work"), edit("README", "b")));
    sandbox.sh(&edit("README", "a")).ok();
    let begun = sandbox.root().join("begun");
    let driver =
        format!("touch {}; {}", begun.display(), sandbox.held("driver", "sort -o %A %A %B"));
    sandbox.git(["config", "merge.slow.driver", &driver]).ok();
    sandbox.write(".git/info/attributes", "README merge=slow\n");
    let land = task.vx("land").spawn();
    eventually("git merges", || begun.exists());
    sandbox.kill_all();
    assert_eq!(Outcome::from(land).code, None);

    sandbox.release("driver");
    task
}

#[test]
fn half_a_rebase_is_no_part_of_what_is_put_away_and_restored() {
    for put_away in ["vx strike --discard work", "vx redispatch work; vx wait work"] {
        let sandbox = Sandbox::new();
        let task = cut_off_in_its_rebase(&sandbox);
        sandbox.sh(put_away).ok();
        task.vx("restore").ok();
        task.vx("land").ok();
        assert_eq!(sandbox.sh("cat README work").ok(), "a\nb\nwork");
    }
}

#[test]
fn after_a_power_cut_in_the_middle_of_a_rebase_the_next_run_finishes() {
    let sandbox = Sandbox::new();
    let task = cut_off_in_its_rebase(&sandbox);
    task.vx("land").ok();
    assert_eq!(sandbox.sh("cat README work").ok(), "a\nb\nwork");
}

#[test]
fn what_the_user_does_in_the_camp_after_an_interruption_stays() {
    let sandbox = Sandbox::new();
    let begun = sandbox.require_held_check();
    let task = sandbox.overtaken("work");
    assert!(kill_after(task.vx("land"), false, || eventually("the check runs", || begun.exists())));
    sandbox.sh("echo mine >> work; echo notes > notes").within(task.camp()).ok();

    assert!(task.vx("land").refused().contains("uncommitted work in notes, work"));
    task.vx("land").args(["--no-checks", "--commit"]).ok();
    assert_eq!(sandbox.sh("cat work notes").ok(), "work\nmine\nnotes");
}

#[test]
fn a_rebase_that_the_user_begins_after_an_interruption_stays() {
    let sandbox = Sandbox::new();
    let begun = sandbox.require_held_check();
    let task = sandbox.overtaken("work");
    assert!(kill_after(task.vx("land"), false, || eventually("the check runs", || begun.exists())));
    sandbox.sh("git rebase --exec false main || echo mine > work").within(task.camp()).ok();

    assert!(task.vx("land").refused().contains("a `git rebase` is half done"));
    assert_eq!(sandbox.read(task.camp().join("work")), "mine\n");
}

#[test]
fn a_check_that_outlives_a_killed_landing_is_ended_by_the_next() {
    let sandbox = Sandbox::new();
    let begun = sandbox.require_held_check();
    let task = sandbox.overtaken("work");
    assert!(kill_after(task.vx("land"), false, || eventually("the check runs", || begun.exists())));
    assert_ne!(sandbox.processes_with("begun"), []);

    task.vx("land").args(["--no-checks"]).ok();
    assert_eq!(sandbox.processes_with("begun"), []);
}
