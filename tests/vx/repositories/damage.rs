//! A camp that git cannot read, or cannot clean.

use serde_json::json;

use crate::support::{Sandbox, TaskRef, commit};

const LOSE: &str = "lose() { rm -f $COMMON/objects/$(git rev-parse $1 | sed 's,..,&/,'); }";
/// Each is run in a camp.
const DAMAGES: [&str; 9] = [
    "echo garbage > $OWN/index",
    ": > $OWN/HEAD",
    "rm $OWN/commondir",
    ": > $COMMON/$(git symbolic-ref HEAD)",
    "lose HEAD",
    "lose HEAD^{tree}",
    "lose HEAD:second",
    "lose :staged",
    "git commit -qm Undone; git reset -q --soft HEAD~; lose ORIG_HEAD^{tree}",
];
const FILES: &str = "cat first second staged loose";

fn damaged<'a>(sandbox: &'a Sandbox, damage: &str) -> TaskRef<'a> {
    let loose = "echo staged > staged; git add staged; echo loose > loose";
    let task =
        sandbox.mission("work", &format!("{}; {}; {loose}", commit("first"), commit("second")));
    let damage = sandbox.sh(&format!("{LOSE}; {damage}")).env("OWN", task.git_dir());
    damage.env("COMMON", sandbox.repo.join(".git")).within(task.camp()).ok();
    task
}

#[test]
fn the_doctor_sees_each_damage_and_repairs_it_with_every_file_kept() {
    for damage in DAMAGES {
        let sandbox = Sandbox::new();
        let task = damaged(&sandbox, damage);

        sandbox.doctor_fixes("git cannot read the branch or the camp of work");

        task.vx("land").args(["--commit", "--strike"]).ok();
        assert_eq!(sandbox.sh(FILES).ok(), "first\nsecond\nstaged\nloose", "{damage}");
    }
}

#[test]
fn a_damaged_camp_never_lands_and_can_always_be_struck_and_restored() {
    for damage in DAMAGES {
        let sandbox = Sandbox::new();
        let task = damaged(&sandbox, damage);
        let refusal = task.vx("land").refused();
        assert!(refusal.contains("`vx doctor --fix` repairs"), "{damage}: {refusal}");

        task.vx("strike").args(["--discard"]).ok();
        sandbox.assert_whole();

        task.vx("restore").ok();
        let files = sandbox.sh(FILES).within(task.camp()).ok();
        assert_eq!(files, "first\nsecond\nstaged\nloose", "{damage}");
    }
}

#[test]
fn a_mission_whose_commit_is_lost_is_no_longer_done_and_says_so() {
    let sandbox = Sandbox::new();
    let task = damaged(&sandbox, "lose HEAD");
    sandbox.vx(["sentinel", "drain"]).ok();

    sandbox.vx(["doctor", "--fix"]).run();

    assert_eq!(task.field("status"), "unconfirmed");
    assert!(sandbox.vx(["sentinel", "drain"]).ok().contains("git had lost objects"));
}

#[test]
fn a_repair_whose_git_is_killed_gives_up_no_commit() {
    let sandbox = Sandbox::new();
    let task = damaged(&sandbox, "lose HEAD:second");
    let tip = || sandbox.git(["rev-parse", &format!("vexillum/{}", task.id)]).ok();
    let before = tip();
    sandbox.before_git("case $* in *ls-files*--stage*) kill -9 $$;; esac");
    sandbox.vx(["doctor", "--fix"]).run();
    sandbox.before_git("");

    sandbox.vx(["doctor", "--fix"]).run();

    assert_eq!(tip(), before);
    sandbox.assert_whole();
}

#[test]
fn a_camp_whose_filter_has_broken_goes_to_salvage_whole() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &format!("{}; echo loose > x.enc", commit("work")));
    let filter = "git config filter.enc.clean false; git config filter.enc.required true";
    sandbox.sh(&format!("{filter}; echo '*.enc filter=enc' > .git/info/attributes")).ok();
    assert!(sandbox.findings("state")[0].contains("git cannot read"));

    let struck = task.vx("strike").args(["--discard"]).json();

    let salvage = struck["struck"][0]["salvage"].as_str().unwrap();
    assert_eq!(sandbox.sh("cat app/x.enc").within(salvage).ok(), "loose");
    assert_eq!(
        sandbox.git(["show", &format!("refs/vexillum/struck/{}/1:work", task.id)]).ok(),
        "work"
    );
}

#[test]
fn a_snapshot_whose_commit_is_gone_is_found_and_stops_nothing() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &commit("work"));
    let lost = "1234567890123456789012345678901234567890\n";
    sandbox.write(format!(".git/refs/vexillum/struck/{}/1", task.id), lost);

    task.vx("strike").args(["--discard"]).ok();

    sandbox.doctor_fixes("cannot be restored");
    task.vx("restore").ok();
}

#[test]
fn a_damaged_identity_is_found_again_even_after_a_move_and_the_wakes_go_on() {
    for place in ["app", "moved"] {
        let mut sandbox = Sandbox::new();
        sandbox.mission("work", &commit("work"));
        sandbox.write(".git/vexillum-project", "{\"key\": ");
        std::fs::rename(&sandbox.repo, sandbox.root().join(place)).unwrap();
        sandbox.repo = sandbox.root().join(place);

        let wake = sandbox.vx(["sentinel", "await", "--timeout", "3m"]).exits(2);

        assert!(wake.stderr.contains("is done"), "{wake}");
        sandbox.vx(["land", "work", "--strike"]).ok();
    }
}

