//! What a guarded soldier may do, and how it asks for more.

use serde_json::json;

use super::{Rig, Setting};
use crate::support::commit;
use crate::support::model::{Step, say, shell};

pub fn one_is_allowed_one_refused_and_one_allowed_always(setting: Setting) {
    let outside = |name: &str| {
        let command = format!("touch ../../{name}");
        let beyond_sandbox = json!({
            "cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": "Why not",
        });
        if setting.0 == "codex" {
            Step::Tool("exec_command", beyond_sandbox)
        } else {
            shell(command)
        }
    };
    let finish = shell("git commit -q --allow-empty -m Nothing");
    let rest = vec![outside("always"), outside("always"), finish, say("Tried.")];
    let first = [vec![outside("allowed"), outside("refused")], rest.clone()].concat();
    // Only Claude Code can be told why in the same turn.
    let rig = Rig::new(setting, vec![("Reach out", first), ("stay in camp", rest)]);
    let task = rig.dispatch(&["Reach out"]);
    let exists = |name| task.camp().join("../..").join(name).exists();

    let decision = task.settles_as("blocked")["decision"].take();
    let id = decision["id"].as_str().unwrap();
    assert_eq!(decision["kind"], "permission");
    let wake = rig.sandbox.vx(["sentinel", "drain"]).ok();
    assert!(wake.contains(&format!("vx decide job --request {id} allow")), "{wake}");
    let unclear = task.vx("decide").args(["perhaps"]).refused();
    assert!(unclear.contains("does not answer a permission request"));
    assert!(!exists("allowed"));
    task.vx("decide").args(["--request", id, "allow"]).ok();

    assert_ne!(task.settles_as("blocked")["decision"]["id"], id);
    let late = task.vx("decide").args(["--request", id, "allow"]).refused();
    assert!(late.contains("no longer"), "{late}");
    task.vx("decide").args(["deny: stay in camp"]).ok();

    task.settles_as("blocked");
    task.vx("decide").args(["always"]).ok();

    assert_eq!(task.settles_as("done")["output"], "Tried.");
    assert!(exists("allowed") && !exists("refused") && exists("always"));
    assert_eq!(rig.heard_with("stay in camp").matches("refused this. stay in camp").count(), 1);
    task.logs("allowed, as always");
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
