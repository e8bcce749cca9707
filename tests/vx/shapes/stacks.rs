//! Missions that are sent from another's work.

use serde_json::{Value, json};

use super::RESOLVE;
use crate::support::{Sandbox, TaskRef, commit};

fn three(sandbox: &Sandbox) -> [TaskRef<'_>; 3] {
    let a = sandbox.mission("a", &commit("a"));
    [a, sandbox.child("b", "a", &commit("b")), sandbox.child("c", "b", &commit("c"))]
}

fn follow_up(sandbox: &Sandbox, task: &TaskRef, script: &str) {
    task.vx("prompt").args([script]).ok();
    task.settles_as("done");
    sandbox.await_stacks();
}

fn line(text: &str) -> String {
    format!("echo {text} >> README; git commit -qam 'Say {text}'")
}

#[test]
fn a_mission_that_was_sent_from_anothers_branch_reaches_main() {
    for flags in [&[][..], &["--strike"], &["--squash", "--strike"], &["--batch"], &["--together"]]
    {
        let sandbox = Sandbox::new();
        let a = sandbox.mission("a", &commit("a"));
        let b = sandbox.child("b", &a.branch(), &commit("b"));
        assert_eq!([b.field("camp_base"), b.field("parent")], ["main", &a.id]);
        sandbox.sh(&commit("other")).ok();

        let said = sandbox.vx(["land", "--all"]).args(flags).ok();

        assert!(said.ends_with("2 of 2 missions landed."), "{said}");
        assert_eq!(sandbox.subjects_on("main"), ["Add other", "Add a", "Add b"], "{flags:?}");
    }
}

#[test]
fn a_child_starts_once_its_parent_is_done_and_shows_its_own_change() {
    let sandbox = Sandbox::new();
    sandbox.dispatch("a", &sandbox.held("go", &commit("a")));
    let script = format!("test -e a && {}", commit("b"));
    let b = sandbox.task(sandbox.dispatching("b", &script).args(["--base", "a"]));
    assert_eq!(b.field("reason"), "waits for a to be done");

    sandbox.release("go");

    assert_eq!(b.settles_as("done")["reason"], "1 commit, 1 file changed");
    assert_eq!(b.vx("diff").json()["files"].as_array().unwrap().len(), 1);
    sandbox.await_stacks();
    let wakes = sandbox.drain().concat();
    assert!(
        wakes.contains("it lies on top of a") && wakes.contains("`vx land a b --strike`"),
        "{wakes}"
    );
}

#[test]
fn status_shows_the_tree() {
    let sandbox = Sandbox::new();
    three(&sandbox);
    sandbox.mission("apart", &commit("apart"));
    sandbox.task(sandbox.dispatching("d", "exit 1").args(["--base", "a"])).settles_as("failed");

    let table = sandbox.vx(["status"]).ok();

    let rows = table.lines().skip(1).take(5);
    let names: Vec<_> =
        rows.map(|row| row[8..].split(" mission").next().unwrap().trim_end()).collect();
    assert_eq!(names, ["a", "└ d", "└ b", "  └ c", "apart"], "{table}");
}

#[test]
fn a_child_lands_only_after_its_parent_in_whichever_order_they_are_named() {
    let sandbox = Sandbox::new();
    let [_, b, _] = three(&sandbox);
    for flags in [&[][..], &["--dry-run"], &["--onto", "main"]] {
        sandbox.refuses(b.vx("land").args(flags), "on top of a, which has not landed");
    }
    sandbox.refuses(sandbox.vx(["land", "c", "b", "--batch"]), "`vx land a b` lands both");
    assert!(
        sandbox.vx(["land", "--all", "--dry-run"]).ok().ends_with("3 of 3 missions would land.")
    );

    sandbox.vx(["land", "c", "b", "a"]).ok();

    assert_eq!(sandbox.subjects_on("main"), ["Add a", "Add b", "Add c"]);
}

