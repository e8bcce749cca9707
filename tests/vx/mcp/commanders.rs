//! Real agents that command through `vx mcp`.

use serde_json::json;

use crate::support::model::{Model, Step, say, shell};
use crate::support::{Sandbox, commit};

/// `tools` are the client's names for `dispatch`, `wait`, `land` and `strike`.
fn whole_loop([dispatch, wait, land, strike]: [&'static str; 4]) -> Vec<Step> {
    vec![
        Step::Tool(
            dispatch,
            json!({ "harness": "shell", "name": "job", "prompt": commit("wall") }),
        ),
        Step::Tool(wait, json!({})),
        Step::Tool(land, json!({ "tasks": ["job"] })),
        Step::Tool(strike, json!({ "tasks": ["job"] })),
        say("All is done."),
    ]
}

const TOOLS: [&str; 4] = [
    "mcp__vexillum__dispatch",
    "mcp__vexillum__wait",
    "mcp__vexillum__land",
    "mcp__vexillum__strike",
];

#[track_caller]
fn assert_landed_and_struck(sandbox: &Sandbox, model: &Model) {
    let heard = model.conversations().last().unwrap().heard();
    assert!(heard.contains("is done: 1 commit"), "{heard}");
    assert_eq!(sandbox.git(["show", "main:wall"]).ok(), "wall");
    assert_eq!(sandbox.vx(["status", "--all"]).json()["tasks"][0]["status"], "struck");
}

#[test]
#[ignore = "needs Codex"]
fn a_sandboxed_codex_is_told_why_its_shell_cannot_and_then_commands_through_mcp() {
    let by_shell = vec![shell("vx dispatch --harness shell true")];
    let model = Model::scripted(vec![("Send the troops", [by_shell, whole_loop(TOOLS)].concat())]);
    let mut sandbox = Sandbox::scaffolded(&["--commander", "codex"]);
    sandbox.install_agent("codex", &model);

    // Its sandbox lets it write in `/tmp`, where the test's home is. Nobody is there to approve a tool.
    let flags = [
        "--sandbox=workspace-write",
        "--config=sandbox_workspace_write.exclude_slash_tmp=true",
        r#"--config=mcp_servers.vexillum.default_tools_approval_mode="approve""#,
    ];
    sandbox.call("codex").args(["exec", "Send the troops"]).args(flags).ok();

    assert!(model.heard("vx runs inside the sandbox of Codex").is_some());
    assert_landed_and_struck(&sandbox, &model);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_commands_through_mcp() {
    let model = Model::scripted(vec![("Send the troops", whole_loop(TOOLS))]);
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("claude", &model);
    sandbox.sh("claude mcp add vexillum -- vx mcp").ok();

    sandbox.sh("claude -p 'Send the troops' --allowedTools mcp__vexillum").ok();

    assert_landed_and_struck(&sandbox, &model);
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_commands_through_mcp_and_passes_its_login_on() {
    let tools =
        ["mcp_vexillum_dispatch", "mcp_vexillum_wait", "mcp_vexillum_land", "mcp_vexillum_strike"];
    let model = Model::scripted(vec![("Send the troops", whole_loop(tools))]);
    let mut sandbox = Sandbox::scaffolded(&["--commander", "gemini"]);
    sandbox.install_agent("gemini", &model);
    let check = r#"test "$GEMINI_API_KEY" = dummy && test -z "${OPENAI_API_KEY+set}""#;
    sandbox
        .write(sandbox.vx_home().join("settings.json"), json!({ "checks": [check] }).to_string());

    sandbox.sh("GEMINI_CLI_TRUST_WORKSPACE=true gemini --yolo -p 'Send the troops'").ok();

    assert_landed_and_struck(&sandbox, &model);
}
