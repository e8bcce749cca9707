//! Repositories with a history, and words that were wrong.

use serde_json::json;

use crate::support::{Sandbox, commit};

#[test]
#[ignore = "needs git-crypt"]
fn a_repository_that_git_crypt_has_unlocked_has_plain_text_in_a_camp_and_none_in_a_commit() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitattributes", "vault filter=git-crypt diff=git-crypt\n");
    sandbox.sh("git-crypt init; echo plain > vault; git add .; git commit -qm Vault").ok();

    for word in ["first", "second"] {
        let task = sandbox.mission(
            word,
            &format!("grep -q plain vault && echo {word} >> vault && git commit -qam More"),
        );
        sandbox.sh(&commit(word)).ok();
        task.vx("land").args(["--strike"]).ok();
    }

    assert_eq!(sandbox.read("vault"), "plain\nfirst\nsecond\n");
    assert!(!sandbox.git(["cat-file", "blob", "main:vault"]).ok().contains("first"));
    assert_eq!(sandbox.vx(["camp", "list"]).json()["camps"][0]["state"], "idle");
}

#[test]
fn a_filter_finds_its_state_in_a_camp_and_one_that_fails_there_is_named_with_nothing_left() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitattributes", "README filter=vault\n");
    let filter = "test -e $(git rev-parse --git-dir)/own-tool/key && cat";
    for (key, value) in [("smudge", filter), ("clean", "cat"), ("required", "true")] {
        sandbox.git(["config", &format!("filter.vault.{key}"), value]).ok();
    }
    sandbox.sh("git add .; git commit -qm Filter").ok();

    let refusal = sandbox.dispatching("work", &commit("a")).refused();
    assert!(refusal.contains("the filter `vault` does not work in a new worktree"), "{refusal}");
    assert_eq!(
        sandbox.sh("git branch --list 'vexillum/*'; ls .git/worktrees; vx camp list -q").ok(),
        ""
    );

    sandbox.write(".git/own-tool/key", "");
    sandbox.mission("work", &commit("a"));
}

#[test]
fn a_camp_whose_git_file_a_tool_has_turned_into_a_link_is_still_a_camp() {
    let sandbox = Sandbox::new();
    let relink = "own=$(git rev-parse --absolute-git-dir); rm .git; ln -s $own .git";
    for name in ["first", "second"] {
        let task = sandbox.mission(name, &format!("{relink}; {}", commit(name)));
        sandbox.sh(&commit(&format!("after-{name}"))).ok();
        task.vx("land").ok();
        assert_eq!(task.vx("strike").json()["struck"][0]["camp"], "pooled");
    }
}

/// A repository with a CRLF file from before the rule that asks for LF.
fn with_old_line_ends() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old.csv", "a\r\nb\r\n");
    sandbox.sh("touch -t 200001010000 old.csv; git add .; git commit -qm Data").ok();
    sandbox.sh("echo '*.csv text eol=lf' > .gitattributes; git add .gitattributes; git commit -qm Rule").ok();
    sandbox
}

#[test]
fn a_file_that_git_calls_modified_in_every_checkout_is_nobodys_work() {
    let sandbox = with_old_line_ends();
    for name in ["first", "second"] {
        // With a new time, git reads it again.
        let task = sandbox.mission(name, &format!("{}; touch old.csv", commit(name)));
        sandbox.sh(&commit(&format!("after-{name}"))).ok();
        assert_eq!(task.vx("diff").json()["files"].as_array().unwrap().len(), 1);

        task.vx("land").ok();

        assert_eq!(task.vx("strike").json()["struck"][0]["camp"], "pooled");
    }
    assert_eq!(sandbox.vx(["camp", "list"]).json()["camps"].as_array().unwrap().len(), 1);
    assert_eq!(sandbox.git(["log", "--format=%s", "old.csv"]).ok(), "Data");
}

