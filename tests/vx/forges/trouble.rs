//! What can go wrong around a followed pull request.

use std::fs;
use std::time::Duration;

use walkdir::WalkDir;

use super::{SOLDIER, ship};
use crate::support::forge::Forge;
use crate::support::{Sandbox, eventually};

pub fn an_outage_and_an_expired_token_each_wake_once(sandbox: &mut Sandbox, forge: &dyn Forge) {
    let mut clock = sandbox.fake_clock();
    sandbox.set_env("VX_LOG", "debug");
    forge.protect();
    let (task, token) = (sandbox.followed(&["--fix"]), forge.token());
    let head = task.field("last_pushed_sha");

    forge.set_down(true);
    task.logs("cannot follow its pull request for now");
    assert_eq!(sandbox.wakes(), "");
    assert!(
        sandbox
            .wakes_in_time(&mut clock, "cannot be followed for now")
            .contains("vx tries again by itself")
    );
    forge.report_ci(&head, false, "");
    clock.advance(Duration::from_mins(10));
    sandbox.stays_quiet();

    forge.set_down(false);
    clock.advance(Duration::from_mins(10));
    task.pushes_after(&head);
    forge.expire_token();
    let wake = sandbox.wakes_with("refuses the login, which may have expired");
    assert!(wake.contains("auth login") || wake.contains("set GITEA_TOKEN"), "{wake}");
    clock.advance(Duration::from_mins(10));
    sandbox.stays_quiet();
    assert_eq!(sandbox.fixes_asked(), ["ci"]);

    let files = WalkDir::new(sandbox.vx_home()).into_iter().flatten();
    let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
    let mut texts = texts.chain(sandbox.processes().into_iter().map(|(_, line)| line));
    assert!(texts.all(|text| !text.contains(&token)));
}

pub fn a_closed_pull_request_and_a_deleted_branch_lose_nothing(
    sandbox: &mut Sandbox,
    forge: &dyn Forge,
) {
    let task = sandbox.mission("work", SOLDIER);
    let (branch, follow) = (task.field("camp_branch"), ["--follow", "--fix", "--merge"]);
    ship(&task).args(follow).args(["--draft"]).ok();
    ship(&task).args(["--title", "Anew"]).ok();
    let pull = forge.pull(1);
    assert_eq!((pull.is_draft, &*pull.title), (true, "Anew"));

    forge.close(1);
    assert!(
        sandbox
            .wakes_with("#1 was closed, and not merged")
            .contains("`vx ship work` opens it anew")
    );
    assert_eq!(
        [task.field("status").into(), task.pull_request()["state"].take()],
        ["shipped", "closed"]
    );
    eventually("its follower has left", || sandbox.followers().is_empty());

    ship(&task).args(follow).ok();
    sandbox.git(["push", "-q", &forge.url(), "--delete", &branch]).ok();
    sandbox.wakes_with("#2 has lost its branch, which was deleted");
    eventually("its follower has left", || sandbox.followers().is_empty());
    assert_eq!(sandbox.wakes(), "");

    ship(&task).ok();
    assert_eq!(sandbox.tip_at(&forge.url(), &branch), sandbox.id_of(&branch));
    assert_eq!(task.pull_request()["state"], "open");
}
