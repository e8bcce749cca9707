//! Agents that the user adds in their settings, and agents that misbehave.

use serde_json::{Value, json};

use crate::support::model::{Model, say, shell};
use crate::support::{Sandbox, TaskRef, commit, eventually};

/// Reads the requests of the handshake and the prompt, and answers the first two.
const HANDSHAKE: &str = r#"
read -r line; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'
read -r line; echo '{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}'
read -r line
"#;

fn add_agent(sandbox: &Sandbox, command: &Value) {
    let settings = json!({ "agents": { "goose": { "acp": command } } });
    sandbox.write(sandbox.vx_home().join("settings.json"), settings.to_string());
}

fn dispatch<'a>(sandbox: &'a Sandbox, script: &str) -> TaskRef<'a> {
    sandbox.write_script(sandbox.root().join("bin/goose"), script);
    add_agent(sandbox, &json!(["goose", "acp"]));
    sandbox.task(sandbox.vx(["dispatch", "--name", "job", "--harness", "goose", "Do it"]))
}

#[track_caller]
fn fails_and_wakes(script: &str, cause: &str) {
    let sandbox = Sandbox::new();
    let task = dispatch(&sandbox, script);

    let wake = sandbox.vx(["sentinel", "await", "--timeout", "3m"]).exits(2).stderr;

    let reason = task.settles_as("failed")["reason"].as_str().unwrap().to_owned();
    assert!(reason.contains(cause), "{reason}");
    assert!(
        wake.contains("is failed") && wake.contains(cause.rsplit(": ").next().unwrap()),
        "{wake}"
    );
    eventually("nothing of it runs", || sandbox.processes_with("goose").is_empty());
}

