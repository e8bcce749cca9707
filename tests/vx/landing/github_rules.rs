//! Pull requests under GitHub's own rules: protection, forks, transfers, and answers that lag.

use std::path::PathBuf;
use std::{fs, thread};

use serde_json::{Value, json};

use super::ship::{follow_up, hosted, ship};
use crate::support::{Call, Sandbox, TaskRef, commit, eventually};

const FORK: &str = "git clone -q --bare . ../github/me/app.git";

fn merge(task: &TaskRef) -> Call {
    task.vx("land").args(["--merge-pr"])
}

/// The task's file, and what is in it.
fn stored(sandbox: &Sandbox, task: &TaskRef) -> (PathBuf, Value) {
    let path = sandbox.project_store().join(format!("tasks/{}.json", task.id));
    let record = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    (path, record)
}

#[test]
#[ignore = "needs gh"]
fn an_administrator_merges_past_no_rule() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("work"));
    ship(&task).args(["--draft"]).ok();
    assert!(merge(&task).refused().contains("it is a draft"));
    github.state().pulls[0]["draft"] = false.into();
    for (verdict, why) in
        [("blocked", "a required check"), ("behind", "up to date"), ("dirty", "it conflicts")]
    {
        github.state().verdict = verdict;
        assert!(merge(&task).refused().contains(why), "{verdict}");
    }
    github.state().verdict = "unstable";
    github.state().has_async_merge = false;
    github.state().rules = json!([{ "type": "merge_queue" }]);
    assert!(merge(&task).refused().contains("main has a merge queue"));
    assert_eq!(github.pulls()[0]["state"], "open");

    github.state().rules = json!([{ "type": "deletion" }]);
    github.state().has_base_just_moved = true;
    assert!(merge(&task).refused().contains("Base branch was modified"));
    assert!(merge(&task).exits(0).stderr.contains("is not required"));
}

#[test]
#[ignore = "needs gh"]
fn the_way_of_merging_is_one_that_the_branch_allows() {
    let (sandbox, github) = hosted();
    let linear = Some(json!({ "required_linear_history": { "enabled": true } }));
    let only_rebase =
        json!([{ "type": "pull_request", "parameters": { "allowed_merge_methods": ["rebase"] } }]);
    for (name, is_admin, protection, rules, subject) in [
        ("admin", true, linear.clone(), json!([]), "By squash"),
        ("member", false, linear, json!([]), "By squash"),
        ("linear", true, None, json!([{ "type": "required_linear_history" }]), "By squash"),
        ("limited", true, None, only_rebase, "By rebase"),
    ] {
        let mut state = github.state();
        (state.is_admin, state.protection, state.rules) = (is_admin, protection, rules);
        drop(state);
        let task = sandbox.mission(name, &commit(name));
        ship(&task).ok();
        if name == "limited" {
            assert!(merge(&task).args(["--squash"]).refused().contains("main allows no squash"));
        }
        merge(&task).ok();
        assert_eq!(sandbox.git(["log", "-1", "--format=%s"]).ok(), subject, "{name}");
    }
}

#[test]
#[ignore = "needs gh"]
fn a_merge_waits_until_github_has_seen_the_push_and_keeps_the_real_commit() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("work"));
    ship(&task).ok();
    let before = github.pulls()[0].clone();
    follow_up(&task, &commit("more"));
    ship(&task).ok();
    let mut state = github.state();
    (state.pulls[0], state.lag) = (before, 2);
    drop(state);

    merge(&task).ok();

    assert_eq!(sandbox.read("more"), "more\n");
    assert_eq!(
        stored(&sandbox, &task).1["internal"]["landing"]["merge_commit"],
        sandbox.id_of("main")
    );
}

#[test]
#[ignore = "needs gh"]
fn a_turn_that_begins_during_the_merge_is_not_called_landed() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("work"));
    ship(&task).ok();
    // What a turn in its pane leaves, since that takes no lock.
    let (path, mut record) = stored(&sandbox, &task);
    record["status"] = "done".into();
    record["internal"]["epoch"] = (record["internal"]["epoch"].as_u64().unwrap() + 2).into();
    github.state().during_merge =
        Some(Box::new(move || fs::write(path, record.to_string()).unwrap()));

    assert!(merge(&task).refused().contains("is merged, but its soldier was set going"));
    assert_eq!(task.field("status"), "done");
}

