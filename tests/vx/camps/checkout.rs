//! A camp, new or reused, is what `git worktree add` gives.

use std::fs;

use crate::support::{Sandbox, commit};

/// Compares a new camp, and then the same one after `change` has been committed.
#[track_caller]
fn cold_then_warm(sandbox: &Sandbox, change: &str) {
    let cold = sandbox.soldier("cold", "true");
    sandbox.assert_fresh(&cold, &[]);
    let camp = cold.camp();
    assert_eq!(cold.vx("strike").json()["struck"][0]["camp"], "pooled");

    sandbox.commits(change);
    let warm = sandbox.soldier("warm", "true");
    assert_eq!(warm.camp(), camp);
    sandbox.assert_fresh(&warm, &[]);
}

#[test]
fn links_modes_and_odd_names() {
    let sandbox = Sandbox::new();
    sandbox.commits(
        r#"mkdir -p dir/deep; echo 1 > dir/deep/file; echo 2 > run; chmod +x run; echo 3 > plain
        ln -s dir to-dir; ln -s /nowhere dangling; : > empty
        for name in 'a b' -rf '*' ':(top)x' 'é' '"q"' 'back\slash' "$(printf 'new\nline')"; do
            echo "$name" > "./$name"
        done"#,
    );
    if cfg!(target_os = "linux") {
        sandbox.commits(r#"echo latin > "$(printf 'caf\351')""#);
    }
    cold_then_warm(
        &sandbox,
        r#"rm -r dir to-dir plain; echo file > dir; mkdir to-dir; echo 4 > to-dir/x; ln -s run plain
        chmod -x run; echo changed > '*'; rm ./-rf; echo more >> "$(printf 'new\nline')""#,
    );
}

#[test]
fn a_base_that_only_adds_and_changes_files() {
    let sandbox = Sandbox::new();
    sandbox.commits("echo 1 | tee '*' ':!x' run plain; ln -s run link");
    cold_then_warm(
        &sandbox,
        "echo 2 | tee '*' ':!x'; chmod +x run; rm link plain; echo 3 > link; ln -s run plain
        mkdir -p new/deep; : > new/deep/file",
    );
}

#[test]
fn filters_and_line_ends_even_when_only_the_attributes_change() {
    let sandbox = Sandbox::new();
    sandbox.commits(
        r"git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
        printf '*.secret filter=rot\n*.bat eol=crlf\n*.id ident\n' > .gitattributes
        echo hidden > a.secret; printf 'one\r\n' > a.bat; echo '$Id$' > a.id; echo two > a.txt",
    );
    cold_then_warm(&sandbox, "echo '*.txt eol=crlf' >> .gitattributes; echo other > b.secret");
}

#[test]
fn a_camp_written_under_other_settings_is_not_reused_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.vx(["camp", "warm", "1"]).ok();
    sandbox.git(["config", "core.autocrlf", "true"]).ok();

    let task = sandbox.soldier("crlf", "true");

    assert_eq!(sandbox.read(task.camp().join("README")), "hello\r\n");
    assert_eq!(sandbox.camp_states(), ["leased"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn large_files_are_real_in_a_camp_and_after_a_restore() {
    let sandbox = Sandbox::new();
    sandbox.commits("git lfs install; git lfs track '*.bin'; seq 5000 > a.bin");
    assert!(sandbox.git(["show", "HEAD:a.bin"]).ok().starts_with("version https://git-lfs"));
    cold_then_warm(&sandbox, "seq 6000 > a.bin; seq 70 > b.bin");

    let task = sandbox.soldier("edits", "echo new > c.bin; echo more >> a.bin");
    let before = super::Work::of(&sandbox, &task);
    task.discard();
    sandbox.prune();
    task.vx("restore").ok();
    assert_eq!(super::Work::of(&sandbox, &task), before);
}

#[test]
fn a_sparse_checkout_stays_sparse_and_no_snapshot_deletes_what_it_lacks() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let sandbox = Sandbox::new();
        sandbox.commits("mkdir in out; echo 1 > in/a; echo 2 > out/b; echo 3 > out/c");
        sandbox.git(["sparse-checkout", "set", index, "in"]).ok();
        let outside =
            "mkdir out; echo 5 > out/e; git add --sparse out; git sparse-checkout reapply";
        cold_then_warm(&sandbox, &format!("echo 4 > in/d; {outside}"));

        let script = "rm in/a; mkdir out; echo edited > out/b; echo new > out/new";
        let task = sandbox.soldier("edits", script);
        let before = super::Work::of(&sandbox, &task);
        let snapshot = task.discard()["snapshot"].as_str().unwrap().to_owned();
        let saved = sandbox.git(["diff", "--name-status", "main", &snapshot]).ok();
        assert_eq!(saved, "D\tin/a\nM\tout/b\nA\tout/new");

        let next = sandbox.soldier("next", "true");
        sandbox.assert_fresh(&next, &[]);
        task.vx("restore").ok();
        assert_eq!(super::Work::of(&sandbox, &task), before);
    }
}

#[test]
fn the_soldiers_own_sparse_patterns_do_not_outlive_it() {
    let sandbox = Sandbox::new();
    sandbox.commits("mkdir in out; echo 1 > in/a; echo 2 > out/b");
    sandbox.soldier("narrows", "git sparse-checkout set in").vx("strike").ok();
    sandbox.assert_fresh(&sandbox.soldier("next", "true"), &[]);
}

#[test]
fn shallow_and_partial_clones_and_a_split_index() {
    for option in ["--depth=1", "--filter=blob:none", "--config=core.splitIndex=true"] {
        let sandbox = Sandbox::without_repo();
        let origin = sandbox.make_repo("origin");
        let history = format!("git config uploadpack.allowFilter true; {}", commit("second"));
        sandbox.sh(&history).within(&origin).ok();
        sandbox.git(["clone", "-q", option, &format!("file://{}", origin.display()), "."]).ok();
        cold_then_warm(&sandbox, "echo 1 > third");

        let task = sandbox.mission("work", &format!("{}; echo 2 > loose", commit("a")));
        let before = super::Work::of(&sandbox, &task);
        task.discard();
        task.vx("restore").ok();
        assert_eq!(super::Work::of(&sandbox, &task), before, "{option}");
    }
}

#[test]
fn post_checkout_runs_at_each_lease_as_it_does_for_git() {
    let sandbox = Sandbox::new();
    // As husky has it: an ignored folder that only the user's checkout holds.
    sandbox.commits("echo .hooks > .gitignore; git config core.hooksPath .hooks");
    let log = sandbox.root().join("hook.log");
    let hook = format!("#!/bin/sh\necho \"$* $(ls)\" >> {0}\npwd -P >> {0}.at\n", log.display());
    sandbox.write(".hooks/post-checkout", hook);
    sandbox.sh("chmod +x .hooks/post-checkout; git worktree add -q --detach ../by-git").ok();

    sandbox.soldier("cold", "true").vx("strike").ok();
    sandbox.commits("echo more >> README");
    sandbox.sh("git worktree add -q --detach ../by-git-again").ok();
    let warm = sandbox.soldier("warm", "true");

    let runs = sandbox.read(&log);
    let [by_git, cold, by_git_again, again] = runs.lines().collect::<Vec<_>>()[..] else {
        panic!("{runs}")
    };
    assert_eq!([cold, again], [by_git, by_git_again]);
    assert!(sandbox.read("../hook.log.at").ends_with(&format!("{}\n", warm.camp().display())));
}

#[test]
fn a_failing_hook_is_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/hooks/post-checkout", "#!/bin/sh\necho no way\nexit 3\n");
    sandbox.sh("chmod +x .git/hooks/post-checkout").ok();

    let said = sandbox.dispatching("task", "true").exits(0).stderr;

    assert!(said.contains("the post-checkout hook failed (exit status: 3): no way"), "{said}");
}

