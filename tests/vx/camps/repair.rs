//! `vx doctor --fix` brings tasks, camps and branches together again, and deletes no work.

use std::fs;

use super::{Work, files};
use crate::support::{Sandbox, TaskRef, commit};

fn findings(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.vx(["doctor", "--json"]).run().json();
    let all = report["findings"].as_array().unwrap().iter();
    let amiss = all.filter(|finding| finding["topic"] == "state" && finding["level"] != "ok");
    amiss.map(|finding| finding["message"].as_str().unwrap().to_owned()).collect()
}

/// Checks that `doctor` names the fault, and that `--fix` leaves none.
#[track_caller]
fn finds_and_repairs(sandbox: &Sandbox, fault: &str) {
    let found = findings(sandbox);
    assert!(found.iter().any(|finding| finding.contains(fault)), "{found:?}");
    let outcome = sandbox.vx(["doctor", "--fix"]).run();
    assert_eq!(findings(sandbox), [""; 0], "{outcome}");
}

fn busy(sandbox: &Sandbox) -> (TaskRef<'_>, Work) {
    let task = sandbox.mission("task", &format!("{}; echo b > b; git add b; touch c", commit("a")));
    let work = Work::of(sandbox, &task);
    assert_eq!(findings(sandbox), [""; 0]);
    (task, work)
}

#[test]
fn a_damaged_or_deleted_pool_is_written_anew_from_the_camps() {
    for (damage, fault) in [("echo '{' >", "pool.json is damaged"), ("rm", "does not list")] {
        let sandbox = Sandbox::new();
        let (task, work) = busy(&sandbox);
        sandbox.vx(["camp", "warm", "1"]).ok();
        sandbox.sh(&format!("{damage} camps/pool.json")).within(sandbox.project_store()).ok();
        assert!(task.vx("strike").args(["--discard"]).refused().contains("vx doctor --fix"));

        finds_and_repairs(&sandbox, fault);

        assert_eq!(sandbox.camp_states(), ["leased", "idle"]);
        assert_eq!(Work::of(&sandbox, &task), work);
        sandbox.assert_fresh(&sandbox.soldier("next", "true"), &[]);
    }
}

#[test]
fn the_pool_of_a_newer_vx_is_left_alone() {
    let sandbox = Sandbox::new();
    busy(&sandbox);
    sandbox.edit_state("camps/pool.json", |pool| pool["schema_version"] = 2.into());
    sandbox.vx(["doctor", "--fix"]).exits(1);
    assert!(findings(&sandbox)[0].contains("has format 2"));
}

#[test]
fn a_camp_whose_record_is_damaged_is_left_alone_and_then_given_a_task() {
    let sandbox = Sandbox::new();
    let (task, work) = busy(&sandbox);
    let record = sandbox.project_store().join(format!("tasks/{}.json", task.id));
    sandbox.write(&record, "{");
    sandbox.vx(["doctor", "--fix"]).exits(1);
    assert_eq!((findings(&sandbox).len(), sandbox.read(&record).as_str()), (1, "{"));

    fs::remove_file(record).unwrap();
    finds_and_repairs(&sandbox, "has no task");

    assert_eq!(task.field("name"), format!("recovered-{}", &task.id[..6]));
    assert_eq!(Work::of(&sandbox, &task), work);
    assert!(task.vx("strike").refused().contains("1 commit that main lacks"));
}

#[test]
fn what_git_still_has_of_a_deleted_home_is_recovered() {
    let sandbox = Sandbox::new();
    let (task, work) = busy(&sandbox);
    sandbox.vx(["sentinel", "stop"]).ok();
    fs::remove_dir_all(sandbox.vx_home()).unwrap();

    finds_and_repairs(&sandbox, "does not list");

    let after = Work::of(&sandbox, &task);
    assert_eq!((after.tip, after.index), (work.tip, work.index));
}

#[test]
fn a_branch_alone_gets_a_task_and_a_camp() {
    let sandbox = Sandbox::new();
    sandbox.git(["branch", "vexillum/0123456789abcdef"]).ok();
    sandbox.git(["branch", "vexillum/my-own"]).ok();

    finds_and_repairs(&sandbox, "the branch vexillum/0123456789abcdef has no task");

    assert_eq!(sandbox.read(sandbox.vx(["path", "recovered-012345"]).ok() + "/README"), "hello\n");
    assert_eq!(sandbox.camp_states(), ["leased"]);
}

#[test]
fn a_camp_that_was_deleted_by_hand_is_made_again_on_its_branch() {
    let removals = ["rm -r \"$C\"", "git worktree remove -ff \"$C\""];
    for (removal, with_doctor) in removals.into_iter().flat_map(|how| [(how, true), (how, false)]) {
        let sandbox = Sandbox::new();
        let (task, work) = busy(&sandbox);
        sandbox.sh(removal).env("C", task.camp()).ok();

        if with_doctor {
            finds_and_repairs(&sandbox, "task has lost its camp");
        } else {
            task.vx("prompt").args(["true"]).ok();
            task.settles_as("done");
        }

        let after = Work::of(&sandbox, &task);
        assert_eq!((after.tip, after.branch), (work.tip, work.branch));
        assert_eq!(task.camp().join("b").exists(), removal.starts_with("rm"), "the index is kept");
    }
}

#[test]
fn a_branch_that_was_deleted_under_its_camp_is_made_again() {
    let sandbox = Sandbox::new();
    let (task, work) = busy(&sandbox);
    sandbox.git(["update-ref", "-d", &format!("refs/heads/vexillum/{}", task.id)]).ok();
    finds_and_repairs(&sandbox, "the branch of task is gone");
    assert_eq!(Work::of(&sandbox, &task), work);
}

#[test]
fn a_record_that_names_the_wrong_camp_is_corrected() {
    let sandbox = Sandbox::new();
    let (task, work) = busy(&sandbox);
    let record = format!("tasks/{}.json", task.id);
    sandbox.edit_state(&record, |record| record["camp_path"] = sandbox.repo.to_str().into());
    finds_and_repairs(&sandbox, "task has lost its camp");
    assert_eq!(Work::of(&sandbox, &task), work);
}

#[test]
fn work_in_an_idle_camp_gets_a_task_unless_it_has_been_taken_out() {
    let sandbox = Sandbox::new();
    sandbox.vx(["camp", "warm", "2"]).ok();
    let [kept, undone] = [0, 1].map(|at| sandbox.camps()[at]["path"].as_str().unwrap().to_owned());
    sandbox.sh(&format!("{}; touch loose", commit("mine"))).within(&kept).ok();
    sandbox.sh("touch loose").within(&undone).ok();
    sandbox.vx(["camp", "gc", "--all"]).ok();
    sandbox.sh("rm loose").within(&undone).ok();
    let before = files(kept.as_ref());

    finds_and_repairs(&sandbox, &format!("somebody has worked in the idle camp {kept}"));

    assert_eq!(sandbox.camp_states(), ["leased", "idle"]);
    assert_eq!(files(kept.as_ref()), before);
    let name = sandbox.camps()[0]["task_name"].as_str().unwrap().to_owned();
    let said = sandbox.vx(["strike", &name]).refused();
    assert!(said.contains("lacks: \"Add mine\"") && said.contains("committed: loose"), "{said}");
}

#[test]
fn a_copy_does_not_claim_the_originals_branches() {
    let mut sandbox = Sandbox::new();
    busy(&sandbox);
    sandbox.sh("cp -a . ../copy").ok();
    sandbox.repo = sandbox.root().join("copy");
    assert_eq!(findings(&sandbox), [""; 0]);
}
