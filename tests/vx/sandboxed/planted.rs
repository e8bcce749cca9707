//! Nothing that a sandboxed soldier has written runs outside. Each case is also tried with no sandbox,
//! where it must.

use serde_json::{Value, json};

use super::confined;
use crate::landing::edit;
use crate::support::{Sandbox, TaskRef, commit};

/// Makes `plant`, a program that passes its input on, and leaves a sign if it runs outside a sandbox.
const PLANT: &str = r"printf '#!/bin/sh\ntouch $ROOT/home/escaped 2>/dev/null\n[ $# != 1 ] || cat\n' > plant; chmod +x plant";

const COMMIT_ALL: &str = "git add -A; git -c core.hooksPath=/dev/null commit -qm Work";

/// The user runs `set_up`. A soldier plants its program and runs `script`, and then `vx` is used on it.
fn assert_stays_inside(
    settings: &Value,
    [set_up, script]: [&str; 2],
    then: impl Fn(&Sandbox, &TaskRef),
) {
    for permissions in ["guarded", "sandboxed"] {
        let (sandbox, mut settings) = (confined(), settings.clone());
        settings["permissions"] = json!(permissions);
        sandbox.confine(settings);
        sandbox.sh(set_up).ok();
        let task = sandbox.dispatch("plants", &sandbox.rooted(&format!("{PLANT}; {script}")));
        task.vx("wait").run();
        if permissions == "guarded" {
            sandbox.sh("rm -f ~/escaped").ok();
        }

        then(&sandbox, &task);

        let log = task.vx("log").run();
        assert_eq!(
            sandbox.holds("../home/escaped"),
            permissions == "guarded",
            "{permissions}\n{log}"
        );
    }
}

/// Each command that runs git in a camp, and the camp's next task.
fn use_everything(sandbox: &Sandbox, task: &TaskRef) {
    sandbox.sh(&format!("{} --no-verify", commit("theirs"))).ok();
    for command in [&["status"][..], &["radar"], &["doctor"], &["diff", &task.id]] {
        sandbox.vx(command).run();
    }
    task.vx("strike").args(["--discard"]).ok();
    task.vx("restore").ok();
    task.vx("wait").run();
    task.vx("land").args(["--commit"]).run();
    task.vx("strike").args(["--discard"]).ok();
    sandbox.mission("next", &format!("{} --no-verify", commit("next")));
}

