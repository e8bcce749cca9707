//! Which commits land, and in what shape.

use super::edit;
use crate::support::{Sandbox, commit};

#[test]
fn a_commit_that_the_user_dropped_from_the_base_does_not_come_back() {
    let sandbox = Sandbox::new();
    sandbox.sh(&commit("mistake")).ok();
    let task = sandbox.mission("work", &commit("work"));
    sandbox.git(["reset", "-q", "--hard", "HEAD~"]).ok();
    task.vx("land").ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add work"]);
}

#[test]
fn nor_does_one_that_an_earlier_try_was_rebased_onto() {
    let sandbox = Sandbox::new();
    sandbox.require(&["test ! -e after-work"]);
    let task = sandbox.overtaken("work");
    task.vx("land").refused();
    sandbox.git(["reset", "-q", "--hard", "HEAD~"]).ok();
    task.vx("land").ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add work"]);
}

#[test]
fn nor_does_one_that_the_soldier_took_in() {
    for how in ["git rebase -q main", "git merge -q --no-edit main"] {
        let sandbox = Sandbox::new();
        let task = sandbox.overtaken("work");
        sandbox.sh(&format!("{how}; {}", commit("more"))).within(task.camp()).ok();
        sandbox.git(["reset", "-q", "--hard", "HEAD~"]).ok();
        task.vx("land").ok();
        assert_eq!(sandbox.subjects_on("main"), ["Add work", "Add more"], "{how}");
    }
}

#[test]
fn work_that_was_brought_in_by_hand_and_undone_lands_whole() {
    for how in [
        "git cherry-pick -x $b~; git revert --no-edit HEAD",
        "git merge -q $b~; git reset -q --hard HEAD~",
    ] {
        let sandbox = Sandbox::new();
        let task = sandbox.mission("work", &["one", "two"].map(commit).join("; "));
        sandbox.sh(&format!("b={}; {how}", task.field("camp_branch"))).ok();
        task.vx("land").ok();
        assert_eq!(sandbox.sh("cat one two").ok(), "one\ntwo", "{how}");
    }
}

#[test]
fn a_change_that_differs_only_in_whitespace_is_not_skipped() {
    let sandbox = Sandbox::new();
    let add = |line: &str| format!("echo '{line}' >> README; git commit -qam Call");
    let task = sandbox.mission("work", &add("call()"));
    sandbox.sh(&add("    call()")).ok();
    assert!(task.vx("land").refused().contains("conflicts with main in README"));
}

#[test]
fn a_struck_mission_is_in_its_own_base_only() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    task.vx("land").args(["--strike"]).ok();
    assert_eq!(task.vx("land").ok(), "work is in main already");
    assert!(task.vx("land").args(["--onto", "other"]).refused().contains("struck"));
}

#[test]
fn a_squash_that_fails_its_check_tells_where_the_branch_was() {
    let sandbox = Sandbox::new();
    sandbox.require(&["false"]);
    let task = sandbox.mission("work", &["one", "two"].map(commit).join("; "));
    let before = sandbox.id_of(&task.field("camp_branch"));
    let said = task.vx("land").args(["--squash"]).exits(1).stderr;
    assert!(said.contains(&format!("squashed; before, it was at {}", &before[..7])), "{said}");
}

#[test]
fn a_follow_up_lands_only_what_is_new() {
    let sandbox = Sandbox::new();
    let task = sandbox.overtaken("work");
    task.vx("land").ok();
    assert_eq!(task.vx("land").ok(), "work is in main already");
    sandbox.sh(&commit("between")).ok();
    task.vx("prompt").args([commit("more")]).ok();
    assert_eq!(task.settles_as("done")["reason"], "1 commit, 1 file changed");
    task.vx("strike").refused();

    // The first landing is undone, and stays so.
    sandbox.git(["rebase", "-q", "--onto", "HEAD~2", "HEAD~"]).ok();
    assert_eq!(task.vx("land").json()["landed"][0]["commits"], 1);
    assert_eq!(sandbox.subjects_on("main"), ["Add after-work", "Add between", "Add more"]);
    task.vx("strike").ok();
}