#[test]
fn an_edit_of_such_a_file_is_work() {
    let sandbox = with_old_line_ends();
    let task =
        sandbox.mission("work", &format!("{}; printf 'a\\r\\nc\\r\\n' > old.csv", commit("a")));
    assert!(task.vx("land").refused().contains("uncommitted work in old.csv"));
}

#[test]
fn a_branch_called_vexillum_is_named_with_the_way_out() {
    for packing in [":", "git pack-refs --all"] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("git branch vexillum; {packing}")).ok();

        let refusal = sandbox.dispatching("work", &commit("a")).refused();

        assert_eq!(sandbox.vx(["status"]).json()["tasks"], json!([]));
        assert!(sandbox.findings("repository")[0].contains("your branch vexillum"));
        sandbox.sh(refusal.split('`').nth(1).expect(&refusal)).ok();
        sandbox.mission("work", &commit("a"));
    }
}

#[test]
fn the_files_of_a_mission_are_counted_as_its_diff_counts_them() {
    let sandbox = Sandbox::new();
    let renamed = sandbox.mission("renamed", "git mv README READ; git commit -qm Rename");
    let merging = format!("{}; {}", commit("a"), sandbox.held("go", "git merge -q --no-edit main"));
    let merged = sandbox.dispatch("merged", &merging);
    sandbox.sh(&commit("mine")).ok();
    sandbox.release("go");
    merged.settles_as("done");

    for task in [renamed, merged] {
        assert_eq!(task.vx("diff").json()["files"].as_array().unwrap().len(), 1);
        assert!(task.field("reason").ends_with(", 1 file changed"), "{}", task.field("reason"));
    }
}

#[test]
fn strike_landed_takes_the_tasks_that_were_sent_to_other_projects() {
    let sandbox = Sandbox::new();
    let other = sandbox.make_repo("other");
    for name in ["landed", "merged", "open"] {
        let task =
            sandbox.task(sandbox.dispatching(name, &commit(name)).args(["--project", "../other"]));
        let branch = task.settles_as("done")["camp_branch"].take();
        match name {
            "landed" => drop(task.vx("land").ok()),
            "merged" => drop(sandbox.git(["merge", branch.as_str().unwrap()]).within(&other).ok()),
            _ => {}
        }
    }

    sandbox.vx(["strike", "--landed"]).ok();

    let left = sandbox.vx(["status"]).json()["tasks"].take();
    assert_eq!((left.as_array().unwrap().len(), &left[0]["name"]), (1, &json!("open")));
}

#[test]
fn a_quota_that_is_not_the_disks_gets_no_hint_about_the_disk() {
    let sandbox = Sandbox::new();
    sandbox.check_with("echo 'write: No space left on device'; false");
    let task = sandbox.mission("work", &commit("work"));
    sandbox.sh(&commit("mine")).ok();
    sandbox.write_script(
        ".git/hooks/pre-rebase",
        "mkdir $HOME/once || exit 0; echo 'API: Quota exceeded'; false",
    );

    for cause in ["Quota exceeded", "No space left"] {
        let refusal = task.vx("land").refused();
        assert!(refusal.contains(cause) && !refusal.contains("make room"), "{refusal}");
    }
}

#[test]
fn a_soldier_that_commits_everything_does_not_commit_such_a_file() {
    let sandbox = with_old_line_ends();
    sandbox.mission("work", "echo more >> README; git commit -qam More").vx("land").ok();
    assert_eq!(sandbox.git(["show", "--format=", "--name-only"]).ok(), "README");
}

#[test]
fn land_commit_takes_edits_that_git_has_been_told_not_to_look_for() {
    let sandbox = Sandbox::new();
    sandbox.git(["config", "core.ignoreStat", "true"]).ok();
    let task = sandbox.mission("work", &format!("{}; echo more >> a", commit("a")));
    task.vx("land").args(["--commit"]).ok();
    assert_eq!(sandbox.read("a"), "a\nmore\n");
}
