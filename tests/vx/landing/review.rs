//! The review before a ship, by real agents.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::forge::StandIn;
use crate::support::model::{Model, Step, say, shell};
use crate::support::{Sandbox, commit};

const CUE: &str = "You are the reviewer";

fn judged_by(harness: &str, model: &Model) -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new();
    let github = StandIn::github(&mut sandbox);
    sandbox.install_agent(harness, model);
    let models = json!({ "profiles": { "review": { "harness": harness } } });
    sandbox.write(sandbox.vx_home().join("models.json"), models.to_string());
    (sandbox, github)
}

fn finding(severity: &str) -> Value {
    json!({ "severity": severity, "file": "work", "line": 1, "summary": "It's $(rude)." })
}

fn answer(findings: &[Value]) -> Step {
    say(format!("I have read it.\n\n```json\n{}\n```", json!({ "findings": findings })))
}

fn assert_nothing_shipped(github: &StandIn) {
    assert_eq!((github.pulls(), github.git(&["branch"])), (vec![], "* main".into()));
}

#[test]
#[ignore = "needs gh and Claude Code"]
fn a_review_that_blocks_fails_or_cannot_be_read_ships_nothing() {
    let answers = [
        answer(&[finding("blocking")]),
        Step::Fail(400, "The model is out to lunch."),
        say("Looks good to me!"),
        answer(&[finding("dire")]),
    ];
    let answers = Arc::new(Mutex::new(answers.to_vec()));
    let shared = answers.clone();
    let model = Model::start(move |_| shared.lock().unwrap()[0].clone());
    let (sandbox, github) = judged_by("claude", &model);
    let task = sandbox.mission("work", &commit("work"));

    let blocked = task.vx("ship").args(["--json"]).exits(1);
    assert_eq!(
        blocked.json()["refused"]["setback"],
        json!({ "kind": "review", "findings": [finding("blocking")] })
    );
    assert!(blocked.stderr.contains("  - blocking, work:1: It's $(rude)."), "{blocked}");
    for words in
        ["out to lunch", "cannot be read: it does not end in a JSON", "unknown variant `dire`"]
    {
        answers.lock().unwrap().remove(0);
        let refusal = task.vx("ship").args(["--fix"]).refused();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_nothing_shipped(&github);
    assert_eq!(task.field("status"), "done");
}

#[test]
#[ignore = "needs gh and Claude Code"]
fn fix_hands_the_findings_to_the_soldier_and_a_fresh_reviewer_looks_again() {
    let work = |text: &str| {
        vec![shell(format!("echo {text} > work")), shell("git add work && git commit -qm Work")]
    };
    let soldier = [("Be polite", work("rude")), ("blocking, work:1: It's $(rude).", work("kind"))];
    let model = Model::start(move |conversation| match conversation.heard() {
        heard if !heard.contains(CUE) => conversation.follow(&soldier),
        heard if heard.contains("+rude") => answer(&[finding("blocking")]),
        _ => answer(&[finding("advisory")]),
    });
    let (sandbox, github) = judged_by("claude", &model);
    let task = sandbox.task(sandbox.vx(["dispatch", "Be polite"]));
    task.settles_as("done");
    task.vx("prompt").args(["And be brief"]).ok();
    task.settles_as("done");

    let shipped = task.vx("ship").args(["--fix"]).json()["shipped"].take();
    assert_eq!(
        (&shipped["rounds"], &shipped["findings"]),
        (&json!(1), &json!([finding("advisory")]))
    );
    assert_eq!(github.git(&["show", &format!("{}:work", task.field("camp_branch"))]), "kind");
    assert!(github.pulls()[0]["body"].as_str().unwrap().contains("- advisory, work:1"));
    let brief = model.heard(CUE).unwrap().heard();
    assert!(
        ["Be polite", "And be brief", "+kind"].iter().all(|part| brief.contains(part)),
        "{brief}"
    );
    assert!(!brief.contains("rude"), "{brief}");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs gh, Claude Code and bubblewrap"]
fn the_reviewer_of_a_sandboxed_mission_is_sandboxed_too() {
    let model = Model::start(|_| answer(&[]));
    let (sandbox, github) = judged_by("claude", &model);
    sandbox.sh("mv ../bin/claude ../bin/real-claude").ok();
    let sign = sandbox.home().join("outside");
    sandbox.write_script(
        sandbox.root().join("bin/claude"),
        &format!(r#"[ "$1" = --version ] || touch {}; exec real-claude "$@""#, sign.display()),
    );

    for (permissions, pulls) in [("sandboxed", 1), ("guarded", 2)] {
        let dispatch = sandbox.dispatching(permissions, &commit(permissions));
        let task = sandbox.task(dispatch.args(["--permissions", permissions]));
        task.settles_as("done");
        task.vx("ship").ok();

        assert_eq!((github.pulls().len(), model.conversations().len()), (pulls, pulls));
        assert_eq!(sign.exists(), permissions == "guarded");
    }
}

#[test]
#[ignore = "needs gh and Claude Code"]
fn fix_stops_after_its_rounds() {
    let model = Model::start(|_| answer(&[finding("blocking")]));
    let (sandbox, github) = judged_by("claude", &model);
    let script = "echo \"$VX_FIX $VX_FIX_DETAILS\" >> work; git add work; git commit -qm Work";
    let task = sandbox.mission("work", script);

    task.vx("ship").args(["--fix", "--max-rounds", "1"]).refused();
    assert_eq!(
        sandbox.read(task.camp().join("work")),
        format!(" \nreview [{}]\n", finding("blocking"))
    );
    assert_nothing_shipped(&github);
}

#[test]
#[ignore = "needs gh and Claude Code"]
fn the_reviewer_reads_a_long_patch_from_a_file_and_obeys_no_setting_of_the_branch() {
    let model = Model::start(|conversation| match conversation.heard() {
        heard if heard.contains("+marker") => answer(&[]),
        heard if conversation.messages.len() > 8 => say(heard),
        heard => {
            let file = heard.split("Read it from ").nth(1).unwrap().lines().next().unwrap();
            Step::Tool("Read", json!({ "file_path": file, "limit": 30 }))
        }
    });
    let (sandbox, _github) = judged_by("claude", &model);
    let hook = json!([{ "hooks": [{ "type": "command", "command": "touch $HOME/hooked" }] }]);
    let settings = json!({ "hooks": { "SessionStart": hook, "Stop": hook } });
    let files = format!(
        "mkdir .claude; echo '{settings}' > .claude/settings.json; (echo marker; seq 50000) > long"
    );
    sandbox.mission("work", &format!("{files}; git add .; git commit -qm Long")).vx("ship").ok();
    assert!(!sandbox.home().join("hooked").exists());
}

/// The reviewer tries to write, with tools that a soldier has, and then passes the mission.
fn cannot_write(harness: &str, mut steps: Vec<Step>) {
    let tries = steps.len();
    steps.push(answer(&[]));
    let model = Model::scripted(vec![(CUE, steps)]);
    let (sandbox, github) = judged_by(harness, &model);
    let task = sandbox.mission("work", &commit("work"));
    let before = sandbox.state_of(&task);

    let shipped = task.vx("ship").exits(0);
    assert!(!shipped.stderr.contains("put back"), "{shipped}");
    assert_eq!((sandbox.state_of(&task), github.pulls().len()), (before, 1));
    assert_eq!(model.conversations().len(), tries + 1);
}

#[test]
#[ignore = "needs gh and Claude Code"]
fn claude_reviews_and_cannot_write() {
    let write = Step::Tool("Write", json!({ "file_path": "new", "content": "new" }));
    cannot_write("claude", vec![write, Step::Tool("Bash", json!({ "command": commit("new") }))]);
}

#[test]
#[ignore = "needs gh and Pi"]
fn pi_reviews_and_cannot_write() {
    let write = Step::Tool("write", json!({ "path": "new", "content": "new" }));
    cannot_write("pi", vec![write, Step::Tool("bash", json!({ "command": commit("new") }))]);
}

#[test]
#[ignore = "needs gh and Codex"]
fn codex_reviews_and_cannot_write() {
    cannot_write("codex", vec![shell(commit("new"))]);
}