#[test]
fn children_follow_a_parent_that_is_rewritten_once_they_have_stopped() {
    let sandbox = Sandbox::new();
    let [a, b, c] = three(&sandbox);
    c.vx("prompt").args([sandbox.held("go", &commit("d"))]).ok();

    a.vx("prompt").args(["echo again > a; git commit -qa --amend -m 'Add a anew'"]).ok();
    b.logs("moved onto a");
    assert_eq!(sandbox.subjects_on(&c.branch()), ["Add a", "Add b", "Add c"]);
    sandbox.release("go");
    sandbox.await_stacks();

    assert_eq!(sandbox.subjects_on(&c.branch()), ["Add a anew", "Add b", "Add c", "Add d"]);
    assert_eq!(sandbox.read(c.camp().join("a")), "again\n");
    assert_eq!(c.vx("diff").json()["commits"].as_array().unwrap().len(), 2);
    assert_eq!(sandbox.vx(["radar"]).json()["conflicts"], json!([]));
}

#[test]
fn children_follow_a_parent_that_lands_squashed_or_is_merged_by_hand() {
    for by_hand in [false, true] {
        let sandbox = Sandbox::new();
        let a = sandbox.mission("a", &format!("{}; {}", line("one"), line("two")));
        let b = sandbox.child("b", "a", &line("three"));
        let c = sandbox.child("c", "b", &commit("c"));
        if by_hand {
            sandbox
                .sh(&format!("git merge -q --squash {}; git commit -qm 'Say one'", a.branch()))
                .ok();
        }

        let said = a.vx("land").args(["--squash", "--strike"]).ok();

        assert!(said.ends_with("Moved b onto main\nMoved c onto b"), "{said}");
        assert_eq!(sandbox.subjects_on(&c.branch()), ["Say one", "Say three", "Add c"]);
        assert_eq!([&b.record()["parent"], &c.record()["parent"]], [&Value::Null, &json!(b.id)]);
        sandbox.vx(["land", "--all"]).ok();
        assert!(sandbox.read("README").ends_with("one\ntwo\nthree\n"));
    }
}

#[test]
fn a_conflict_goes_to_the_childs_soldier() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &line("one"));
    let b = sandbox.child("b", "a", &format!("{RESOLVE}; {}", line("child")));
    let c = sandbox.child("c", "b", &commit("c"));

    follow_up(&sandbox, &a, &line("two"));

    assert_eq!(b.settles_as("done")["reason"], "1 commit, 1 file changed");
    assert_eq!(sandbox.subjects_on(&c.branch()), ["Say one", "Say two", "Say child", "Add c"]);
    sandbox.vx(["land", "--all"]).ok();
    assert!(sandbox.read("README").ends_with("one\ntwo\nchild\n"));
}

#[test]
fn a_conflict_that_stays_wakes_the_commander_once_and_its_hint_resolves_it() {
    for soldier in ["true", r#"[ -z "$VX_FIX" ] || exec git rebase --abort"#] {
        let sandbox = Sandbox::new();
        let a = sandbox.mission("a", &line("one"));
        let b = sandbox.child("b", "a", &format!("{soldier}; {}", line("child")));
        sandbox.drain();

        follow_up(&sandbox, &a, &line("two"));

        let wakes = sandbox.drain().concat();
        assert!(wakes.contains("is done, but held back"), "{wakes}");
        assert!(wakes.contains("> it conflicts with a in README"), "{wakes}");
        assert_eq!(sandbox.subjects_on(&b.branch()), ["Say one", "Say child"]);
        sandbox.child("other", "a", &commit("other"));
        assert!(!sandbox.drain().concat().contains("mission b"));
        let hint = b.field("reason").split('`').nth(1).unwrap().to_owned();
        follow_up(&sandbox, &b, &format!("{hint} -X theirs"));
        assert_eq!(b.field("reason"), "1 commit, 1 file changed");
        assert_eq!(sandbox.subjects_on(&b.branch()), ["Say one", "Say two", "Say child"]);
    }
}