#[test]
fn a_checkout_that_fails_leaves_no_camp_and_no_branch() {
    let sandbox = Sandbox::new();
    sandbox.commits("echo 'README filter=broken' > .gitattributes");
    sandbox
        .sh("git config filter.broken.smudge false; git config filter.broken.required true")
        .ok();

    let said = sandbox.dispatching("task", "true").refused();

    assert!(said.contains("smudge filter broken failed"), "{said}");
    assert!(sandbox.camps().is_empty());
    assert_eq!(sandbox.task_branches(), "");
    assert_eq!(fs::read_dir(sandbox.repo.join(".git/worktrees")).unwrap().count(), 0);
}

#[test]
fn the_variables_of_a_git_hook_do_not_reach_the_users_index() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo staged > staged; git add staged").ok();
    let git_dir = sandbox.repo.join(".git");
    let in_hook = |call: crate::support::Call| {
        call.env("GIT_DIR", &git_dir).env("GIT_INDEX_FILE", git_dir.join("index"))
    };

    let task = sandbox.task(in_hook(sandbox.dispatching("task", &commit("a"))));
    task.settles_as("done");
    in_hook(task.vx("strike")).args(["--discard"]).ok();

    assert_eq!(sandbox.git(["status", "--porcelain"]).ok(), "A  staged");
}