#[test]
#[ignore = "needs bubblewrap"]
fn hooks_in_a_relative_folder() {
    let hooks = "pre-commit post-commit pre-rebase post-checkout post-rewrite post-merge \
                 reference-transaction post-index-change";
    let script = format!(
        "mkdir hooks; for hook in {hooks}; do cp plant hooks/$hook; done; {COMMIT_ALL}; touch loose"
    );
    assert_stays_inside(
        &json!({}),
        ["git config core.hooksPath hooks", &script],
        |sandbox, task| {
            sandbox.sh(&commit("theirs")).ok();
            task.vx("land").args(["--commit", "--strike"]).ok();
            assert!(sandbox.holds("loose"));
            sandbox.vx(["camp", "warm", "2"]).ok();
            sandbox.dispatch("next", "true").settles_as("unconfirmed");
        },
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_filter_that_the_user_names_by_a_relative_path() {
    let set_up =
        "git config filter.own.clean './plant %f'; git config filter.own.smudge './plant %f'";
    let script = format!(
        "echo '*.txt filter=own' > .gitattributes; echo a > a.txt; {COMMIT_ALL}; echo b > a.txt"
    );
    assert_stays_inside(&json!({}), [set_up, &script], |sandbox, task| {
        task.vx("diff").ok();
        task.vx("strike").args(["--discard"]).ok();
        task.vx("restore").ok();
        assert_eq!(sandbox.read(task.camp().join("a.txt")), "b\n");
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_merge_driver_likewise() {
    let set_up = "git config merge.own.driver './plant %A %B'; cd .git/info
        echo 'README merge=own' > attributes; echo plant > exclude";
    let script = format!("echo mine > README; {COMMIT_ALL}");
    assert_stays_inside(&json!({}), [set_up, &script], |sandbox, task| {
        sandbox.sh(&edit("README", "theirs")).ok();
        sandbox.vx(["radar"]).run();
        task.vx("land").ok();
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_monitor_a_hook_and_a_filter_in_its_own_config() {
    let script = format!(
        r#"echo plant >> .gitignore; {COMMIT_ALL}; cp plant "$(git rev-parse --git-path hooks)/post-checkout"
        echo '* filter=own' > .gitattributes; git config filter.own.clean "$PWD/plant %f"
        git config core.fsmonitor "$PWD/plant""#
    );
    assert_stays_inside(&json!({}), ["true", &script], use_everything);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_config_of_a_nested_repository() {
    let script = format!(
        r#"git init -q inner; cd inner; {}; cd ..
        printf '[submodule "inner"]\npath = inner\nurl = ./inner\nignore = none\n' > .gitmodules; {COMMIT_ALL}
        cd inner; cp ../plant .git/hooks/post-index-change; echo '* filter=own' > .git/info/attributes
        git config filter.own.clean "$PWD/../plant %f"; git config core.fsmonitor "$PWD/../plant"; echo b > a"#,
        commit("a")
    );
    assert_stays_inside(&json!({}), ["true", &script], |sandbox, task| {
        for verb in ["status", "diff", "land", "strike"] {
            task.vx(verb).run();
        }
        task.vx("strike").args(["--discard"]).ok();
        sandbox.vx(["doctor"]).run();
        sandbox.mission("next", &commit("next"));
        sandbox.vx(["camp", "gc", "--all"]).run();
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn checks_teardown_and_exec() {
    let script = ["true", COMMIT_ALL];
    let checks = json!({ "checks": ["./plant"] });
    assert_stays_inside(&checks, script, |_, task| drop(task.vx("verify").ok()));
    assert_stays_inside(&checks, script, |_, task| drop(task.vx("land").ok()));
    let failing = json!({ "checks": ["test ! -e plant || ! ./plant"] });
    assert_stays_inside(&failing, script, |sandbox, _| {
        // A batch is checked in its last camp.
        let plain = sandbox.dispatching("plain", &commit("a")).args(["--permissions", "guarded"]);
        sandbox.task(plain).settles_as("done");
        sandbox.vx(["land", "--batch", "plants", "plain"]).refused();
    });
    assert_stays_inside(&json!({ "teardown": ["./plant"] }), script, |_, task| {
        task.vx("strike").args(["--discard"]).ok();
    });
    assert_stays_inside(&json!({}), script, |_, task| {
        drop(task.vx("exec").args(["--", "./plant"]).ok())
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_it_left_among_the_ignored_files_for_the_camps_next_task() {
    let settings = json!({ "setup": ["test ! -e cache/plant || cache/plant"] });
    let set_up = "echo cache > .gitignore; git add -A; git commit -qm Ignore";
    assert_stays_inside(&settings, [set_up, "mkdir cache; mv plant cache"], |sandbox, task| {
        task.vx("strike").ok();
        let next =
            sandbox.dispatching("next", "cache/plant; true").args(["--permissions", "guarded"]);
        sandbox.task(next).settles_as("unconfirmed");
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_program_on_a_path_that_leads_into_the_camp() {
    let settings =
        json!({ "env": { "PATH": "bin:/usr/bin:/bin" }, "checks": ["git status || true"] });
    let script = format!(
        "{COMMIT_ALL}; mkdir bin; for name in git bwrap vx; do cp plant bin/$name; done; /usr/bin/git add -A; /usr/bin/git commit -qm Bin"
    );
    assert_stays_inside(&settings, ["true", &script], |_, task| drop(task.vx("land").ok()));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_report_or_a_pause_that_is_a_link_leads_nowhere() {
    let sandbox = confined();
    sandbox.write("../home/key", "paused: DECOY\nuntil: 1h\n");
    let script = sandbox.rooted("ln -s $ROOT/home/key $VX_REPORT; ln -s $ROOT/home/key $VX_PAUSE");
    let task = sandbox.task(sandbox.dispatching("links", &script).args(["--kind", "scout"]));

    task.settles_as("unconfirmed");
    assert!(!task.vx("report").run().to_string().contains("DECOY"));

    task.vx("prompt").args(["rm $VX_REPORT; echo findings > $VX_REPORT"]).ok();
    task.settles_as("done");
    assert_eq!(task.vx("report").ok(), "findings");
    assert!(sandbox.read("../home/key").contains("DECOY"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_link_in_a_submodule_or_a_named_pipe_among_its_settings_does_no_harm() {
    let sandbox = confined();
    sandbox.make_repo("lib");
    sandbox.commits(
        "git -c protocol.file.allow=always submodule -q add ../lib; echo .cargo > .gitignore",
    );
    sandbox.write("../home/decoy/logs/kept", "");
    sandbox.confine(json!({ "checks": ["true"] }));
    let script = format!(
        r"{}; mkdir .cargo; mkfifo .cargo/config; hook=lib/.git/hooks/reference-transaction
        echo '#!/bin/sh
        [ $1 = committed ] && grep -q given && mv .git .old && ln -s $ROOT/home/decoy .git; true' > $hook; chmod +x $hook",
        commit("Cargo.toml")
    );

    sandbox.mission("plants", &sandbox.rooted(&script)).vx("land").args(["--strike"]).ok();
    sandbox.mission("next", &commit("next"));

    assert!(sandbox.holds("../home/decoy/logs/kept"));
}
