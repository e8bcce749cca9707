//! What a follower does alike on each forge, and so is tested on one.

use std::thread;

use nix::sys::signal::{Signal, kill};
use serde_json::{Value, json};

use super::{SOLDIER, on, ship};
use crate::support::forge::{Forge, StandIn, Verdict};
use crate::support::model::{Model, say, shell};
use crate::support::{commit, eventually, poll};

#[test]
#[ignore = "needs gh"]
fn the_commander_is_woken_after_the_last_round_and_for_a_fix_that_changes_nothing() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.followed(&["--fix", "--max-rounds", "1"]);
    let mut head = task.field("last_pushed_sha");
    github.report_ci(&head, false, "");
    head = task.pushes_after(&head);
    github.report_ci(&head, false, "");
    assert!(sandbox.wakes_with("fails its CI").contains("has had its rounds"));
    assert_eq!(sandbox.vx(["digest"]).json()["waiting"][0]["name"], "work");

    sandbox.write(sandbox.home().join("idle"), "");
    assert!(
        ship(&task)
            .args(["--follow", "--fix"])
            .ok()
            .starts_with("Following the pull request of work")
    );
    assert!(sandbox.wakes_with("has changed nothing").contains("> That is all."));
    sandbox.stays_quiet();
    assert_eq!([task.field("status"), sandbox.fixes_asked().join(" ")], ["shipped", "ci ci"]);

    std::fs::remove_file(sandbox.home().join("idle")).unwrap();
    ship(&task).args(["--follow", "--fix"]).ok();
    task.pushes_after(&head);
}

#[test]
#[ignore = "needs gh"]
fn a_fix_that_fails_the_checks_is_never_pushed() {
    let (sandbox, github) = on(StandIn::github);
    sandbox.configure(&json!({ "checks": ["test ! -e fixes"] }));
    let task = sandbox.followed(&["--fix", "--merge"]);
    let head = task.field("last_pushed_sha");
    github.report_ci(&head, false, "");

    assert!(sandbox.wakes_with("could not be fixed").contains("the check `test ! -e fixes`"));
    assert_eq!(sandbox.fixes_asked(), ["ci", "check"]);
    assert_eq!(github.git(&["rev-parse", &task.field("camp_branch")]), head);
}

#[test]
#[ignore = "needs gh"]
fn stop_and_strike_end_the_following_and_a_follower_that_is_lost_is_told_of() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.followed(&["--merge"]);
    eventually("it has a standby", || sandbox.follower_and_standby().is_some());
    assert_eq!(sandbox.vx(["digest"]).json()["under_way"][0]["name"], "work");
    assert_eq!(task.vx("stop").ok(), "Stopped following the pull request of work");
    eventually("its follower has left", || sandbox.followers().is_empty());
    assert_eq!(task.pull_request()["follow"], Value::Null);

    for _ in 0..2 {
        ship(&task).args(["--follow"]).ok();
    }
    thread::sleep(super::A_FEW_LOOKS / 2);
    let both = poll(|| sandbox.follower_and_standby()).expect("only the last are left");
    for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
        for pid in both {
            kill(pid, signal).unwrap();
        }
    }
    let hook = sandbox.vx(["sentinel", "await", "--timeout", "3m"]).run();
    assert!(hook.to_string().contains("its follower was killed"), "{hook}");
    assert_eq!(task.pull_request()["follow"]["merge"], false);
    github.report_ci(&task.field("last_pushed_sha"), true, "");
    sandbox.wakes_with("is ready to merge");

    task.vx("strike").args(["--discard"]).ok();
    eventually("all have left", || {
        sandbox.followers().is_empty() && sandbox.processes_with(" sentinel").is_empty()
    });
    assert_eq!(github.pull(1).state, "open");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs gh"]
fn with_no_ci_it_is_merged_only_once_none_can_be_expected_and_a_base_in_the_way_is_told_of() {
    let (mut sandbox, github) = on(StandIn::github);
    let mut clock = sandbox.fake_clock();
    let task = sandbox.followed(&["--merge"]);
    task.shows("mergeable", true);
    sandbox.stays_quiet();
    assert_eq!(github.pull(1).state, "open");

    sandbox.write("work", "Not committed");
    let wake = sandbox.wakes_in_time(&mut clock, "is merged, but its base could not be brought up");
    assert!(wake.contains("`vx land work --merge-pr --strike`"), "{wake}");
    assert_eq!([sandbox.read("work"), task.field("status")], ["Not committed", "shipped"]);
}

#[test]
#[ignore = "needs gh"]
fn a_branch_that_must_be_up_to_date_is_rebased_with_no_soldier() {
    let (sandbox, github) = on(StandIn::github);
    github.state().verdict = "behind";
    let task = sandbox.followed(&["--fix", "--merge"]);
    let head = task.field("last_pushed_sha");
    let base = sandbox.add_as_another(&github.url(), "main", "other");
    github.report_ci(&head, true, "");

    let rebased = task.pushes_after(&head);
    assert_eq!(sandbox.id_of(&format!("{rebased}^")), base);
    github.report_ci(&rebased, true, "");
    sandbox.wakes_with("and the task is struck");
    assert_eq!(sandbox.fixes_asked(), [""; 0]);
}

