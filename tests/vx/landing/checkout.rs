//! The user's own worktree, while its branch moves.

use std::fs;

use super::edit;
use crate::support::{Outcome, Sandbox, commit, eventually};

#[test]
fn unrelated_staged_and_unstaged_edits_stay_as_they_are() {
    let sandbox = Sandbox::new();
    let task = sandbox.overtaken("work");
    sandbox
        .sh("git config merge.autoStash true; git config branch.main.mergeOptions --squash")
        .ok();
    sandbox.sh("echo staged > README; git add README; echo loose | tee after-work > new").ok();
    let edits =
        || sandbox.sh("git status --short; git diff --cached; git diff; git stash list").ok();
    let before = edits();

    task.vx("land").ok();
    assert_eq!((edits(), sandbox.read("work")), (before, "work\n".into()));
    assert_eq!(sandbox.subjects_on("main"), ["Add after-work", "Add work"]);
}

#[test]
fn a_file_in_the_way_is_refused_before_anything_is_touched() {
    let sandbox = Sandbox::new();
    sandbox.require(&["touch $HOME/checked"]);
    let task =
        sandbox.mission("work", &format!("{} && {}", commit("new"), edit("README", "theirs")));
    sandbox.sh(&commit("other")).ok();
    let (main, camp) = (sandbox.id_of("main"), sandbox.state_of(&task));

    for (file, set_up) in
        [("new", ":"), ("new", "echo new > .git/info/exclude"), ("README", "rm new")]
    {
        sandbox.sh(&format!("{set_up}; echo mine > {file}")).ok();
        let refusal = task.vx("land").refused();
        assert!(refusal.contains(&format!("it would overwrite {file} in ")), "{refusal}");
        assert_eq!((sandbox.id_of("main"), sandbox.state_of(&task)), (main.clone(), camp.clone()));
        assert_eq!(sandbox.read(file), "mine\n");
    }
    assert!(!sandbox.home().join("checked").exists());
}

#[test]
fn a_file_that_gets_in_the_way_during_the_checks_is_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.require(&["echo mine > \"$VX_PROJECT/work\""]);
    let task = sandbox.overtaken("work");
    sandbox.write(".git/info/exclude", "work\n");

    let refusal = task.vx("land").refused();
    assert!(refusal.contains("would be overwritten"), "{refusal}");
    assert_eq!((sandbox.read("work"), task.field("status")), ("mine\n".into(), "done".into()));
}

#[test]
fn a_commit_on_the_base_during_the_checks_is_kept_and_checked_too() {
    let sandbox = Sandbox::new();
    let begun = sandbox.require_held_check();
    let land = sandbox.mission("work", &commit("work")).vx("land").spawn();
    eventually("the check runs", || begun.exists());
    sandbox.sh(&commit("meanwhile")).ok();
    sandbox.release("check");

    assert_eq!(Outcome::from(land).code, Some(0));
    assert_eq!(sandbox.subjects_on("main"), ["Add meanwhile", "Add work"]);
    assert_eq!(sandbox.read(begun).lines().nth(1), Some(&*sandbox.id_of("main")));
}

#[test]
fn the_base_is_the_one_of_the_dispatch_wherever_that_is_checked_out() {
    let sandbox = Sandbox::new();
    let [one, two] = ["one", "two"].map(|name| sandbox.mission(name, &commit(name)));
    sandbox.git(["switch", "-qc", "elsewhere"]).ok();
    one.vx("land").ok();
    sandbox.git(["worktree", "add", "-q", "../second", "main"]).ok();
    two.vx("land").ok();

    assert_eq!(sandbox.subjects_on("main"), ["Add one", "Add two"]);
    assert_eq!(
        sandbox.git(["status", "-sb"]).within(sandbox.root().join("second")).ok(),
        "## main"
    );
    assert_eq!(sandbox.sh("git status -sb; ls").ok(), "## elsewhere\nREADME");
}

