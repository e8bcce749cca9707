use nix::sys::signal::{Signal, kill};

use super::{Rig, Setting};
use crate::support::model::{Step, say, shell};
use crate::support::{commit, eventually};

pub fn a_question_is_answered_the_mission_ends_done_and_a_follow_up_joins_the_conversation(
    setting: Setting,
) {
    let rig = Rig::new(
        setting,
        vec![
            (
                "Paint the shed",
                vec![say("One thing.\nneeds-decision: Which colour?\n- crimson\n- azure")],
            ),
            ("question:\n\nazure", vec![shell(commit("shed")), say("It is painted.")]),
            ("/and the 'door' $HOME", vec![shell(commit("door")), say("The door too.")]),
        ],
    );
    let task = rig.dispatch(&["Paint the shed"]);
    assert_eq!(task.settles_as("blocked")["decision"]["options"][1], "azure");

    task.vx("decide").args(["2"]).ok();
    assert_eq!(task.settles_as("done")["output"], "It is painted.");

    task.vx("prompt").args(["/and the 'door' $HOME"]).ok();
    let record = task.settles_as("done");
    assert_eq!(
        [&record["reason"], &record["output"]],
        ["2 commits, 2 files changed", "The door too."]
    );
    let heard = rig.heard_with("/and the 'door' $HOME");
    for once in ["Paint the shed", "question:\n\nazure", "/and the 'door' $HOME"] {
        assert_eq!(heard.matches(once).count(), 1, "{once:?} in {heard}");
    }
    assert_eq!(
        rig.sandbox.git(["status", "--porcelain", "--ignored"]).within(task.camp()).ok(),
        ""
    );
    // Claude Code's hooks are not told what was used.
    if rig.harness != "claude" || rig.backend == "headless" {
        assert_eq!(record["usage"]["output_tokens"], 10 * rig.model.conversations().len());
    }
    task.logs("git add door");
}

pub fn a_killed_soldier_is_interrupted_and_resumes_with_its_history(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![
            (
                "Dig the trench",
                vec![shell(format!("{} && echo half-way", commit("first"))), Step::Hang],
            ),
            ("cut short", vec![shell(commit("second")), say("Finished.")]),
        ],
    );
    let task = rig.dispatch(&["Dig the trench"]);
    task.logs("  half-way");
    eventually("the model is asked to go on", || rig.model.heard("half-way").is_some());
    // Each harness saves its conversation a moment after the fact.
    rig.sandbox.await_success(
        "grep -rqa --exclude='log*' half-way $HOME/.claude $HOME/.pi $HOME/.codex $HOME/.local",
    );

    let host = rig
        .sandbox
        .processes()
        .into_iter()
        .find(|(_, line)| line.split(' ').nth(1) == Some("host"));
    let parent = host.map_or_else(|| task.supervisor(), |(pid, _)| pid);
    for pid in rig.sandbox.children_of(parent) {
        kill(pid, Signal::SIGKILL).unwrap();
    }

    assert_eq!(
        task.settles_as("interrupted")["reason"],
        format!("{} was killed by SIGKILL", rig.harness)
    );
    task.vx("resume").ok();
    assert_eq!(task.settles_as("done")["reason"], "2 commits, 2 files changed");
    assert_eq!(rig.heard_with("cut short").matches("Dig the trench").count(), 1);
}

pub fn a_model_error_fails_the_task_with_its_reason_and_keeps_the_work(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![("Try it", vec![shell(commit("half")), Step::Fail(400, "the oracle is asleep")])],
    );
    let task = rig.dispatch(&["Try it"]);

    let reason = task.settles_as("failed")["reason"].as_str().unwrap().to_owned();

    assert!(
        reason.starts_with("model error: ") && reason.contains("the oracle is asleep"),
        "{reason}"
    );
    assert!(task.camp().join("half").exists());
}

pub fn a_scout_writes_its_report_unasked(setting: Setting) {
    let rig = Rig::deciding(setting, move |conversation| {
        conversation.follow(&[("Survey the land", vec![conversation.write_report(setting.0)])])
    });
    let task = rig.dispatch(&["--kind", "scout", "Survey the land"]);
    task.settles_as("done");
    assert_eq!(rig.sandbox.read(task.field("report")), "findings\n");
}

