//! What is particular to Claude Code as a soldier.

use serde_json::json;

use super::Rig;
use crate::support::commit;
use crate::support::model::{Step, say, shell};

const HEADLESS: super::Setting = ("claude", "headless");

#[test]
#[ignore = "needs Claude Code"]
fn a_usage_limit_and_a_missing_login_are_named() {
    let rig = Rig::new(
        HEADLESS,
        vec![
            ("Spend it all", vec![Step::Fail(429, "slow down")]),
            ("Enter the gate", vec![Step::Fail(401, "who?")]),
        ],
    );
    for (prompt, name) in [("Spend it all", "usage limit: "), ("Enter the gate", "not logged in: ")]
    {
        let task = rig.sandbox.task(rig.sandbox.vx(["dispatch", prompt]));
        let reason = task.settles_as("failed")["reason"].as_str().unwrap().to_owned();
        assert!(reason.starts_with(name), "{reason}");
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_profile_and_a_large_prompt_reach_the_model_as_they_are() {
    let prompt = format!("-x {}the end", "'quoted' \"twice\" $HOME `id` é\n".repeat(6500));
    for backend in ["headless", "tmux"] {
        let rig = Rig::new(("claude", backend), Vec::new());
        rig.sandbox.write("../prompt", &prompt);
        rig.dispatch(&["--profile", "opus-on-request", "--prompt-file", "../prompt"])
            .settles_as("unconfirmed");

        let request = rig.model.heard(&prompt).expect(backend).request;
        assert!(request["model"].as_str().unwrap().contains("opus"));
        assert_eq!(request["output_config"]["effort"], "high");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_turn_lasts_until_its_background_job_has_been_heard_of() {
    let job = json!({ "command": "sleep 2", "description": "Wait", "run_in_background": true });
    let script =
        vec![Step::Tool("Bash", job), say("I am waiting."), shell(commit("a")), say("Now done.")];
    let rig = Rig::new(HEADLESS, vec![("Build it", script)]);
    assert_eq!(rig.dispatch(&["Build it"]).settles_as("done")["output"], "Now done.");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn in_a_pane_a_turn_lasts_while_a_subagent_works_in_the_background() {
    let helper =
        json!({ "description": "Help", "prompt": "Take your time", "run_in_background": true });
    let own = vec![Step::Tool("Agent", helper), say("Waiting."), shell(commit("a")), say("Done.")];
    let helpers = vec![shell("sleep 3"), shell("sleep 1")];
    let rig = Rig::new(("claude", "tmux"), vec![("Delegate it", own), ("Take your time", helpers)]);
    assert_eq!(rig.dispatch(&["Delegate it"]).settles_as("done")["output"], "Done.");
}

#[test]
#[ignore = "needs Claude Code"]
fn in_auto_mode_a_commit_needs_no_check_and_a_gateway_without_one_is_named() {
    let mut rig = Rig::new(
        HEADLESS,
        vec![
            ("Commit a file", vec![shell(commit("a"))]),
            ("Compute a sum", vec![shell("perl -e 1")]),
        ],
    );
    // Set here, vx does not see the gateway, and so chooses auto mode as it does without one.
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": rig.model.url } });
    rig.sandbox.write(rig.sandbox.home().join(".claude/settings.json"), settings.to_string());
    rig.sandbox.unset_env("ANTHROPIC_BASE_URL");

    rig.dispatch(&["Commit a file"]).settles_as("done");
    let refused = rig.sandbox.task(rig.sandbox.vx(["dispatch", "Compute a sum"]));
    assert!(
        refused.settles_as("failed")["reason"]
            .as_str()
            .unwrap()
            .contains("auto mode does not work through your gateway")
    );
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_permission_given_in_the_pane_unblocks_the_task() {
    let rig = Rig::new(
        ("claude", "tmux"),
        vec![("Reach out", vec![shell("touch ../../a"), shell(commit("a"))])],
    );
    let task = rig.dispatch(&["Reach out"]);
    task.settles_as("blocked");
    let pane = rig.sandbox.pane("=vexillum:");
    pane.shows("Do you want to proceed?");

    pane.press("Enter");

    crate::support::eventually("it is done", || task.field("status") == "done");
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_failing_check_goes_back_to_the_soldier_and_the_commander_is_woken_once() {
    let check = "test ! -e bad || { echo 'bad is 1 file too many'; false; }";
    for backend in ["headless", "tmux"] {
        let script = vec![
            (
                "Add a file",
                vec![shell(format!("{} && {}", commit("a"), commit("bad"))), say("Added.")],
            ),
            (
                "exited with status 1",
                vec![shell("git rm -q bad && git commit -qm Mend"), say("Mended.")],
            ),
        ];
        let rig = Rig::new(("claude", backend), script);
        rig.sandbox.write(".vexillum/settings.json", json!({ "checks": [check] }).to_string());
        let awaiting = |timeout| rig.sandbox.vx(["sentinel", "await", "--timeout", timeout]);

        let task = rig.dispatch(&["Add a file"]);
        let wake = awaiting("3m").exits(2).stderr;

        assert!(
            wake.contains("is done: 3 commits") && wake.contains("checks: passed on"),
            "{wake}"
        );
        assert!(wake.contains("> Mended."), "{wake}");
        awaiting("1s").exits(0);
        assert!(
            rig.model
                .conversations()
                .iter()
                .any(|it| it.heard().contains(check) && !it.heard().contains("exited with"))
        );
        assert!(rig.heard_with("exited with status 1").contains("| bad is 1 file too many"));
        assert!(task.vx("land").ok().contains("1 check passed earlier"));
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn the_last_tool_call_shows_as_the_activity() {
    let rig = Rig::new(HEADLESS, vec![("Wait", vec![shell("git log --oneline"), Step::Hang])]);
    let task = rig.dispatch(&["Wait"]);
    crate::support::eventually("it shows", || {
        rig.sandbox.vx(["status"]).ok().contains("git log --oneline")
    });
    assert_eq!(task.field("phase"), "working");
}

#[test]
#[ignore = "needs Claude Code"]
fn land_fix_outlasts_a_permission_request_that_is_answered() {
    let script = vec![
        ("Add a file", vec![shell(commit("a"))]),
        ("exited with status 1", vec![shell("touch ../../outside"), shell(commit("b"))]),
    ];
    let rig = Rig::new(HEADLESS, script);
    rig.sandbox.write(".vexillum/settings.json", r#"{"checks": ["test -e b"]}"#);
    let task = rig.dispatch(&["--no-verify", "Add a file"]);
    task.settles_as("done");

    let landing = rig.sandbox.sh("vx land job --fix 2> $HOME/said").spawn();
    rig.sandbox.await_success("grep -q 'vx decide job --request' $HOME/said");
    task.vx("decide").args(["allow"]).ok();

    assert_eq!(crate::support::Outcome::from(landing).code, Some(0));
    assert_eq!(rig.sandbox.read("b"), "b\n");
}
