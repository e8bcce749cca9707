//! A disk that is full or read-only loses nothing, and `vx` says what to do.

mod disk;

use std::panic::{AssertUnwindSafe, catch_unwind};

use disk::{Fault, SmallDisk, has_own_mounts};

use crate::support::{Call, Outcome, Sandbox, TaskRef, commit, eventually};

/// Work of each kind that a camp can hold.
const WORK: &str =
    "seq 3000 > README; git commit -qam Count; seq 2000 > staged; git add staged; seq 1000 > loose";
const SHOW_WORK: &str = "git log --format=%s; git status --porcelain; cksum README staged loose";

/// Runs `scene` with a read-only home, and then with ever more room until it says that its command
/// got through. So that command is cut off at each of its writes in turn.
fn under_each_fault(scene: impl Fn(&SmallDisk, Fault) -> bool) {
    if !has_own_mounts() {
        return;
    }
    let scene = |fault| {
        let run = AssertUnwindSafe(|| scene(&SmallDisk::new(), fault));
        catch_unwind(run).unwrap_or_else(|_| panic!("that was with {fault:?}"))
    };
    assert!(!scene(Fault::ReadOnlyHome));
    for fault in [Fault::Pages, Fault::Inodes] {
        let enough = (0..100).find(|&left| scene(fault(left)));
        assert!(enough > Some(0), "{:?}: {enough:?}", fault(0));
    }
}

impl SmallDisk {
    /// Whether `command` gets through `fault`. If not, it must say what to do.
    #[track_caller]
    fn survives(&self, fault: Fault, command: Call) -> bool {
        let outcome = self.during(fault, || command.run());
        let is_done = outcome.code == Some(0);
        assert!(
            is_done || (outcome.code == Some(1) && outcome.stderr.contains(fault.fix())),
            "{fault:?}: {outcome}"
        );
        is_done
    }

    /// Whether the command got through `fault`. If not, it is run again once that is fixed.
    #[track_caller]
    fn persists(&self, fault: Fault, command: impl Fn() -> Call) -> bool {
        let survived = self.survives(fault, command());
        if !survived {
            command().ok();
        }
        survived
    }

    /// Waits until no supervisor and no sentinel is left to take or free room.
    fn await_quiet(&self) {
        eventually("vx has left", || {
            self.vx(["sentinel", "stop"]).ok();
            self.processes().is_empty()
        });
    }

    #[track_caller]
    fn assert_sound(&self) {
        self.sh("git fsck --no-dangling").ok();
        let findings = self.vx(["doctor", "--fix", "--json"]).run().json();
        let mut findings = findings["findings"].as_array().unwrap().iter();
        let fault = findings.find(|it| it["topic"] == "state" && it["level"] == "broken");
        assert_eq!(fault, None);
    }
}

/// A mission with [`WORK`], and how that looks.
fn at_work(sandbox: &Sandbox) -> (TaskRef<'_>, String) {
    let task = sandbox.mission("work", WORK);
    let work = work_in(sandbox, &task);
    (task, work)
}

fn work_in(sandbox: &Sandbox, task: &TaskRef) -> String {
    sandbox.sh(SHOW_WORK).within(task.camp()).ok()
}

#[test]
#[ignore = "needs unshare"]
fn a_turn_that_ends_meanwhile_is_settled_truly_and_told_of_afterwards() {
    if !has_own_mounts() {
        return;
    }
    for fault in Fault::TOTAL {
        let disk = SmallDisk::new();
        let ending = |words| format!("echo ready; {}", disk.held("go", &format!("echo {words}")));
        let done = disk.dispatch("done", &format!("{}; {}", commit("a"), ending("Finished")));
        let asks = disk.dispatch("asks", &ending("needs-decision: Which?"));
        done.logs("\nready");
        asks.logs("\nready");

        let awaiter = disk.during(fault, || {
            let awaiter = disk.vx(["sentinel", "await", "--timeout", "3m"]).spawn();
            disk.release("go");
            eventually("the soldiers have ended", || {
                let supervisors = disk.processes_with(" supervise ");
                supervisors.into_iter().all(|pid| disk.children_of(pid).is_empty())
            });
            let doctor = disk.vx(["doctor"]).run().stdout;
            assert!(doctor.contains(fault.fix().trim_start_matches("hint: ")), "{doctor}");
            assert_eq!(done.field("status"), "running", "{fault:?}");
            awaiter
        });

        let woken = Outcome::from(awaiter);
        assert_eq!(woken.code, Some(2), "{fault:?}: {woken}");
        assert!(done.settles_as("done")["output"].as_str().unwrap().ends_with("Finished"));
        assert_eq!(asks.settles_as("blocked")["decision"]["question"], "Which?");
        let told = woken.stderr + &disk.vx(["sentinel", "drain"]).ok();
        let times_told = [" is done", " is blocked"].map(|news| told.matches(news).count());
        assert_eq!(times_told, [1, 1], "{fault:?}: {told}");
    }
}