#[test]
fn a_landing_that_was_undone_can_be_made_again() {
    let sandbox = Sandbox::new();
    let task = sandbox.overtaken("work");
    task.vx("land").ok();
    sandbox.git(["reset", "-q", "--hard", "HEAD~"]).ok();
    task.vx("strike").refused();
    task.vx("land").ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add after-work", "Add work"]);
}

#[test]
fn work_that_was_brought_in_by_hand_counts_as_landed() {
    for how in [
        "git merge -q --no-edit $b",
        "git cherry-pick ..$b",
        "git merge --squash $b; git commit -qm All",
    ] {
        let sandbox = Sandbox::new();
        let task =
            sandbox.mission("work", &format!("{}; {}", edit("README", "1"), edit("README", "2")));
        sandbox.sh(&format!("{}; b={}; {how}", commit("other"), task.field("camp_branch"))).ok();
        let main = sandbox.id_of("main");

        assert_eq!(task.vx("land").ok(), "work is in main already", "{how}");
        assert_eq!((sandbox.id_of("main"), task.field("status")), (main, "landed".into()));
        task.vx("strike").ok();
    }
}

#[test]
fn onto_takes_the_missions_own_commits_to_another_branch() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("git switch -qc release; {}; git switch -q main", commit("old"))).ok();
    sandbox.sh(&commit("unreleased")).ok();
    let [there, back] = ["there", "back"].map(|name| sandbox.mission(name, &commit(name)));
    sandbox.require(&["test ! -e old -o ! -e back"]);
    assert!(
        there
            .vx("land")
            .args(["--onto", "nowhere"])
            .refused()
            .contains("no local branch called nowhere")
    );
    sandbox.vx(["land", "--all", "--onto", "release"]).refused();
    back.vx("land").ok();

    assert_eq!(sandbox.subjects_on("release"), ["Add old", "Add there"]);
    assert_eq!(sandbox.subjects_on("main"), ["Add unreleased", "Add back"]);
    assert_eq!(there.field("camp_base"), "release");
    sandbox.vx(["strike", "there", "back"]).ok();
}

#[test]
fn a_squash_is_one_commit_with_every_message_and_author() {
    let sandbox = Sandbox::new();
    let by = |name: &str| {
        format!("export GIT_AUTHOR_NAME={name} GIT_AUTHOR_EMAIL={name}@example.invalid")
    };
    let script = [by("one"), edit("README", "1"), by("two"), edit("README", "2")].join("; ");
    let task = sandbox.mission("work", &script);
    sandbox.sh(&edit("README", "clash")).ok();
    let before = sandbox.state_of(&task);
    task.vx("land").args(["--squash"]).refused();
    assert_eq!(sandbox.state_of(&task), before);

    sandbox.git(["revert", "--no-edit", "HEAD"]).ok();
    task.vx("land").args(["--squash", "--strike"]).ok();
    assert_eq!((sandbox.subjects_on("main").len(), sandbox.read("README")), (3, "2\n".into()));
    assert_eq!(
        sandbox.git(["log", "-1", "--format=%an, %cn: %B"]).ok(),
        "one, Test: Set README to 1\n\nSet README to 2\n\nCo-authored-by: two <two@example.invalid>"
    );
}

#[test]
fn a_change_made_in_a_merge_commit_is_never_dropped() {
    let sandbox = Sandbox::new();
    let task = sandbox.overtaken("work");
    let merge =
        "git merge -q --no-commit main; echo glue > glue; git add glue; git commit -qm Merge";
    sandbox.sh(merge).within(task.camp()).ok();
    sandbox.sh(&commit("later")).ok();
    let before = sandbox.state_of(&task);

    assert!(task.vx("land").refused().contains("`vx land --squash work` keeps them"));
    assert_eq!(sandbox.state_of(&task), before);
    task.vx("land").args(["--squash"]).ok();
    assert_eq!(sandbox.sh("cat glue work later").ok(), "glue\nwork\nlater");
}

