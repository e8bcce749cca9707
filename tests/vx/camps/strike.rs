//! What `vx strike` refuses, and what counts as work that is in.

use std::fs;

use super::{Work, files};
use crate::support::{Sandbox, TaskRef, commit, eventually};

#[test]
fn a_refusal_names_all_that_is_at_stake_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let script = format!(
        "{}; git checkout -q --detach; {}; echo edit >> README; touch $(seq 11 21); git init -q inner",
        commit("a"),
        commit("b"),
    );
    let task = sandbox.soldier("fix it", &script);
    let before = Work::of(&sandbox, &task);

    insta::assert_snapshot!(task.vx("strike").run(), @r#"
    [exit 1]
    [stderr]
    error: fix it has work that is nowhere else:
      1 commit that main lacks: "Add a"
      1 commit on a detached HEAD: "Add b"
      12 files not committed: 11, 12, 13, 14, 15, 16, 17, 18, 19, 20 and 2 more
      1 folder with work that the repository cannot hold: inner
    hint: `vx land 'fix it'` brings its commits in
    hint: `vx strike --discard 'fix it'` strikes it anyway, and `vx restore` can undo that
    "#);
    let planned = task.vx("strike").args(["--discard", "--dry-run"]).ok();

    assert!(planned.starts_with("Would strike fix it\n  would discard 1 commit"), "{planned}");
    assert_eq!(Work::of(&sandbox, &task), before);
    assert_eq!(sandbox.git(["for-each-ref", "refs/vexillum"]).ok(), "");
}

#[test]
fn work_that_git_status_or_libgit2_would_miss_is_refused_too() {
    for (script, named) in [
        ("echo x > logs/keep.log", "logs/keep.log"),
        ("git update-index --assume-unchanged README; echo x > README", "README"),
        ("git update-index --skip-worktree README; echo x > README", "README"),
        ("git init -q logs", "logs/.git"),
        ("git config status.showUntrackedFiles no; echo x > quiet", "quiet"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .commits("echo '*.log' > .gitignore; mkdir logs; echo '!keep.log' > logs/.gitignore");
        let task = sandbox.soldier("task", script);
        let before = Work::of(&sandbox, &task);

        assert!(task.vx("strike").refused().contains(&format!(": {named}\n")), "{script}");
        task.discard();
        let next = sandbox.soldier("next", "test ! -e logs/.git");
        next.settles_as("unconfirmed");
        sandbox.assert_fresh(&next, &[]);
        task.vx("restore").ok();

        assert_eq!(Work::of(&sandbox, &task), before, "{script}");
    }
}

#[test]
fn a_running_soldier_is_refused_and_comes_back_interrupted() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("task", "echo half > half; echo begun; sleep 611");
    task.logs("\nbegun");
    assert!(task.vx("strike").refused().contains("task is still running"));

    task.discard();

    assert_eq!(sandbox.processes_with("sleep 611"), []);
    assert_eq!(task.vx("restore").json()["status"], "interrupted");
    assert_eq!(sandbox.read(task.camp().join("half")), "half\n");
}

#[test]
fn a_job_that_keeps_writing_is_ended_before_the_snapshot() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &commit("a"));
    let camp = task.camp();
    let job = "n=0; while [ $((n += 1)) -le 180000 ]; do echo tick >> ticks; echo tick >> ../ticks; sleep 0.01; done";
    let mut job = sandbox.sh(job).within(&camp).env("VX_TASK", &task.id).spawn();
    let mut editor = sandbox.call("sleep").args(["612"]).within(&camp).spawn();
    eventually("the job writes", || camp.join("../ticks").exists());
    sandbox.sh(&format!("git merge --squash vexillum/{}; git commit -qm Squash", task.id)).ok();

    let said = task.vx("strike").refused();
    assert!(said.contains("1 file not committed: ticks") && !said.contains("lacks"), "{said}");
    assert!(job.try_wait().unwrap().is_none());
    let snapshot = task.discard()["snapshot"].as_str().unwrap().to_owned();

    assert!(job.try_wait().unwrap().is_some() && editor.try_wait().unwrap().is_none());
    let saved = sandbox.git(["show", &format!("{snapshot}:ticks")]).ok();
    assert!(saved.lines().count() >= sandbox.read(camp.join("../ticks")).lines().count());
    assert!(!camp.join("ticks").exists());
    editor.kill().unwrap();
    editor.wait().unwrap();
}