#[test]
fn nothing_lands_while_an_abort_could_drop_it() {
    let sandbox = Sandbox::new();
    let task = sandbox.overtaken("work");
    let sides = format!("git switch -qc side; {}; git switch -q main", edit("README", "side"));
    sandbox.sh(&format!("{sides}; {}; git branch stack", edit("README", "main"))).ok();
    let main = sandbox.id_of("main");

    for (begin, name, end) in [
        ("git rebase side", "`git rebase` of main", "git rebase --abort"),
        ("git merge side", "`git merge` of main", "git merge --abort"),
        ("git cherry-pick side", "`git cherry-pick` of main", "git cherry-pick --abort"),
        ("git bisect start main main~2", "`git bisect` of main", "git bisect reset"),
        (
            "git switch stack; git rebase --update-refs side",
            "is to move main",
            "git rebase --abort",
        ),
    ] {
        sandbox.sh(begin).run();
        let refusal = task.vx("land").refused();
        assert!(refusal.contains(name), "{refusal}");
        sandbox.sh(end).ok();
        assert_eq!(sandbox.id_of("main"), main);
    }
    task.vx("land").ok();
}

#[test]
fn a_lock_on_the_users_index_is_never_broken() {
    let sandbox = Sandbox::new();
    let task = sandbox.overtaken("work");
    sandbox.write(".git/index.lock", "");
    assert!(task.vx("land").refused().contains("index.lock"));
    fs::remove_file(sandbox.repo.join(".git/index.lock")).unwrap();
    task.vx("land").ok();
}

#[test]
fn a_bare_repository_and_a_separate_git_directory_both_land() {
    for (set_up, config) in [
        ("git clone -q --bare app bare && git -C bare worktree add -q ../tree main", "bare/config"),
        ("git clone -q --separate-git-dir apart app tree", "apart/config"),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.sh(set_up).within(sandbox.root()).ok();
        sandbox.repo = sandbox.root().join("tree");
        let before = sandbox.read(sandbox.root().join(config));
        let task = sandbox.overtaken("work");
        task.vx("land").within(task.camp()).ok();

        assert_eq!(sandbox.sh("git status -s; cat work").ok(), "work");
        assert_eq!(sandbox.read(sandbox.root().join(config)), before);
    }
}

#[test]
fn a_sparse_checkout_loses_none_of_its_absent_files() {
    let sandbox = Sandbox::new();
    let files = format!("mkdir in out; {}; {}", commit("in/a"), commit("out/b"));
    sandbox.sh(&format!("{files}; git sparse-checkout set in")).ok();
    sandbox.require(&["touch litter"]);
    let task = sandbox.mission("work", &format!("{}; echo c > in/c", commit("work")));
    sandbox.sh(&commit("in/d")).ok();
    task.vx("land").args(["--commit", "--squash"]).ok();

    assert_eq!(sandbox.git(["ls-files"]).ok(), "README\nin/a\nin/c\nin/d\nout/b\nwork");
    assert!(!sandbox.repo.join("out").exists());
}

#[test]
fn an_index_that_an_editor_has_locked_for_a_moment_is_waited_for() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    sandbox.write(".git/index.lock", "");
    assert!(task.vx("land").refused().contains("index.lock"));
    assert!(sandbox.subjects_on("main").is_empty());

    // The lock goes a moment after `land` has come to it.
    let journal = sandbox.repo.join(".git/vexillum-landing");
    let editor = sandbox.sh(&format!(
        "for _ in $(seq 6000); do [ -e {} ] && break; sleep 0.02; done; sleep 0.3; rm .git/index.lock",
        journal.display()
    ));
    let editor = editor.spawn();
    task.vx("land").ok();
    assert_eq!(
        (Outcome::from(editor).code, sandbox.subjects_on("main")),
        (Some(0), vec!["Add work".to_owned()])
    );
}