#[test]
fn a_change_made_in_a_merge_commit_survives_a_fixed_conflict() {
    let sandbox = Sandbox::new();
    let resolve =
        "echo both > README; git add README; git commit -qC REBASE_HEAD; git rebase --continue";
    let script = format!("if [ -n \"$VX_FIX\" ]; then {resolve}; else {}; fi", edit("README", "b"));
    let task = sandbox.mission("work", &script);
    sandbox.sh(&commit("other")).ok();
    let merge =
        "git merge -q --no-commit main; echo glue > glue; git add glue; git commit -qm Merge";
    sandbox.sh(merge).within(task.camp()).ok();
    sandbox.sh(&edit("README", "a")).ok();

    assert!(task.vx("land").args(["--fix"]).refused().contains("that a rebase would drop"));
    task.vx("land").args(["--fix", "--squash"]).ok();

    assert_eq!(sandbox.sh("cat README glue").ok(), "both\nglue");
}

#[test]
fn a_plain_merge_of_the_base_is_flattened() {
    let sandbox = Sandbox::new();
    let task = sandbox.overtaken("work");
    sandbox.git(["merge", "-q", "--no-edit", "main"]).within(task.camp()).ok();
    sandbox.sh(&commit("later")).ok();

    task.vx("land").ok();

    assert_eq!(sandbox.git(["log", "--merges", "--oneline"]).ok(), "");
    assert_eq!(sandbox.sh("cat work later").ok(), "work\nlater");
}

#[test]
fn merge_drivers_apply_and_no_other_branch_moves() {
    let sandbox = Sandbox::new();
    sandbox.sh("git config rebase.updateRefs true; git config rebase.autoSquash true").ok();
    sandbox.git(["config", "merge.both.driver", "sort -u -o %A %A %B"]).ok();
    sandbox.write(".git/info/attributes", "README merge=both\n");
    let fixup = "echo more > more; git add more; git commit -q --fixup HEAD";
    let task =
        sandbox.mission("work", &format!("{}; git branch bookmark; {fixup}", edit("README", "b")));
    sandbox.sh(&edit("README", "a")).ok();
    let bookmark = sandbox.id_of("bookmark");

    task.vx("land").ok();
    assert_eq!((sandbox.read("README"), sandbox.id_of("bookmark")), ("a\nb\n".into(), bookmark));
    assert_eq!(sandbox.subjects_on("main").len(), 3);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn signed_commits_stay_signed() {
    let sandbox = Sandbox::new();
    sandbox.sign_with_ssh();
    let signed = |name: &str| format!("{} -S; {} -S", commit(name), commit(&format!("{name}-2")));
    let [plain, squashed] = ["plain", "squashed"].map(|name| sandbox.mission(name, &signed(name)));
    let unsigned = sandbox.mission("unsigned", &format!("{}; touch loose", commit("unsigned")));
    sandbox.sh(&commit("other")).ok();

    sandbox.sh("mv ~/key ~/away").ok();
    let before = sandbox.state_of(&plain);
    plain.vx("land").refused();
    assert_eq!(sandbox.state_of(&plain), before);

    sandbox.sh("mv ~/away ~/key").ok();
    plain.vx("land").ok();
    squashed.vx("land").args(["--squash"]).ok();
    sandbox.git(["config", "commit.gpgSign", "true"]).ok();
    unsigned.vx("land").args(["--commit"]).ok();
    assert_eq!(sandbox.git(["log", "--format=%G?"]).ok().replace('\n', ""), "GGGGGNN");
}

#[test]
fn a_shallow_clone_loses_no_commit() {
    let mut sandbox = Sandbox::new();
    sandbox.sh(&format!("{}; {}", commit("a"), commit("b"))).ok();
    sandbox.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow").ok();
    sandbox.repo = sandbox.root().join("shallow");
    let task = sandbox.mission("work", &["x", "y", "z"].map(commit).join("; "));
    sandbox.sh(&commit("other")).ok();

    task.vx("land").args(["--strike"]).ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add other", "Add x", "Add y", "Add z"]);
    sandbox.git(["fsck"]).ok();
}