#[test]
fn an_agent_that_prints_garbage_fails_with_it() {
    fails_and_wakes("yes gibberish", "goose prints only what is no message: gibberish");
    fails_and_wakes(
        &format!(r#"{HANDSHAKE} echo '{{"id": nonsense'; sleep 600"#),
        "printed a broken message",
    );
    fails_and_wakes(
        "echo 'Usage: goose [chat]'; exit 2",
        "before it answered initialize: Usage: goose [chat]",
    );
}

#[test]
fn an_agent_that_hangs_in_its_handshake_fails_after_a_minute() {
    fails_and_wakes(
        "echo 'Log in at the portal' >&2; sleep 600",
        "has not answered initialize in a minute: Log in at the portal",
    );
}

#[test]
fn an_agent_that_dies_in_the_middle_of_a_message_fails_with_its_last_words() {
    let script = format!(
        r#"{HANDSHAKE} echo 'out of memory' >&2; printf '{{"jsonrpc":"2.0","met'; kill -9 $$"#
    );
    fails_and_wakes(&script, "in the middle of a message: out of memory");
}

#[test]
fn an_agent_that_needs_a_login_or_speaks_another_version_says_so() {
    let replying = |reply: &str| format!("read -r line; echo '{reply}'; sleep 600");
    fails_and_wakes(
        &replying(r#"{"id":1,"error":{"code":-32000,"message":"Run goose auth"}}"#),
        "not logged in: Run goose auth",
    );
    fails_and_wakes(
        &replying(r#"{"id":1,"result":{"protocolVersion":7}}"#),
        "another version of the protocol: 7",
    );
}

#[test]
fn a_banner_and_a_request_that_vx_does_not_know_do_no_harm() {
    let sandbox = Sandbox::new();
    let script = format!(
        r#"echo 'Welcome to goose'; {HANDSHAKE}
        echo '{{"id":"x","method":"goose/honk"}}'; read -r line; echo "$line" | grep -q -e -32601 && {}
        echo '{{"id":3,"result":{{"stopReason":"end_turn","usage":{{"inputTokens":7,"outputTokens":3}}}}}}'; read -r line"#,
        commit("a")
    );
    let task = dispatch(&sandbox, &script);
    assert_eq!(task.settles_as("done")["usage"]["input_tokens"], 7);
    task.logs("Welcome to goose");
}

#[test]
#[ignore = "needs OpenCode"]
fn a_real_agent_works_under_a_name_of_the_users() {
    let model = Model::scripted(vec![
        ("Paint the shed", vec![say("needs-decision: Which colour?")]),
        ("azure", vec![shell(commit("shed")), say("Painted.")]),
    ]);
    let mut sandbox = Sandbox::new();
    sandbox.install_agent("opencode", &model);
    add_agent(&sandbox, &json!(["opencode", "acp"]));

    let flags = ["dispatch", "--harness", "goose", "--model", "mock/m", "Paint the shed"];
    let task = sandbox.task(sandbox.vx(flags));
    task.settles_as("blocked");
    task.vx("decide").args(["azure"]).ok();

    let record = task.settles_as("done");
    assert_eq!([&record["harness"], &record["output"]], ["goose", "Painted."]);
    assert!(model.heard("azure").unwrap().heard().contains("Paint the shed"));
}

#[test]
fn only_the_users_own_settings_add_an_agent_and_under_a_free_name() {
    let sandbox = Sandbox::new();
    let dispatch = |name| sandbox.vx(["dispatch", "--harness", name, "Do it"]);
    assert!(dispatch("goose").exits(2).stderr.contains("gemini"));

    sandbox.write(".vexillum/settings.json", r#"{"agents": {"goose": {"acp": ["true"]}}}"#);
    assert!(dispatch("shell").refused().contains("agents"));
    sandbox.write(".vexillum/settings.json", "{}");

    let own = sandbox.vx_home().join("settings.json");
    for bad in
        [r#"{"claude": {"acp": ["x"]}}"#, r#"{"goose": {"acp": []}}"#, r#"{"a b": {"acp": ["x"]}}"#]
    {
        sandbox.write(&own, format!(r#"{{"agents": {bad}}}"#));
        let said = dispatch("shell").refused();
        assert!(said.contains("settings.json"), "{said}");
    }
}

#[test]
fn an_agent_with_no_interface_runs_headless_and_says_so() {
    let sandbox = Sandbox::new();
    add_agent(&sandbox, &json!(["true"]));
    let said = sandbox
        .vx(["dispatch", "--harness", "goose", "--backend", "tmux", "--json", "Do it"])
        .exits(0);
    assert_eq!(said.json()["backend"], "headless");
    assert!(said.stderr.contains("headless"), "{said}");
}

/// An agent that keeps its prompts in `~/prompts`, and runs `turn` for each with its id in `$id`.
fn prompted(turn: &str) -> String {
    format!(
        r#"
        say() {{ printf '{{"method":"session/update","params":{{"update":%s}}}}\n' "$1"; }}
        ask() {{ printf '{{"id":"%s","method":"session/request_permission","params":{{"toolCall":{{"toolCallId":"%s","kind":"execute","rawInput":%s}},"options":[{{"kind":"allow_once","optionId":"y"}}]}}}}\n' "$1" "$1" "$2"; }}
        end() {{ echo '{{"id":'$id',"result":{{"stopReason":"end_turn"}}}}'; }}
        gate() {{ until test -e "$HOME/$1"; do sleep 0.05; done; }}
        read -r line; echo '{{"id":1,"result":{{"protocolVersion":1,"agentCapabilities":{{"loadSession":true}}}}}}'
        read -r line; echo '{{"id":2,"result":{{"sessionId":"s"}}}}'
        id=2
        while read -r line; do
            case $line in *session/prompt*) ;; *) continue ;; esac
            id=$((id + 1)); printf '%s\n' "$line" >> $HOME/prompts; turns=$(wc -l < $HOME/prompts)
            {turn}
        done"#
    )
}

#[test]
fn a_prompt_that_was_refused_is_sent_again() {
    let sandbox = Sandbox::new();
    let refusal = r#"echo '{"id":3,"error":{"code":-32000,"message":"Log in"}}'"#;
    let task =
        dispatch(&sandbox, &prompted(&format!("if test $turns = 1; then {refusal}; else end; fi")));
    task.settles_as("failed");

    task.vx("resume").ok();

    task.settles_as("unconfirmed");
    assert_eq!(sandbox.read("../home/prompts").matches("Do it").count(), 2);
}

#[test]
fn a_request_that_the_agent_gives_up_blocks_nothing() {
    let giving_up = [
        r#"echo '{"method":"$/cancel_request","params":{"requestId":"r"}}'; gate finish; end"#,
        r#"say '{"sessionUpdate":"tool_call_update","toolCallId":"r","status":"failed"}'; gate finish; end"#,
        "end",
    ];
    for way in giving_up {
        let sandbox = Sandbox::new();
        let first = format!(r#"gate ask; ask r '{{"command":"make"}}'; gate give-up; {way}"#);
        let task = dispatch(
            &sandbox,
            &prompted(&format!("if test $turns = 1; then {first}; else gate finish; end; fi")),
        );
        sandbox.await_success("test -e $HOME/prompts");
        task.vx("prompt").args(["One more thing"]).ok();
        sandbox.release("home/ask");
        task.settles_as("blocked");

        sandbox.release("home/give-up");

        eventually("it runs", || task.field("status") == "running");
        sandbox.release("home/finish");
        task.settles_as("unconfirmed");
        assert!(sandbox.read("../home/prompts").contains("One more thing"));
    }
}

#[test]
fn the_reason_for_a_refusal_outlasts_a_kill() {
    let sandbox = Sandbox::new();
    let first = r#"ask r '{"command":"make"}'; sleep 600"#;
    let task =
        dispatch(&sandbox, &prompted(&format!("if test $turns = 1; then {first}; else end; fi")));
    task.settles_as("blocked");
    task.vx("decide").args(["deny: use ninja"]).ok();
    sandbox.await_success("grep -rq 'has not been done' $VX_HOME/projects/*/tasks");
    sandbox.kill_all();

    task.vx("resume").ok();

    task.settles_as("unconfirmed");
    assert!(sandbox.read("../home/prompts").contains("use ninja"));
}

#[test]
fn always_does_not_cover_the_same_command_in_another_folder() {
    let sandbox = Sandbox::new();
    let asking =
        |folder| format!(r#"ask r '{{"command":"rm -r build","cwd":"{folder}"}}'; read -r line"#);
    let task =
        dispatch(&sandbox, &prompted(&[asking("."), asking(""), asking("/elsewhere")].join("; ")));
    assert_eq!(task.settles_as("blocked")["decision"]["question"], "execute: rm -r build");

    task.vx("decide").args(["always"]).ok();

    assert_eq!(
        task.settles_as("blocked")["decision"]["question"],
        "execute, in /elsewhere: rm -r build"
    );
}

#[test]
fn a_conversations_running_cost_is_counted_once() {
    let sandbox = Sandbox::new();
    let turn = r#"say '{"sessionUpdate":"usage_update","cost":{"amount":'$turns',"currency":"USD"}}'; end"#;
    let task = dispatch(&sandbox, &prompted(turn));
    for total in [1.0, 2.0, 3.0] {
        assert_eq!(task.settles_as("unconfirmed")["usage"]["cost_usd"], total);
        task.vx("prompt").args(["Go on"]).ok();
    }
}