#[test]
#[ignore = "needs gh"]
fn after_a_squash_the_next_pull_request_holds_only_what_is_new() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &format!("{}; {}", commit("one"), commit("two")));
    ship(&task).ok();
    github.merge(1, "squash");
    assert!(ship(&task).refused().contains("is merged, and it has nothing new"));
    follow_up(&task, &commit("three"));
    github.state().objection = Some("Not now");
    ship(&task).refused();
    github.state().objection = None;
    assert!(merge(&task).refused().contains("was merged without its newest commits"));

    assert_eq!(ship(&task).json()["shipped"]["created"], true);

    assert_eq!(github.git(&["log", "--format=%s", "main..refs/pull/2/head"]), "Add three");
    assert_eq!(github.pulls()[1]["title"], "Add three");
    merge(&task).ok();
    assert_eq!(sandbox.sh("cat one two three").ok(), "one\ntwo\nthree");
}

#[test]
#[ignore = "needs gh"]
fn work_that_somebody_has_rebased_and_merged_is_not_shipped_twice() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("one"));
    ship(&task).ok();
    let branch = task.field("camp_branch");
    let again =
        github.git(&["commit-tree", &format!("{branch}^{{tree}}"), "-p", "main", "-m", "Again"]);
    github.git(&["branch", "-f", &branch, &again]);
    github.merge(1, "squash");
    assert!(ship(&task).refused().contains("it has nothing new"));
    follow_up(&task, &commit("two"));

    ship(&task).ok();

    assert_eq!(github.git(&["log", "--format=%s", "main..refs/pull/2/head"]), "Add two");
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_that_is_merged_during_the_checks_gets_no_twin() {
    let (sandbox, github) = hosted();
    let task = sandbox.mission("work", &commit("one"));
    ship(&task).ok();
    follow_up(&task, &commit("two"));
    sandbox.require(&[&sandbox.held("gate", "true")]);

    let refusal = thread::scope(|scope| {
        let shipping = scope.spawn(|| ship(&task).refused());
        eventually("the checks run", || task.record()["phase"] == "checking");
        github.merge(1, "squash");
        sandbox.release("gate");
        shipping.join().unwrap()
    });

    assert!(refusal.contains("was merged meanwhile"), "{refusal}");
    assert_eq!(github.pulls().len(), 1);
}

#[test]
#[ignore = "needs gh"]
fn after_gh_repo_fork_the_branch_goes_to_the_fork() {
    let (sandbox, github) = hosted();
    github.state().may_push = false;
    let remotes =
        "git remote rename origin upstream; git remote add origin git@github.localhost:me/app.git";
    sandbox.sh(&format!("{FORK}; {remotes}")).ok();
    let task = sandbox.mission("work", &commit("work"));

    ship(&task).ok();

    assert_eq!(github.pulls()[0]["head"]["label"], format!("me:{}", task.field("camp_branch")));
    assert_eq!(github.git(&["branch"]), "* main");
}

#[test]
#[ignore = "needs gh"]
fn from_the_clone_of_a_fork_the_pull_request_goes_upstream_unless_the_fork_is_chosen() {
    let (sandbox, github) = hosted();
    sandbox.sh(&format!("{FORK}; git remote set-url origin git@github.localhost:me/app.git")).ok();
    let task = sandbox.mission("work", &commit("work"));

    assert!(ship(&task).exits(0).stderr.contains("the pull request goes to acme/app"));
    assert_eq!(github.pulls()[0]["head"]["label"], format!("me:{}", task.field("camp_branch")));
    merge(&task).ok();
    assert_eq!(sandbox.id_of("main"), github.git(&["rev-parse", "main"]));

    sandbox.git(["config", "remote.origin.gh-resolved", "base"]).ok();
    // The stand-in has no pull requests in the fork.
    assert!(ship(&sandbox.mission("own", &commit("own"))).refused().contains("Not Found"));
    assert_eq!(github.pulls().len(), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_repository_that_was_transferred_works_by_its_old_address() {
    let (sandbox, github) = hosted();
    github.state().old_slugs = vec!["former/app"];
    sandbox.sh("ln -s acme ../github/former; git remote set-url origin git@github.localhost:former/app.git").ok();
    let task = sandbox.mission("work", &commit("work"));

    ship(&task).ok();
    let (path, mut record) = stored(&sandbox, &task);
    record["pr_url"] = "http://github.localhost/former/app/pull/1".into();
    fs::write(path, record.to_string()).unwrap();
    merge(&task).ok();

    assert_eq!(sandbox.read("work"), "work\n");
}