/// A mission of two commits that change lines 10 and 20 of `list`, on a base that has moved.
fn two_commits(sandbox: &Sandbox) -> TaskRef<'_> {
    sandbox.commits("seq 30 > list");
    let edit = |line| {
        format!("sed -i.old 's/^{line}$/{line}!/' list; rm list.old; git commit -qam {line}")
    };
    let task = sandbox.mission("task", &format!("{}; {}", edit(10), edit(20)));
    sandbox.commits("echo moved > moved");
    task
}

#[test]
fn work_is_in_by_any_road_and_one_more_commit_is_not() {
    let squash = "git merge -q --squash $B; git commit -qm Squash";
    let edit =
        |from: &str| format!("sed -i.old 's/^{from}$/x/' list; rm list.old; git commit -qam X");
    let roads = [
        "git merge -q --no-edit $B".to_owned(),
        squash.to_owned(),
        format!("{squash}; {}", edit("10!")),
        format!("{}; {squash}; {}", edit("12"), edit("20!")),
        "git merge -q --squash $B; echo note > CHANGES; git add .; git commit -qm Squash"
            .to_owned(),
        format!("{}; git cherry-pick $B~ $B; {}", edit("12"), edit("20!")),
        format!("git cherry-pick $B~; {}; git cherry-pick $B", edit("10!")),
        format!(
            "git clone -q . ../remote; git remote add origin ../remote
            (cd ../remote; B=origin/$B; {squash}); git fetch -q; git branch -qu origin/main"
        ),
    ];
    for road in roads {
        let sandbox = Sandbox::new();
        let task = two_commits(&sandbox);
        assert!(task.vx("strike").refused().contains("2 commits that main lacks"));
        sandbox.sh(&road).env("B", task.field("camp_branch")).ok();
        let landed = || sandbox.vx(["strike", "--landed", "--dry-run"]).ok();
        assert_eq!(landed(), "Would strike task", "{road}");

        for more in [&commit("more"), "git revert --no-edit HEAD"] {
            sandbox.sh(more).within(task.camp()).ok();
            assert_eq!(landed(), "", "{road}\n{more}");
            assert!(task.vx("strike").refused().contains("that main lacks"));
            sandbox.git(["reset", "--hard", "HEAD~"]).within(task.camp()).ok();
        }
        task.vx("strike").ok();
    }
}

#[test]
fn half_of_the_work_is_not_enough() {
    let sandbox = Sandbox::new();
    let task = two_commits(&sandbox);
    sandbox.git(["cherry-pick", &format!("vexillum/{}~", task.id)]).ok();
    assert!(task.vx("strike").refused().contains("1 commit that main lacks: \"20\""));
}

#[test]
fn a_commit_that_the_base_has_dropped_is_not_the_tasks_work() {
    let sandbox = Sandbox::new();
    sandbox.commits("echo oops > oops");
    let task = sandbox.soldier("task", "true");
    sandbox.git(["reset", "--hard", "HEAD~"]).ok();
    task.vx("strike").ok();
}

#[test]
fn landed_takes_only_tasks_whose_work_is_in_and_striking_twice_is_no_error() {
    let sandbox = Sandbox::new();
    let landed = sandbox.mission("landed", &commit("a"));
    let open = sandbox.mission("open", &commit("b"));
    let empty = sandbox.soldier("empty", "true");
    sandbox.merge("landed");

    let mut report = sandbox.vx(["strike", "--landed"]).ok();
    report += &landed.vx("strike").ok();

    assert_eq!(report, "Struck landed; its camp is back in the poollanded was struck already");
    assert_eq!(
        [&landed, &open, &empty].map(|task| task.field("status")),
        ["struck", "done", "unconfirmed"]
    );
    assert!(!sandbox.task_branches().contains(&landed.id));
}

