//! `--from`, `--with-changes`, and a base that only a remote has.

use serde_json::json;

use crate::support::{Sandbox, commit};

const CHECKOUT: &str =
    "git status --porcelain; git diff; git diff --cached; git rev-parse HEAD; git stash list";

/// Its remote has the branch `4.x`, which left main at the tag `v4`.
fn cloned() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = [
        "git init -q --bare ../remote; git remote add origin ../remote; git tag -am Four v4",
        "git switch -qc 4.x",
        &commit("old"),
        "git push -q origin 4.x; git switch -q main; git branch -qD 4.x",
        &["one", "two", "three"].map(commit).join("; "),
    ];
    sandbox.sh(&script.join("; ")).ok();
    sandbox
}

#[test]
fn a_mission_starts_from_any_commit_and_only_its_own_work_lands() {
    for from in ["origin/4.x", "v4", "HEAD~3", ":/First"] {
        let sandbox = cloned();
        let script = format!("test ! -e one && {}", commit("work"));
        let sent = sandbox.dispatching("work", &script).args(["--from", from, "--json"]).exits(0);
        assert_eq!(sent.stderr.contains("main lacks 1 commit"), from == "origin/4.x", "{sent}");
        sandbox.sh("vx wait && vx redispatch work && vx wait").ok();

        sandbox.vx(["land", "work", "--strike"]).ok();

        assert_eq!(sandbox.subjects_on("main"), ["Add one", "Add two", "Add three", "Add work"]);
    }
}

#[test]
fn a_remotes_branch_as_the_base_gets_a_local_one_that_follows_it() {
    let sandbox = cloned();
    let send = |name| sandbox.dispatching(name, &commit(name)).args(["--base", "origin/4.x"]);
    sandbox.refuses(send("a").args(["--after", "nobody"]), "nobody");

    assert_eq!(sandbox.task(send("a")).settles_as("done")["camp_base"], "4.x");
    sandbox.vx(["land", "a"]).ok();

    assert_eq!(sandbox.subjects_on("4.x"), ["Add old", "Add a"]);
    assert_eq!(sandbox.git(["rev-parse", "--abbrev-ref", "4.x@{u}"]).ok(), "origin/4.x");
    sandbox.git(["push", "-qf", "origin", "main:4.x"]).ok();
    assert!(send("b").exits(0).stderr.contains("your own 4.x, which lacks 3 commits"));
}

#[test]
fn what_is_no_place_to_start_or_to_land_says_what_would_be() {
    let sandbox = cloned();
    sandbox.sh("git switch -q --orphan pages; git commit -q --allow-empty -m Pages; git switch -q main").ok();
    sandbox
        .task(sandbox.dispatching("a", &commit("a")).args(["--branch", "mine"]))
        .settles_as("done");

    for (flags, words) in [
        (["--base", "v4"], "`--from v4` starts from it"),
        (["--base", "HEAD~3"], "`--from HEAD~3` starts from it"),
        (["--base", "4.x"], "`--base origin/4.x` makes the branch"),
        (["--from", "v9"], "there is no commit v9"),
        (["--from", "HEAD:README"], "there is no commit"),
        (["--from", "pages"], "shares no history with main"),
        (["--branch", "main"], "main is its base"),
        (["--branch", "4.x"], "origin/4.x exists already"),
        (["--branch", "mine"], "mine is the branch of a already"),
    ] {
        sandbox.refuses(sandbox.dispatching("new", "true").args(flags), words);
    }
    for pattern in ["feature/{title}", "two words"] {
        sandbox.configure(&json!({ "branch": pattern }));
        assert!(sandbox.dispatching("new", "true").refused().contains(pattern));
    }
}

fn with_changes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{}; echo secret > .git/info/exclude", commit("gone"))).ok();
    sandbox.sh("echo edit >> README; rm gone; echo x | tee staged new secret; git add staged").ok();
    sandbox
}

#[test]
fn uncommitted_work_goes_along_and_the_checkout_stays_as_it_is() {
    let sandbox = with_changes();
    let before = sandbox.sh(CHECKOUT).ok();
    sandbox.configure(&json!({ "max_soldiers": 1 }));
    sandbox.dispatch("first", &sandbox.held("go", "true"));
    let script = format!("grep -q edit README && ls > ~/saw && {}", commit("work"));

    let sent = sandbox.dispatching("work", &script).args(["--with-changes"]).exits(0);

    assert!(sent.stderr.contains("your changes to") && !sent.stderr.contains("secret"), "{sent}");
    sandbox.git(["gc", "-q", "--prune=now"]).ok();
    sandbox.release("go");
    sandbox.sh("vx wait work && vx strike --discard work && vx restore work").ok();
    assert_eq!(sandbox.read(sandbox.home().join("saw")), "README\nnew\nstaged\n");
    assert_eq!(sandbox.sh(CHECKOUT).ok(), before);
    sandbox.refuses(sandbox.vx(["land", "work"]), "it has a copy of your changes");
    assert_eq!(sandbox.sh(CHECKOUT).ok(), before);
}

#[test]
fn the_changes_land_once_whether_the_user_commits_them_or_puts_them_aside() {
    let script = format!("echo more >> README; git add .; {}", commit("work"));
    for (own_part, subject) in
        [("git add -A; git commit -qm Mine", "Mine"), ("git stash -qu", "Add work in progress")]
    {
        let sandbox = with_changes();
        let task = sandbox.task(sandbox.dispatching("work", &script).args(["--with-changes"]));
        task.settles_as("done");
        task.vx("redispatch").ok();
        task.settles_as("done");
        sandbox.sh(own_part).ok();
        assert_eq!(sandbox.vx(["radar"]).json()["conflicts"], json!([]));

        task.vx("land").ok();

        assert_eq!(sandbox.subjects_on("main"), ["Add gone", subject, "Add work"]);
        assert_eq!(sandbox.sh("git status -s; grep -c edit README").ok(), "1");
    }
}

#[test]
fn a_squash_is_named_for_the_work_and_has_the_users_changes_too() {
    let sandbox = with_changes();
    let task = sandbox.task(sandbox.dispatching("work", &commit("work")).args(["--with-changes"]));
    task.settles_as("done");
    sandbox.sh("git stash -qu").ok();

    task.vx("land").args(["--squash"]).ok();

    assert_eq!(sandbox.subjects_on("main"), ["Add gone", "Add work"]);
    assert_eq!(sandbox.sh("ls new work").ok(), "new\nwork");
}

#[test]
fn the_users_changes_are_no_work_of_the_soldiers() {
    let sandbox = with_changes();
    let send = |name, script| sandbox.dispatching(name, script).args(["--with-changes"]);

    sandbox.task(send("idle", "true")).settles_as("unconfirmed");
    let scout = sandbox.task(send("scout", "cat new > $VX_REPORT").args(["--kind", "scout"]));

    scout.settles_as("done");
    scout.vx("strike").ok();
}

#[test]
fn a_chosen_start_is_said_to_lack_the_work_that_it_waits_for() {
    let sandbox = cloned();
    sandbox.mission("first", &commit("a"));
    let warnings = |name, flags: &[&str]| {
        sandbox.dispatching(name, "true").args(["--after", "first"]).args(flags).exits(0).stderr
    };

    assert!(warnings("tagged", &["--from", "v4"]).contains("gets none of that work"));
    assert!(warnings("changed", &["--with-changes"]).contains("gets none of that work"));
    assert!(!warnings("plain", &[]).contains("gets none of that work"));
}