#[test]
#[ignore = "needs gh"]
fn a_line_comment_holds_the_merge_and_outlasts_the_fix_of_a_conflict() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.followed(&["--merge"]);
    let head = task.field("last_pushed_sha");
    github.review(1, "writer", Verdict::Comment, Some(("work", "Say why")));
    github.report_ci(&head, true, "");
    sandbox.wakes_with("asks for changes");
    task.shows("ci", "passed");
    super::conflict(&sandbox, &github);
    sandbox.wakes_with("conflicts with its base");

    ship(&task).args(["--follow", "--fix"]).ok();
    eventually("both are seen to", || sandbox.fixes_asked() == ["conflict", "comments"]);
    assert_eq!(github.pull(1).state, "open");
}

#[test]
#[ignore = "needs gh"]
fn nothing_is_pushed_that_the_follower_has_not_asked_for() {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.mission(
        "work",
        &format!("[ -z \"$VX_FIX\" ] || exit 1; {}; {}", commit("work"), commit("secret")),
    );
    ship(&task).args(["--follow", "--fix"]).ok();
    let (branch, head) = (task.field("camp_branch"), task.field("last_pushed_sha"));
    github.git(&["branch", "-f", &branch, &format!("{head}^")]);
    let head = task.pushes_after(&head);
    assert!(!task.camp().join("secret").exists());

    github.report_ci(&head, false, "");
    sandbox.wakes_with("is failed");
    task.vx("prompt").args([commit("something-else")]).ok();
    sandbox.wakes_with("is done");
    sandbox.stays_quiet();
    assert_eq!(github.git(&["rev-parse", &branch]), head);
}

#[test]
#[ignore = "needs gh and bubblewrap"]
fn a_strangers_pull_request_brings_no_settings_home_and_no_words_into_a_hint() {
    let (sandbox, github) = on(StandIn::github);
    let (fork, branch) = (github.fork_as_stranger(), "x;touch${IFS}hit");
    let change =
        "mkdir .vexillum; echo {} > .vexillum/settings.json; git add .; git commit -qm Set";
    sandbox.push_as_another(&fork, &format!("'{branch}'"), change);
    let number = github.open_pull("stranger", branch).to_string();
    let task = sandbox.task(sandbox.dispatching("work", SOLDIER).args([
        "--pr",
        &number,
        "--permissions",
        "sandboxed",
    ]));
    task.settles_as("done");
    ship(&task).args(["--follow", "--fix"]).ok();
    assert!(
        task.vx("land")
            .args(["--merge-pr"])
            .refused()
            .contains("it changes .vexillum/settings.json")
    );

    sandbox.add_as_another(&fork, &format!("'{branch}'"), "later");
    sandbox.wakes_with("has new commits from a stranger's fork");
    let refusal = ship(&task).refused();
    assert!(
        refusal.lines().any(|line| line.starts_with("hint") && !line.contains("touch")),
        "{refusal}"
    );
    assert!(!task.camp().join("later").exists());
}

fn conflicts_are_resolved_by_a_rebase_and_then_by_a_merge(flags: [&str; 2]) {
    let (sandbox, github) = on(StandIn::github);
    let task = sandbox.task(sandbox.dispatching("work", SOLDIER).args(flags));
    task.settles_as("done");
    ship(&task).args(["--follow", "--fix", "--merge"]).ok();
    let mut head = task.field("last_pushed_sha");
    super::conflict(&sandbox, &github);
    head = task.pushes_after(&head);
    let theirs = sandbox.add_as_another(&github.url(), &task.field("camp_branch"), "theirs");
    head = task.pushes_after(&head);
    sandbox.push_as_another(&github.url(), "main", "echo again > work; git commit -qam Again");
    github.report_ci(&task.pushes_after(&head), true, "");

    sandbox.wakes_with("and the task is struck");
    sandbox.git(["merge-base", "--is-ancestor", &theirs, "main"]).ok();
    assert_eq!(sandbox.read("work"), "both\n");
}

#[test]
#[ignore = "needs gh and bubblewrap"]
fn a_sandboxed_soldier_resolves_both_kinds_of_conflict() {
    conflicts_are_resolved_by_a_rebase_and_then_by_a_merge(["--permissions", "sandboxed"]);
}

#[test]
#[ignore = "needs gh and tmux"]
fn a_soldier_in_a_pane_resolves_both_kinds_of_conflict() {
    conflicts_are_resolved_by_a_rebase_and_then_by_a_merge(["--backend", "tmux"]);
}

#[test]
#[ignore = "needs gh and Claude Code"]
fn a_guarded_claude_soldier_merges_the_base_into_a_branch_of_anothers_without_asking() {
    let (mut sandbox, github) = on(StandIn::github);
    let model = Model::start(|conversation| {
        let heard = conversation.heard();
        let merge =
            heard.split('`').find(|part| part.starts_with("git merge ")).unwrap_or_default();
        let resolve = [merge, "echo both > work", "git add work", "git commit --no-edit"];
        let work = vec![
            shell("echo mine > work"),
            shell("git add work && git commit -qm Work"),
            say("Done."),
        ];
        conversation
            .follow(&[("Go on", work), ("do not rebase or amend", resolve.map(shell).into())])
    });
    sandbox.install_agent("claude", &model);
    let theirs = sandbox.add_as_another(&github.url(), "topic", "theirs");
    let number = github.open_pull("writer", "topic").to_string();
    let task = sandbox.task(sandbox.vx(["dispatch", "--name", "work", "--pr", &number, "Go on"]));
    task.settles_as("done");
    ship(&task).args(["--follow", "--fix"]).ok();
    let head = task.field("last_pushed_sha");
    super::conflict(&sandbox, &github);

    task.pushes_after(&head);
    github.git(&["merge-base", "--is-ancestor", &theirs, "topic"]);
    assert_eq!(github.git(&["show", "topic:work"]), "both");
}
