//! The user's own git, at the worst moment.

use std::thread;
use std::time::Duration;

use crate::support::{Outcome, Sandbox, commit, eventually};

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs strace"]
fn a_pack_refs_in_the_middle_of_a_strike_undoes_nothing_of_the_users() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    sandbox.sh(&format!("vx land work; git gc -q; {}; git branch feature", commit("mine"))).ok();
    let branches = || sandbox.git(["for-each-ref", "refs/heads/main", "refs/heads/feature"]).ok();
    let before = branches();

    // Whoever deletes the branch is held up just before it locks `packed-refs`.
    let hold = "-f -o /dev/null -P $PWD/.git/packed-refs.lock -P .git/packed-refs.lock \
                -e trace=openat -e inject=openat:delay_enter=2000000";
    let strike = sandbox.sh(&format!("exec strace {hold} vx strike work")).spawn();
    let lock = sandbox.repo.join(format!(".git/refs/heads/vexillum/{}.lock", task.id));
    eventually("the branch is locked", || lock.exists());
    thread::sleep(Duration::from_millis(300));
    sandbox.git(["pack-refs", "--all"]).ok();
    sandbox.await_success("vx status work | grep -q struck && ! git branch | grep -q vexillum/");
    sandbox.vx(["sentinel", "stop"]).ok();
    drop(Outcome::from(strike));

    assert_eq!(branches(), before);
    task.vx("restore").ok();
}

#[test]
fn a_prune_that_began_before_a_snapshot_takes_nothing_of_it() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &format!("{}; echo precious > loose", commit("work")));
    sandbox.git(["gc", "-q"]).ok();

    task.vx("strike").args(["--discard"]).ok();
    // To such a prune, every loose object that is new since then is garbage.
    sandbox.sh("rm -rf .git/objects/??").ok();

    task.vx("restore").ok();
    assert_eq!(sandbox.read(task.camp().join("loose")), "precious\n");
}

#[test]
fn a_prune_at_any_step_of_a_strike_loses_no_work() {
    for step in ["write-tree", "pack-objects", "index-pack", "update-ref"] {
        let sandbox = Sandbox::new();
        let task = sandbox.mission("work", &format!("{}; echo precious > loose", commit("work")));
        sandbox.once_before_git(&[step], "$git -C $HOME/../app gc -q --prune=now");

        task.vx("strike").args(["--discard"]).ok();

        assert!(sandbox.home().join("once").exists(), "{step}");
        task.vx("restore").ok();
        assert_eq!(sandbox.read(task.camp().join("loose")), "precious\n", "{step}");
    }
}

#[test]
fn a_rebase_whose_objects_were_pruned_is_made_again_and_never_lands_broken() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &format!("mkdir d; {}", commit("d/work")));
    sandbox.sh(&format!("mkdir d; {}", commit("d/mine"))).ok();
    let prune = "id=$(git rev-parse HEAD:d); rm -f $(git rev-parse --git-common-dir)/objects/$(echo $id | sed 's,..,&/,')";
    sandbox
        .write_script(".git/hooks/post-rewrite", &format!("mkdir $HOME/once || exit 0; {prune}"));

    task.vx("land").ok();

    assert_eq!(sandbox.sh("git status -s; cat d/mine d/work").ok(), "d/mine\nd/work");
    sandbox.assert_whole();
}

#[test]
fn a_switch_at_any_step_of_a_landing_moves_only_the_base_and_leaves_a_clean_checkout() {
    let switches = [("main", "feature"), ("feature", "main"), ("main", "-c new")];
    for (start, switch) in switches {
        for step in [&["update-ref", "merge"][..], &["read-tree", "merge"], &["rev-list"]] {
            let sandbox = Sandbox::new();
            sandbox
                .sh(&format!("git switch -qc feature; {}; git switch -q main", commit("own")))
                .ok();
            let task = sandbox.mission("work", &commit("work"));
            sandbox.git(["switch", "-q", start]).ok();
            sandbox.once_before_git(step, &format!("$git -C $HOME/../app switch -q {switch}"));

            task.vx("land").ok();

            let holders = sandbox.sh("git branch --format='%(refname:short)' --contains main").ok();
            let expected = format!("main\nvexillum/{}", task.id);
            assert_eq!(holders, expected, "{switch} at {step:?}");
            assert_eq!(sandbox.git(["show", "main:work"]).ok(), "work");
            assert_eq!(sandbox.git(["status", "-s"]).ok(), "", "{switch} at {step:?}");
        }
    }
}