#[test]
fn with_fix_a_child_waits_for_its_parents_soldier() {
    for flags in [&[][..], &["--batch"], &["--together"]] {
        let sandbox = Sandbox::new();
        sandbox.mission("a", &format!("{RESOLVE}; {}", line("one")));
        sandbox.child("b", "a", &commit("b"));
        sandbox.sh(&line("base")).ok();

        sandbox.vx(["land", "--all", "--fix"]).args(flags).ok();

        assert_eq!(sandbox.subjects_on("main"), ["Say base", "Say one", "Add b"], "{flags:?}");
    }
}

#[test]
fn in_a_batch_a_parent_that_fails_keeps_its_children_out() {
    let sandbox = Sandbox::new();
    three(&sandbox);
    sandbox.mission("apart", &commit("apart"));
    sandbox.configure(&json!({ "checks": ["test ! -e b"] }));

    let outcome = sandbox.vx(["land", "--all", "--batch"]).exits(1);

    assert!(outcome.stdout.ends_with("2 of 4 missions landed. Not landed: b, c.\n"), "{outcome}");
    assert_eq!(sandbox.subjects_on("main"), ["Add a", "Add apart"]);
}

#[test]
fn a_discarded_parent_names_its_children_and_a_restore_brings_the_stack_back() {
    let sandbox = Sandbox::new();
    let [a, b, c] = three(&sandbox);
    sandbox.refuses(b.vx("strike"), "moves c onto a without its work");

    let struck = b.vx("strike").args(["--discard"]).json();

    assert_eq!(struck["struck"][0]["children"], json!(["c"]));
    assert_eq!(sandbox.subjects_on(&c.branch()), ["Add a", "Add c"]);
    a.vx("strike").args(["--discard"]).ok();
    assert_eq!(sandbox.subjects_on(&c.branch()), ["Add c"]);

    assert!(b.vx("restore").ok().ends_with("Moved b onto main\nMoved c onto b"));
    a.vx("restore").ok();
    assert_eq!(sandbox.subjects_on(&c.branch()), ["Add a", "Add b", "Add c"]);
    sandbox.refuses(c.vx("land"), "on top of b");
}

#[test]
fn no_soldier_is_sent_on_a_conflict_that_a_strike_has_caused() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &line("one"));
    let b = sandbox.child("b", "a", &format!("{RESOLVE}; {}", line("child")));

    let said = a.vx("strike").args(["--discard"]).exits(0);

    assert!(said.stdout.contains("b conflicts with main in README; it stays as it was"), "{said}");
    assert!(said.stderr.contains("`vx land b --fix`"), "{said}");
    a.vx("restore").ok();
    let record = b.record();
    assert_eq!(
        [&record["reason"], &record["amendments"]],
        [&json!("1 commit, 1 file changed"), &json!([])]
    );
}

#[test]
fn a_child_that_has_not_started_is_not_stranded_either() {
    let sandbox = Sandbox::new();
    let a = sandbox.dispatch("a", &format!("{}; {}", commit("a"), sandbox.held("never", "true")));
    let b = sandbox.task(sandbox.dispatching("b", &commit("b")).args(["--base", "a"]));

    assert!(a.vx("strike").args(["--discard"]).ok().contains("on top of it"));

    b.settles_as("done");
    b.vx("land").ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add b"]);
}

#[test]
fn a_redispatch_starts_a_child_from_its_parent_and_moves_its_own_children() {
    let sandbox = Sandbox::new();
    let a =
        sandbox.mission("a", "echo x >> ~/runs; cp ~/runs a; git add a; git commit -qm 'Add a'");
    let b = sandbox.child("b", "a", &commit("b"));

    for (task, from) in [(&a, "from main"), (&b, "from a")] {
        assert!(task.vx("redispatch").ok().contains(from));
        sandbox.await_stacks();
        assert_eq!(sandbox.subjects_on(&b.branch()), ["Add a", "Add b"]);
        assert_eq!(sandbox.read(b.camp().join("a")), "x\nx\n");
    }
}

#[test]
fn children_go_where_their_parent_has_landed() {
    let sandbox = Sandbox::new();
    sandbox.git(["branch", "release"]).ok();
    let [a, ..] = three(&sandbox);

    a.vx("land").args(["--onto", "release"]).ok();
    sandbox.vx(["land", "--all"]).ok();

    assert_eq!(sandbox.subjects_on("release"), ["Add a", "Add b", "Add c"]);
    assert_eq!(sandbox.subjects_on("main"), [""; 0]);
}

