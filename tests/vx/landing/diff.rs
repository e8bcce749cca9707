//! `vx diff`.

use serde_json::json;

use super::edit;
use crate::support::{Sandbox, commit};

#[test]
fn the_patch_holds_uncommitted_and_untracked_work_and_nothing_of_the_base() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/info/exclude", "ignored\n");
    let loose = "git mv README 'léeme'; echo more >> work; echo new | tee new > ignored";
    let task = sandbox.mission("work", &format!("{}; {loose}", commit("work")));
    sandbox.sh(&commit("other")).ok();
    let before = sandbox.state_of(&task);

    insta::assert_snapshot!(task.vx("diff").args(["--stat"]).run(), @r"
    [exit 0]
    [stdout]
    FILE            ADDED  REMOVED
    README → léeme  +0     -0
    new             +1     -0
    work            +2     -0
    1 commit, 3 files changed, +3 -0
    [stderr]
    hint: some of this is not committed
    ");
    sandbox.git(["apply"]).stdin(task.vx("diff").exits(0).stdout).ok();
    assert_eq!(sandbox.sh("ls; cat work").ok(), "léeme\nnew\nother\nwork\nwork\nmore");
    assert_eq!(sandbox.state_of(&task), before);
}

#[test]
fn whatever_is_done_to_the_files_the_patch_is_that_of_staging_them_all() {
    let sandbox = Sandbox::new();
    let files = "mkdir -p dir gone/deep linked; echo x | tee dir/a gone/deep/a linked/a file kept run > hidden
        printf 'a\\r\\n' > crlf; chmod +x run; git add .; git commit -qm Files
        git config core.fileMode false; git config core.autocrlf input";
    sandbox.sh(files).ok();
    let task = sandbox.dispatch(
        "work",
        "rm -r dir gone linked file; echo y > dir; mkdir file; echo y > file/a; ln -s file linked
        git rm -q --cached kept hidden; echo hidden > .gitignore; echo y | tee -a run > ':odd\nname'
        printf 'b\\r\\n' >> crlf; echo z > brief; git add brief; rm brief; git init -q nested",
    );
    task.settles_as("unconfirmed");

    let patch = task.vx("diff").ok();
    assert_eq!(
        patch,
        sandbox.sh("rm -rf nested; git add -A; git diff --cached").within(task.camp()).ok()
    );
}

#[test]
fn a_landed_or_struck_task_shows_what_it_brought() {
    let sandbox = Sandbox::new();
    let task = sandbox
        .mission("work", &format!("printf '\\0' > blob; git add blob; {}", edit("README", "new")));
    sandbox.sh(&commit("before")).ok();
    let patch = task.vx("diff").ok();
    task.vx("land").ok();
    let (start, tip) = (sandbox.id_of("main~"), sandbox.id_of("main"));
    sandbox.sh(&commit("after")).ok();

    assert_eq!(
        task.vx("diff").json(),
        json!({
            "schema_version": 1, "id": task.id, "start": start, "tip": tip, "uncommitted": false,
            "commits": [{
                "id": tip, "author": "Test <test@example.invalid>",
                "subject": "Set README to new", "message": "Set README to new\n",
            }],
            "files": [
                { "path": "README", "renamed_from": null, "added": 1, "removed": 1 },
                { "path": "blob", "renamed_from": null, "added": null, "removed": null },
            ],
            "patch": format!("{patch}\n"),
        })
    );
    task.vx("strike").ok();
    assert_eq!(task.vx("diff").ok(), patch);
}

#[test]
fn a_task_with_no_work_says_so() {
    let sandbox = Sandbox::new();
    let idle = sandbox.dispatch("idle", ":");
    idle.settles_as("unconfirmed");
    sandbox.sh(&commit("other")).ok();
    sandbox.git(["merge", "-q", "main"]).within(idle.camp()).ok();
    let outcome = idle.vx("diff").exits(0);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("", "idle has changed nothing.\n"));

    sandbox.dispatch("busy", &sandbox.held("never", ":"));
    let waiting = sandbox.task(sandbox.dispatching("waiting", ":").args(["--after", "busy"]));
    assert_eq!(waiting.vx("diff").refused(), "error: waiting is pending and has no branch\n");
}