#[test]
fn one_refusal_does_not_stop_the_others_and_json_tells_both() {
    let sandbox = Sandbox::new();
    sandbox.soldier("dirty", "touch x");
    let clean = sandbox.soldier("clean", "true");

    let outcome = sandbox.vx(["strike", "dirty", "clean", "--json"]).exits(1);

    insta::assert_snapshot!(outcome.stdout.replace(&clean.id, "ID"), @r#"
    {
      "schema_version": 1,
      "dry_run": false,
      "struck": [
        {
          "id": "ID",
          "name": "clean",
          "already": false,
          "discarded": [],
          "children": [],
          "snapshot": "refs/vexillum/struck/ID/1",
          "camp": "pooled",
          "salvage": null
        }
      ],
      "refused": [
        {
          "task": "dirty",
          "error": "dirty has work that is nowhere else:\n  1 file not committed: x"
        }
      ],
      "restacked": []
    }
    "#);
}

#[test]
fn a_scout_needs_a_report_or_force_and_its_report_stays() {
    let sandbox = Sandbox::new();
    let scout =
        |name, script| sandbox.task(sandbox.dispatching(name, script).args(["--kind", "scout"]));
    let (silent, told) = (scout("silent", "true"), scout("told", "echo found > \"$VX_REPORT\""));
    silent.settles_as("unconfirmed");
    told.settles_as("done");

    assert!(silent.vx("strike").args(["--discard"]).refused().contains("left no report"));
    silent.vx("strike").args(["--force"]).ok();
    told.vx("strike").ok();

    assert_eq!(sandbox.read(told.field("report")), "found\n");
}

#[test]
fn a_branch_that_is_checked_out_elsewhere_or_is_not_ours_stays() {
    let sandbox = Sandbox::new();
    let task = sandbox.soldier("task", &format!("git switch -qc own; {}", commit("a")));
    let branch = task.field("camp_branch");
    sandbox.git(["worktree", "add", "-q", "../other", &branch]).ok();

    let said = task.vx("strike").exits(0).stderr;

    assert!(said.contains(&format!("the branch {branch} stays")), "{said}");
    assert_eq!(sandbox.task_branches(), branch);
    assert_eq!(sandbox.git(["log", "-1", "--format=%s", "own"]).ok(), "Add a");
    assert!(task.vx("restore").refused().contains("is checked out in"));
    sandbox.git(["worktree", "remove", "../other"]).ok();
    task.vx("restore").ok();
    assert_eq!(sandbox.git(["branch", "--show-current"]).within(task.camp()).ok(), "own");
}

#[test]
fn damaged_state_that_points_at_the_users_checkout_does_no_harm_there() {
    let damage: [fn(&Sandbox, &TaskRef); 5] = [
        |sandbox, task| {
            sandbox.edit_state(&format!("tasks/{}.json", task.id), |record| {
                record["camp_path"] = sandbox.repo.to_str().into();
                record["camp_branch"] = "side".into();
            });
        },
        |sandbox, task| {
            drop(sandbox.sh("rm -r \"$C\"; ln -s \"$PWD\" \"$C\"").env("C", task.camp()).ok())
        },
        |sandbox, task| {
            sandbox
                .write(task.camp().join(".git"), format!("gitdir: {}/.git", sandbox.repo.display()))
        },
        |sandbox, task| {
            let script = "rm -r \"${C%/*}\"; ln -s \"${PWD%/*}\" \"${C%/*}\"";
            sandbox.sh(script).env("C", task.camp()).ok();
        },
        |sandbox, task| {
            let script = "git worktree remove -ff \"$C\"; git worktree add -q --detach \"$C\"";
            sandbox.sh(script).env("C", task.camp()).ok();
        },
    ];
    for (case, damage) in damage.into_iter().enumerate() {
        let sandbox = Sandbox::new();
        let task = sandbox.mission("task", &commit("a"));
        sandbox.sh("git branch side; echo edit >> README; echo new > new; git add new").ok();
        let look = || {
            let mut files = files(&sandbox.repo);
            files.insert("git".into(), sandbox.sh("git status -sb; git rev-parse side").ok());
            files
        };
        let before = look();
        damage(&sandbox, &task);

        task.vx("strike").args(["--discard"]).run();
        sandbox.vx(["camp", "gc", "--all"]).run();

        assert_eq!(look(), before, "case {case}");
    }
}

#[test]
fn a_camp_that_is_no_longer_a_worktree_is_salvaged_whole() {
    let sandbox = Sandbox::new();
    let task = sandbox.soldier("task", "rm .git; git init -q; echo mine > mine");
    assert!(task.vx("strike").refused().contains("which is no longer a worktree"));

    let salvage = task.discard()["salvage"].as_str().unwrap().to_owned();

    assert_eq!(sandbox.read(salvage + "/app/mine"), "mine\n");
    assert_eq!(sandbox.git(["worktree", "list"]).ok().lines().count(), 1);
}

#[test]
fn if_the_snapshot_fails_nothing_is_struck() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("task", &format!("{}; touch loose", commit("a")));
    let before = Work::of(&sandbox, &task);
    fs::write(sandbox.repo.join(".git/refs/vexillum"), "").unwrap();

    assert!(task.vx("strike").args(["--discard"]).refused().contains("cannot save a snapshot"));

    assert_eq!((task.field("status").as_str(), Work::of(&sandbox, &task)), ("done", before));
}