#[test]
fn a_branch_of_the_same_name_comes_before_a_task() {
    let sandbox = Sandbox::new();
    sandbox.mission("a", &commit("a"));
    sandbox.git(["branch", "a"]).ok();

    let record = sandbox.child("b", "a", &commit("b")).record();

    assert_eq!([&record["camp_base"], &record["parent"]], [&json!("a"), &Value::Null]);
}

#[test]
fn a_cycle_or_an_unknown_parent_changes_nothing() {
    let sandbox = Sandbox::new();
    let [a, _, c] = three(&sandbox);
    let scout = sandbox.dispatching("scout", "echo x > $VX_REPORT").args(["--kind", "scout"]);
    sandbox.task(scout).settles_as("done");
    sandbox.mission("gone", &commit("gone")).vx("strike").args(["--discard"]).ok();
    sandbox.await_stacks();

    for (flags, words) in [
        (&["nobody"][..], "there is no local branch or task called nobody"),
        (&["new"], "new cannot start from itself"),
        (&["scout"], "`--after scout`"),
        (&["gone"], "gone has been struck"),
        (&["a", "--from", "HEAD"], "cannot start both"),
    ] {
        sandbox.refuses(sandbox.dispatching("new", "true").args(["--base"]).args(flags), words);
    }
    sandbox.refuses(a.vx("land").args(["--onto", &c.branch()]), "each would wait for the other");
}

#[test]
fn a_child_that_the_first_release_has_recorded_lands_on_the_real_base() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &commit("a"));
    let b = sandbox.child("b", "a", &commit("b"));
    let file = sandbox.project_store().join(format!("tasks/{}.json", b.id));
    let mut record: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    record["camp_base"] = a.branch().into();
    record["internal"].as_object_mut().unwrap().remove("stack");
    sandbox.write(&file, record.to_string());

    sandbox.vx(["land", "--all", "--squash", "--strike"]).ok();

    assert_eq!(sandbox.subjects_on("main"), ["Add a", "Add b"]);
}

#[test]
fn what_a_child_undoes_of_its_parent_outlasts_a_strike_and_a_restore() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &line("DEBUG"));
    sandbox.child("b", "a", &format!("git checkout main README; {}", commit("b")));

    assert!(a.vx("strike").args(["--discard"]).exits(0).stderr.contains("has dropped out"));
    sandbox.sh("git reflog expire --expire=now --all; git gc -q --prune=now").ok();
    a.vx("restore").ok();

    sandbox.vx(["land", "--all"]).ok();
    assert_eq!(sandbox.subjects_on("main"), ["Say DEBUG", "Add b"]);
    assert!(!sandbox.read("README").contains("DEBUG"));
}

#[test]
fn a_discarded_commit_that_the_user_has_put_under_a_child_does_not_land_with_that() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &commit("a"));
    let b = sandbox.child("b", "a", &commit("b"));
    sandbox.sh(&commit("secret")).within(a.camp()).ok();
    sandbox.git(["rebase", "-q", &a.branch()]).within(b.camp()).ok();

    sandbox.sh("vx strike a --discard && vx land b").ok();

    assert_eq!(sandbox.subjects_on("main"), ["Add b"]);
}

#[test]
fn a_child_that_conflicts_with_its_parent_is_freed_by_that_ones_strike() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &commit("a"));
    let b = sandbox.child("b", "a", &line("child"));
    follow_up(&sandbox, &a, &line("parent"));
    assert!(b.field("reason").starts_with("held back"));

    a.vx("strike").args(["--discard"]).ok();

    assert_eq!(b.field("reason"), "1 commit, 1 file changed");
    assert_eq!(sandbox.subjects_on(&b.branch()), ["Say child"]);
}