pub fn a_permission_is_allowed_and_another_refused(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![(
            "Reach out",
            vec![
                shell(commit("a")),
                shell("touch ../../allowed"),
                shell("touch ../../refused"),
                say("Tried."),
            ],
        )],
    );
    let task = rig.dispatch(&["Reach out"]);
    let outside = |name| task.camp().join("../..").join(name).exists();

    let decision = task.settles_as("blocked")["decision"].take();
    assert_eq!(decision["kind"], "permission");
    assert!(rig.sandbox.vx(["sentinel", "drain"]).ok().contains("vx decide job allow|deny"));
    assert!(
        task.vx("decide")
            .args(["perhaps"])
            .refused()
            .contains("does not answer a permission request")
    );
    assert!(!outside("allowed"));
    task.vx("decide").args(["allow"]).ok();

    assert_ne!(task.settles_as("blocked")["decision"]["asked_at"], decision["asked_at"]);
    task.vx("decide").args(["deny: stay in camp"]).ok();

    task.settles_as("done");
    assert!(outside("allowed") && !outside("refused"));
    if rig.harness == "claude" {
        assert_eq!(decision["question"], "Bash: touch ../../allowed");
        rig.heard_with("Your commander refused this. stay in camp");
    }
}

pub fn needing_a_permission_fails_the_task_and_says_so(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![("Reach out", vec![shell(commit("a")), shell("touch ../../outside")])],
    );
    let task = rig.dispatch(&["Reach out"]);
    assert!(
        task.settles_as("failed")["reason"]
            .as_str()
            .unwrap()
            .contains("cannot ask for a permission")
    );

    let bypass = ["dispatch", "--harness", rig.harness, "--permissions", "bypass", "Reach out"];
    rig.sandbox.task(rig.sandbox.vx(bypass)).settles_as("done");
    assert!(task.camp().join("../../outside").exists());
}

pub fn the_users_rules_in_the_environment_still_hold(setting: Setting) {
    let steps =
        vec![shell(commit("a")), shell("touch ../../outside"), shell("rm a"), say("Tried.")];
    let mut rig = Rig::new(setting, vec![("Reach out", steps)]);
    let rules = r#"{"bash": {"rm *": "deny"}, "external_directory": "allow"}"#;
    rig.sandbox.set_env("OPENCODE_PERMISSION", rules);

    let task = rig.dispatch(&["Reach out"]);

    task.settles_as("done");
    assert!(task.camp().join("../../outside").exists() && task.camp().join("a").exists());
}

pub fn an_effort_leaves_the_users_agent_as_it_is(setting: Setting) {
    let steps = vec![shell(commit("a")), shell("rm a"), say("Tried.")];
    let mut rig = Rig::new(setting, vec![("Tidy up", steps)]);
    let config = r#"{"agent": {"build": {"permission": {"bash": {"rm *": "deny"}}}}}"#;
    rig.sandbox.set_env("OPENCODE_CONFIG_CONTENT", config);
    rig.sandbox.set_env("OPENCODE_PERMISSION", "");

    let task = rig.dispatch(&["--effort", "high", "Tidy up"]);

    task.settles_as("done");
    assert!(task.camp().join("a").exists());
}

pub fn the_general_can_type_in_the_pane(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![
            ("Stand by", vec![say("Standing by.")]),
            ("now commit", vec![shell(commit("a")), say("Committed.")]),
        ],
    );
    let task = rig.dispatch(&["Stand by"]);
    task.settles_as("unconfirmed");
    let pane = rig.sandbox.pane("=vexillum:");
    pane.shows("Standing by.");

    pane.enter("now commit");

    eventually("the typed turn has settled", || task.field("status") == "done");
    assert!(rig.sandbox.vx(["sentinel", "drain"]).ok().contains("> Committed."));
}

pub fn a_lost_conversation_begins_again_from_the_brief(setting: Setting) {
    let rig = Rig::new(setting, vec![("Stand by", vec![say("Standing by.")])]);
    let task = rig.dispatch(&["Stand by"]);
    task.settles_as("unconfirmed");
    rig.sandbox.kill_all();
    rig.sandbox
        .sh("rm -rf $HOME/.claude/projects $HOME/.codex/sessions $HOME/.codex/*.sqlite*")
        .ok();

    task.vx("prompt").args(["one more thing"]).ok();

    task.settles_as("unconfirmed");
    assert!(
        rig.heard_with("one more thing").contains("Stand by\n\n## Added later\n\none more thing")
    );
}