#[test]
#[ignore = "needs unshare"]
fn a_dispatch_that_is_cut_off_can_be_made_again() {
    under_each_fault(|disk, fault| {
        let script = disk.held("go", &commit("a"));
        let survived = disk.survives(fault, disk.dispatching("work", &script));
        if !survived {
            disk.dispatch("work", &script);
        }
        disk.release("go");
        // One that had no room to start has failed for that, and goes on.
        if disk.vx(["wait"]).run().code != Some(0) {
            disk.sh("vx resume work; vx wait").ok();
        }
        let branches = || disk.git(["branch", "--list", "vexillum/*"]).ok().lines().count();
        assert_eq!(branches(), 1);
        assert_eq!(disk.vx(["camp", "list"]).json()["camps"].as_array().unwrap().len(), 1);
        disk.assert_sound();
        assert_eq!(disk.vx(["status"]).json()["tasks"].as_array().unwrap().len(), 1);
        survived
    });
}

#[test]
#[ignore = "needs unshare"]
fn a_prompt_is_either_refused_or_heard_once() {
    under_each_fault(|disk, fault| {
        let task = disk.mission("work", &commit("a"));
        disk.await_quiet();

        let survived =
            disk.persists(fault, || task.vx("prompt").args([disk.held("go", &commit("b"))]));

        disk.release("go");
        if task.vx("wait").run().code != Some(0) {
            task.vx("resume").ok();
        }
        let record = task.settles_as("done");
        assert_eq!(record["amendments"].as_array().unwrap().len(), 1);
        assert_eq!(record["reason"], "2 commits, 2 files changed");
        survived
    });
}

#[test]
#[ignore = "needs unshare"]
fn a_strike_that_is_cut_off_loses_no_work() {
    under_each_fault(|disk, fault| {
        let (task, work) = at_work(disk);
        disk.await_quiet();

        let survived = disk.persists(fault, || task.vx("strike").args(["--discard"]));

        task.vx("restore").ok();
        assert_eq!(work_in(disk, &task), work);
        disk.assert_sound();
        survived
    });
}

#[test]
#[ignore = "needs unshare"]
fn a_restore_that_is_cut_off_loses_no_work() {
    under_each_fault(|disk, fault| {
        let (task, work) = at_work(disk);
        task.vx("strike").args(["--discard"]).ok();
        disk.await_quiet();

        let survived = disk.persists(fault, || task.vx("restore"));

        assert_eq!(work_in(disk, &task), work);
        disk.assert_sound();
        survived
    });
}

#[test]
#[ignore = "needs unshare"]
fn a_landing_that_is_cut_off_leaves_the_checkout_whole() {
    under_each_fault(|disk, fault| {
        let task =
            disk.mission("work", "seq 3000 | tee README > new; git add .; git commit -qm Count");
        disk.sh(&format!("{}; echo mine > draft", commit("other"))).ok();
        disk.await_quiet();

        let survived = disk.survives(fault, task.vx("land"));

        assert_eq!(disk.git(["status", "--porcelain"]).ok(), "?? draft");
        task.vx("land").ok();
        assert_eq!(disk.git(["log", "--format=%s"]).ok(), "Count\nAdd other\nFirst commit");
        assert_eq!(
            disk.sh("git status --porcelain; cat README new | wc -l").ok(),
            "?? draft\n6000"
        );
        assert_eq!(task.field("status"), "landed");
        disk.assert_sound();
        survived
    });
}

#[test]
#[ignore = "needs unshare"]
fn an_init_that_is_cut_off_leaves_the_users_files_as_they_were() {
    if !has_own_mounts() {
        return;
    }
    let files = "find . .git/hooks -path ./.git -prune -o -print | sort; cat AGENTS.md .claude/settings.json";
    for fault in [Fault::Pages, Fault::Inodes] {
        let disk = SmallDisk::new();
        disk.write("AGENTS.md", "Be brief.\n".repeat(400));
        disk.write(".claude/settings.json", r#"{"model": "opus"}"#);
        let before = disk.sh(files).ok();

        let enough = (0..100).find(|&left| {
            assert_eq!(disk.sh(files).ok(), before);
            disk.survives(fault(left), disk.vx(["init", "--yes"]))
        });

        assert!(enough > Some(0));
        disk.vx(["upgrade", "--check"]).ok();
    }
    let disk = SmallDisk::new();
    let said = disk.during(Fault::ReadOnlyHome, || disk.vx(["init", "--yes"]).run());
    assert!(said.stderr.contains(Fault::ReadOnlyHome.fix()), "{said}");
}