#[test]
fn the_locks_of_a_killed_git_are_no_obstacle() {
    let sandbox = Sandbox::new();
    let locks = "for at in index HEAD $(git symbolic-ref HEAD); do
        touch $(git rev-parse --git-path $at.lock); done; touch loose";
    sandbox.soldier("task", locks).discard();

    assert_eq!(
        (sandbox.camp_states(), sandbox.task_branches()),
        (vec!["idle".into()], String::new())
    );
    sandbox.mission("next", &commit("a"));
}

#[test]
fn a_soldier_may_not_strike_restore_or_tidy() {
    let sandbox = Sandbox::new();
    let task = sandbox.soldier("task", "true");
    for command in ["strike task", "restore task", "camp gc", "camp warm"] {
        let said = sandbox.vx(command.split(' ')).env("VX_TASK", &task.id).refused();
        assert!(said.contains("a soldier only looks"), "{said}");
    }
}

#[test]
fn a_change_that_differs_only_in_whitespace_is_not_in() {
    let sandbox = Sandbox::new();
    let append = |line: &str| format!("echo '{line}' >> README; git commit -qam Append");
    let task = sandbox.mission("outdented", &append("c()"));
    sandbox.sh(&append("    c()")).ok();
    assert!(task.vx("strike").refused().contains("1 commit that main lacks"));
}

#[test]
fn bad_settings_refuse_a_strike_before_the_soldier_is_stopped() {
    let sandbox = Sandbox::new();
    let task = sandbox.dispatch("x", "echo up; sleep 600");
    task.logs("\nup");
    sandbox.write(".vexillum/settings.json", "{");
    assert!(task.vx("strike").args(["--discard"]).refused().contains("settings.json is not valid"));
    assert_eq!(task.field("status"), "running");
}

#[test]
fn a_base_that_is_gone_is_named_as_such() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("x", &commit("a"));
    sandbox.git(["branch", "-m", "main", "trunk"]).ok();
    let refusal = task.vx("strike").refused();
    assert!(
        refusal.contains("for main, a branch that is gone") && !refusal.contains("vx land"),
        "{refusal}"
    );
}
