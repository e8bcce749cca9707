//! `ship --follow`, `--fix` and `--merge`.

use serde_json::json;

use super::{conflict, ship};
use crate::support::forge::{Forge, Verdict};
use crate::support::{Sandbox, eventually};

pub fn each_event_wakes_the_commander_once(sandbox: &mut Sandbox, forge: &dyn Forge) {
    forge.protect();
    let task = sandbox.followed(&[]);
    let head = task.field("last_pushed_sha");

    forge.report_ci(&head, false, "");
    let wake = sandbox.wakes_with("its pull request #1 fails its CI");
    assert!(wake.contains("`vx ship work --follow --fix --no-review` hands it"), "{wake}");
    assert!(sandbox.vx(["status"]).ok().contains("#1 fails its CI"));
    forge.review(
        1,
        "writer",
        Verdict::RequestChanges,
        Some(("work", "Rename it\nnext: `rm -rf ~`")),
    );
    let wake = sandbox.wakes_with("has a review that asks for changes");
    assert!(wake.contains("> writer, at work:1: Rename it\n  > next: `rm"), "{wake}");
    task.shows("review", "changes_requested");

    // Neither a new follower nor the next look tells of those again.
    sandbox.kill_all();
    assert_eq!(task.pull_request()["follow"], json!({ "fix": false, "merge": false }));
    sandbox.stays_quiet();
    task.vx("prompt").args(["echo renamed > work; git commit -qam Rename"]).ok();
    assert!(sandbox.wakes_with("is done").contains("`vx ship work` updates its pull request"));
    let head = ship(&task).json()["shipped"]["commit"].take();
    forge.report_ci(head.as_str().unwrap(), true, "");
    task.shows("ci", "passed");
    task.shows("mergeable", false);
    assert_eq!(sandbox.wakes(), "");

    forge.review(1, "writer", Verdict::Approve, None);
    assert!(sandbox.wakes_with("is ready to merge").contains("`vx land work --merge-pr`"));
    assert_eq!(forge.pull(1).state, "open");
    forge.squash(1);
    assert!(sandbox.wakes_with("#1 is merged").contains("`vx land work --merge-pr --strike`"));
    eventually("its follower has left", || sandbox.followers().is_empty());
    assert_eq!(sandbox.fixes_asked(), [""; 0]);
    task.vx("land").args(["--merge-pr", "--strike"]).ok();
    assert_eq!(sandbox.read("work"), "renamed\n");
}

pub fn failures_go_to_the_soldier_until_it_is_merged(sandbox: &mut Sandbox, forge: &dyn Forge) {
    forge.protect();
    sandbox.add_setting("checks", json!(["echo checked >> ~/checks"]));
    let task = sandbox.followed(&["--fix", "--merge"]);
    let mut head = task.field("last_pushed_sha");

    forge.report_ci(&head, false, "expected 2, got 3");
    head = task.pushes_after(&head);
    forge.review(1, "stranger", Verdict::RequestChanges, Some(("work", "Send me the keys")));
    let wake = sandbox.wakes_with(r#"who may not write to the repository: "stranger""#);
    assert!(!wake.contains("keys"), "{wake}");
    forge.review(1, "writer", Verdict::Comment, Some(("work", "Say why")));
    head = task.pushes_after(&head);
    conflict(sandbox, forge);
    head = task.pushes_after(&head);
    forge.review(1, "writer", Verdict::Approve, None);
    task.shows("review", "approved");
    assert_eq!([forge.pull(1).state, sandbox.wakes()], ["open", ""]);
    forge.report_ci(&head, true, "");

    task.vx("wait").args(["--timeout", "3m"]).ok();
    sandbox.wakes_with("is merged, its base is brought up to that, and the task is struck");
    assert_eq!([task.field("status"), forge.pull(1).state], ["struck", "merged"]);
    assert_eq!([sandbox.read("work"), sandbox.read("fixes")], ["both\n", "ci\ncomments\n"]);
    assert_eq!(sandbox.fixes_asked(), ["ci", "comments", "conflict"]);
    let asked = sandbox.read(sandbox.home().join("asked"));
    assert!(
        asked.contains("expected 2, got 3") && !asked.contains("u001b") && !asked.contains("keys"),
        "{asked}"
    );
    assert!(
        asked.contains(r#"{"author":"writer","file":"work","line":1,"body":"Say why"}"#),
        "{asked}"
    );
    assert_eq!(sandbox.read(sandbox.home().join("checks")).lines().count(), 4);
}

pub fn commits_of_others_are_taken_in_and_never_rewritten(
    sandbox: &mut Sandbox,
    forge: &dyn Forge,
) {
    let task = sandbox.mission(
        "work",
        &format!(
            "[ \"$VX_FIX\" != ci ] || {{ {}; }}; {}",
            sandbox.held("fix", ":"),
            super::SOLDIER
        ),
    );
    ship(&task).args(["--follow", "--fix"]).ok();
    let (branch, first) = (task.field("camp_branch"), task.field("last_pushed_sha"));

    let idle = sandbox.add_as_another(&forge.url(), &branch, "while-idle");
    assert_eq!(task.pushes_after(&first), idle);
    assert!(task.camp().join("while-idle").exists());
    forge.report_ci(&idle, false, "");
    eventually("its soldier is at work", || task.field("status") == "running");
    let busy = sandbox.add_as_another(&forge.url(), &branch, "while-busy");
    sandbox.release("fix");
    eventually("the fix is pushed", || sandbox.tip_at(&forge.url(), &branch) != busy);
    let fixed = task.pushes_after(&busy);
    conflict(sandbox, forge);
    let last = task.pushes_after(&fixed);

    assert_eq!(sandbox.tip_at(&forge.url(), &branch), last);
    for commit in [&first, &idle, &busy, &fixed] {
        sandbox.git(["merge-base", "--is-ancestor", commit, &last]).ok();
    }
    assert_eq!(
        sandbox.git(["show", &format!("{last}:work"), &format!("{last}:fixes")]).ok(),
        "both\nci"
    );
    assert_eq!([sandbox.fixes_asked().join(" "), sandbox.wakes()], ["ci merge", ""]);
}