/// A sandbox whose `vx` is bound by the modes of files, as root is not.
fn bound_by_modes() -> Sandbox {
    let sandbox = Sandbox::new();
    if sandbox.sh("id -u").ok() == "0" {
        let without = "setpriv --inh-caps=-all --bounding-set=-dac_override,-dac_read_search";
        let wrapper = format!("exec {without} {} \"$@\"", env!("CARGO_BIN_EXE_vx"));
        sandbox.write_script(sandbox.root().join("bin/vx"), &wrapper);
    }
    sandbox
}

#[test]
fn read_only_folders_are_removed_whether_git_ignores_them_or_not() {
    let sandbox = bound_by_modes();
    sandbox.write(".git/info/exclude", "cache/\n");
    for top in ["cache", "loose"] {
        let modules =
            format!("mkdir -p {top}/m/v1; echo x > {top}/m/v1/x.go; chmod -R a-w {top}/m");
        sandbox.mission("first", &format!("{modules}; {}", commit("a")));
        sandbox.vx(["strike", "--discard", "first"]).ok();
        sandbox.mission("second", &format!("test ! -e loose && {}", commit("b")));
        sandbox.sh("vx strike --discard second; vx camp gc --all").ok();

        assert_eq!(sandbox.sh("find $VX_HOME -name x.go").ok(), "", "{top}");
    }
}

#[test]
fn work_in_a_folder_that_git_may_not_read_is_not_passed_over() {
    let sandbox = bound_by_modes();
    let task = sandbox
        .mission("work", &format!("{}; mkdir shut; echo x > shut/f; chmod 0 shut", commit("a")));
    assert!(task.vx("land").refused().contains("uncommitted work in shut"));

    sandbox.sh("vx strike --discard work; vx restore work").ok();

    assert_eq!(sandbox.sh("chmod u+rwx shut; cat shut/f").within(task.camp()).ok(), "x");
}

#[test]
fn what_can_be_read_of_a_damaged_branch_is_kept_though_the_camp_has_left_it() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &["first", "second"].map(commit).join("; "));
    let damage = sandbox.sh(&format!(
        "{LOSE}; tip=$(git rev-parse HEAD); git switch -q --detach main; lose $tip:first"
    ));
    damage.env("COMMON", sandbox.repo.join(".git")).within(task.camp()).ok();

    sandbox.doctor_fixes("git cannot read");

    let kept =
        sandbox.git(["for-each-ref", "--format=%(objectname:short=7)", "refs/vexillum"]).ok();
    assert!(task.field("reason").contains(&kept), "{}", task.field("reason"));
    assert_eq!(sandbox.git(["ls-tree", "--name-only", &kept]).ok(), "README\nsecond");
}

#[test]
fn a_sparse_camp_is_sparse_again_once_its_index_is_repaired() {
    let sandbox = Sandbox::new();
    sandbox
        .sh(&format!(
            "mkdir in out; {}; {}; git sparse-checkout set in",
            commit("in/a"),
            commit("out/b")
        ))
        .ok();
    let task = sandbox.mission("work", &commit("in/c"));
    sandbox.write(task.git_dir().join("index"), "garbage");

    sandbox.doctor_fixes("git cannot read");

    task.vx("land").ok();
}

#[test]
fn a_repair_whose_git_is_killed_does_not_give_the_camp_up() {
    let sandbox = Sandbox::new();
    let task = damaged(&sandbox, "lose HEAD^{tree}");
    sandbox.before_git("case \" $* \" in *' update-ref '*) [ -e $HOME/calm ] || kill -9 $$;; esac");

    task.vx("strike").args(["--discard"]).refused();
    sandbox.write(sandbox.home().join("calm"), "");

    sandbox.doctor_fixes("git cannot read");
    assert_eq!(
        task.vx("strike").args(["--discard"]).json()["struck"][0]["salvage"],
        serde_json::Value::Null
    );
}

#[test]
fn one_damaged_branch_does_not_keep_another_from_being_repaired() {
    let sandbox = Sandbox::new();
    let tasks = ["a", "b"].map(|name| sandbox.mission(name, &commit(name)));
    for task in &tasks {
        let damage = sandbox.sh(&format!("{LOSE}; lose HEAD"));
        damage.env("COMMON", sandbox.repo.join(".git")).within(task.camp()).ok();
    }

    sandbox.doctor_fixes("git cannot read");
}

#[test]
fn no_rebase_removes_a_file_whose_object_a_prune_has_taken() {
    let sandbox = Sandbox::new();
    let task = sandbox.mission("work", &format!("{}; echo only here > loose", commit("a")));
    sandbox.sh(&commit("user")).ok();
    let prune = "rm $0; rm -f $(git rev-parse --git-common-dir)/objects/$(git rev-parse HEAD:loose | sed 's|..|&/|')";
    sandbox.write_script(".git/hooks/post-commit", prune);

    assert!(task.vx("land").args(["--commit"]).refused().contains("`vx doctor --fix` repairs"));

    assert_eq!(sandbox.read(task.camp().join("loose")), "only here\n");
    sandbox.vx(["doctor", "--fix"]).run();
    task.vx("land").args(["--commit"]).ok();
    assert_eq!(sandbox.read("loose"), "only here\n");
}

#[test]
fn a_strike_while_the_doctor_looks_is_not_taken_for_damage() {
    for flags in [&[][..], &["--fix"]] {
        let sandbox = Sandbox::new();
        let task = sandbox.mission("work", &commit("work"));
        // It lists those refs after it has read the records.
        sandbox.once_before_git(&["refs/vexillum/"], "vx strike --discard work");

        let report = sandbox.vx(["doctor"]).args(flags).json();

        assert_eq!(task.field("status"), "struck");
        assert_eq!((&report["healthy"], &report["fixed"]), (&json!(true), &json!([])));
        assert_eq!(sandbox.git(["branch"]).ok(), "* main");
    }
}