#[test]
fn a_landing_waits_for_a_commit_of_the_users_that_is_under_way() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    let editor = format!("touch $HOME/editing; {}", sandbox.held("editor", "echo Mine > \"$1\""));
    sandbox.write_script(sandbox.root().join("bin/editor"), &editor);
    let user =
        sandbox.sh("echo mine > mine; git add mine; GIT_EDITOR=editor git commit -q").spawn();
    sandbox.await_success("test -e $HOME/editing");

    let refusal = task.vx("land").refused();
    assert!(refusal.contains("a `git commit` of yours is still running"), "{refusal}");
    sandbox.release("editor");
    assert_eq!(Outcome::from(user).code, Some(0));

    task.vx("land").ok();
    assert_eq!(sandbox.sh("git status -s; git log --format=%s -2").ok(), "Add work\nMine");
}

#[test]
fn a_lock_that_a_live_git_holds_is_waited_for_and_never_removed() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    let branch = format!("refs/heads/vexillum/{}", task.id);
    let orders =
        format!("echo start; echo verify {branch} $(git rev-parse {branch}); echo prepare");
    let holder =
        format!("({orders}; {}) | git update-ref --stdin", sandbox.held("lock", "echo commit"));
    let holder = sandbox.sh(&holder).spawn();
    let lock = sandbox.repo.join(format!(".git/{branch}.lock"));
    eventually("git holds the lock", || lock.exists());

    let refusal = task.vx("strike").args(["--discard"]).refused();
    assert!(refusal.contains("is held, probably by process"), "{refusal}");
    sandbox.vx(["doctor", "--fix"]).run();
    assert!(lock.exists());

    let strike = task.vx("strike").args(["--discard"]).spawn();
    thread::sleep(Duration::from_millis(500));
    sandbox.release("lock");
    assert_eq!([holder, strike].map(|child| Outcome::from(child).code), [Some(0); 2]);
    assert_eq!(sandbox.git(["branch", "--list", "vexillum/*"]).ok(), "");
}

#[test]
fn a_strike_waits_out_a_moment_in_which_the_packed_refs_are_locked() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    sandbox.sh("git pack-refs --all; touch .git/packed-refs.lock").ok();
    let wait = "for _ in $(seq 6000); do git for-each-ref refs/vexillum | grep -q . && break; sleep 0.02; done";
    let other = sandbox.sh(&format!("{wait}; sleep 0.5; rm -f .git/packed-refs.lock")).spawn();

    task.vx("strike").args(["--discard"]).ok();

    assert_eq!(Outcome::from(other).code, Some(0));
    assert_eq!(sandbox.git(["branch", "--list", "vexillum/*"]).ok(), "");
}

#[test]
fn the_checkout_follows_through_an_alias_of_its_branch_and_past_touched_files() {
    let sandbox = Sandbox::new();
    sandbox.git(["symbolic-ref", "refs/heads/master", "refs/heads/main"]).ok();
    let edit = "echo more >> README; git commit -qam More";
    sandbox.task(sandbox.dispatching("work", edit).args(["--base", "master"])).settles_as("done");
    sandbox.write_script(
        ".git/hooks/post-merge",
        "git diff --name-only ORIG_HEAD HEAD > $HOME/merged",
    );

    sandbox.sh("touch -t 200001010000 README; vx land work").ok();

    assert_eq!(sandbox.sh("git status -s; cat README $HOME/merged").ok(), "hello\nmore\nREADME");
}

#[test]
fn an_ignored_file_in_a_nested_repository_is_not_overwritten() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &format!("mkdir inner; {}", commit("inner/a.env")));
    sandbox.sh("echo '*.env' > .git/info/exclude; git init -q inner; echo mine > inner/a.env").ok();

    assert!(task.vx("land").refused().contains("inner/a.env"));

    assert_eq!(sandbox.read("inner/a.env"), "mine\n");
}

#[test]
fn a_doctor_that_is_run_from_the_editor_of_a_commit_leaves_its_lock_alone() {
    let sandbox = Sandbox::new();
    sandbox
        .write_script(sandbox.root().join("bin/editor"), "vx doctor --fix >&2; echo Mine > \"$1\"");
    sandbox.sh("echo more >> README; GIT_EDITOR=editor git commit -qa").ok();
}
