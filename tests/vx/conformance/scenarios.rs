use nix::sys::signal::{Signal, kill};

use super::{Rig, Setting};
use crate::support::model::{Step, say, shell, write};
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
    let task = rig.dispatch_trusted("Paint the shed");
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
    assert_eq!(record["usage"]["output_tokens"], 10 * rig.model.conversations().len());
    task.logs("git add door");
}

pub fn a_killed_soldier_is_interrupted_and_resumes_with_its_history(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![
            (
                "Dig the trench",
                vec![shell(format!("{} && echo half'-'way", commit("first"))), Step::Hang],
            ),
            ("cut short", vec![shell(commit("second")), say("Finished.")]),
        ],
    );
    let task = rig.dispatch_trusted("Dig the trench");
    task.logs("half-way");
    eventually("the model is asked to go on", || rig.model.heard("half-way").is_some());
    rig.await_saved("half-way");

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
    // These two tell what they have written only when a turn ends.
    if !["gemini", "copilot"].contains(&rig.harness) {
        let answered = rig.model.conversations().len() - 1;
        assert_eq!(task.record()["usage"]["output_tokens"], 10 * answered);
    }
}

pub fn a_model_error_fails_the_task_with_its_reason_and_keeps_the_work(setting: Setting) {
    let rig = Rig::new(
        setting,
        vec![("Try it", vec![shell(commit("half")), Step::Fail(400, "the oracle is asleep")])],
    );
    let task = rig.dispatch_trusted("Try it");

    let reason = task.settles_as("failed")["reason"].as_str().unwrap().to_owned();

    assert!(
        reason.starts_with("model error: ") && reason.contains("the oracle is asleep"),
        "{reason}"
    );
    assert!(task.camp().join("half").exists());
}

pub fn a_guarded_soldier_edits_and_commits_unasked(setting: Setting) {
    let rig = Rig::deciding(setting, move |conversation| {
        let heard = conversation.heard();
        let camp =
            heard.split_once("the git worktree ").and_then(|(_, rest)| rest.split_once(". "));
        let file = format!("{}/note", camp.unwrap().0);
        let steps =
            vec![write(setting.0, &file), shell("git add note && git commit -m 'Add a note'")];
        conversation.follow(&[("Take a note", steps)])
    });
    assert_eq!(
        rig.dispatch(&["Take a note"]).settles_as("done")["reason"],
        "1 commit, 1 file changed"
    );
}

pub fn a_scout_writes_its_report_unasked(setting: Setting) {
    let rig = Rig::deciding(setting, move |conversation| {
        conversation.follow(&[("Survey the land", vec![conversation.write_report(setting.0)])])
    });
    let task = rig.dispatch(&["--kind", "scout", "Survey the land"]);
    task.settles_as("done");
    assert_eq!(rig.sandbox.read(task.field("report")), "findings\n");
}

pub fn a_lost_conversation_begins_again_from_the_brief(setting: Setting) {
    let rig = Rig::new(setting, vec![("Stand by", vec![say("Standing by.")])]);
    let task = rig.dispatch(&["Stand by"]);
    task.settles_as("unconfirmed");
    rig.sandbox.kill_all();
    rig.sandbox
        .sh("rm -rf .claude/projects .codex/sessions .codex/*.sqlite* .local/share/opencode .gemini/tmp .copilot/session-state .qwen/projects").within(rig.sandbox.home())
        .ok();

    task.vx("prompt").args(["one more thing"]).ok();

    task.settles_as("unconfirmed");
    assert!(
        rig.heard_with("one more thing").contains("Stand by\n\n## Added later\n\none more thing")
    );
}