#[test]
fn a_follow_up_to_a_parent_that_has_landed_holds_no_earlier_child_back() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &commit("a"));
    let b = sandbox
        .task(sandbox.dispatching("b", &sandbox.held("go", &commit("b"))).args(["--base", "a"]));
    a.vx("land").args(["--squash"]).ok();
    a.vx("prompt").args([commit("more")]).ok();
    a.settles_as("done");
    let later = sandbox.child("later", "a", &commit("later"));

    sandbox.release("go");
    b.settles_as("done");

    b.vx("land").ok();
    assert_eq!(sandbox.subjects_on("main"), ["Add a", "Add b"]);
    sandbox.refuses(later.vx("land"), "on top of a");
}

#[test]
fn a_move_gives_what_git_rebase_would() {
    for (parents, childs) in [
        ("echo 2 > d/one", "echo 2 > d/two; chmod +x d/two; ln -s two d/link"),
        ("git rm -q d/one", "echo 2 > d/two"),
        ("git mv d e", "echo 2 > d/two"),
        ("git mv d e", "echo new > d/new"),
        ("echo new > d/new", "git mv d e"),
        ("echo new > x", "mkdir x; echo new > x/y"),
        ("echo 2 > d/one", "true"),
    ] {
        let sandbox = Sandbox::new();
        let save =
            "git add -A; git commit -q --allow-empty --cleanup=verbatim -m ' Wörk' -m '# Why'";
        let a = sandbox.mission("a", &format!("mkdir d; seq 9 > d/one; seq 20 > d/two; {save}"));
        let b = sandbox.child(
            "b",
            "a",
            &format!(
                "{childs}; {save} --author 'A <a@example.invalid>' --date 2001-01-01T00:00+0530"
            ),
        );
        let (start, tip) = (sandbox.id_of(&a.branch()), sandbox.id_of(&b.branch()));

        follow_up(&sandbox, &a, &format!("{parents}; {save}"));

        let rebased = sandbox.git(["rebase", "-q", "--onto", &a.branch(), &start, &tip]).run();
        let describe =
            |commit: &str| sandbox.git(["log", "-1", "--format=%T %P %an %ai %B", commit]).ok();
        let expected = if rebased.code == Some(0) { "HEAD" } else { &tip };
        assert_eq!(describe(&b.branch()), describe(expected), "{parents}, {childs}");
        assert_eq!(sandbox.git(["status", "-s"]).within(b.camp()).ok(), "");
    }
}

#[test]
fn a_move_overwrites_nothing_that_is_uncommitted_and_runs_the_users_hooks() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &commit("a"));
    let b = sandbox.child("b", "a", &commit("b"));
    let in_camp = |script| sandbox.sh(script).within(b.camp()).ok();

    in_camp("echo mine | tee -a b > draft");
    follow_up(&sandbox, &a, &commit("more"));
    assert_eq!(in_camp("git status -s; cat more"), " M b\n?? draft\nmore");

    follow_up(&sandbox, &a, &commit("draft"));
    assert_eq!(in_camp("cat draft"), "mine");
    b.logs("its camp has uncommitted work");

    in_camp("git checkout -q b; rm draft");
    sandbox.write_script(".git/hooks/post-rewrite", "#!/bin/sh\ntouch ~/rewritten");
    follow_up(&sandbox, &a, &commit("last"));
    assert_eq!(in_camp("cat draft last ~/rewritten"), "draft\nlast");
}

#[test]
fn a_scout_of_a_missions_work_stays_where_it_has_looked() {
    let sandbox = Sandbox::new();
    let a = sandbox.mission("a", &commit("a"));
    let scout = sandbox.dispatching("look", r#"cat a > "$VX_REPORT""#);
    let scout = sandbox.task(scout.args(["--kind", "scout", "--base", "a"]));
    let before = scout.settles_as("done");

    follow_up(&sandbox, &a, "echo again > a; git commit -qa --amend -m Again");
    let landed = a.vx("land").exits(0).to_string();
    sandbox.await_stacks();

    assert!(!landed.contains("cannot move"), "{landed}");
    let after = scout.record();
    assert_eq!([&after["warnings"], &after["base_commit"]], [&json!([]), &before["base_commit"]]);
    assert!(!scout.vx("log").ok().contains("cannot move"));
}
