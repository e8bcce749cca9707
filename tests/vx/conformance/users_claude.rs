//! A status is true whatever hooks, login, permission mode and version the user's Claude Code has.

use serde_json::{Value, json};

use super::Rig;
use super::steering::{await_command, long_command};
use crate::support::model::{Step, say, shell};
use crate::support::tools::in_project;
use crate::support::{commit, eventually};

const HEADLESS: super::Setting = ("claude", "headless");
const IN_PANE: super::Setting = ("claude", "tmux");

impl Rig {
    fn set_users_settings(&self, settings: &Value) {
        self.sandbox.write(self.sandbox.home().join(".claude/settings.json"), settings.to_string());
    }

    /// It has no plugins of our kind, and sets no `CLAUDE_PID`.
    fn use_oldest_claude(&self) {
        self.sandbox.install("claude", &in_project("tests/tools/oldest/node_modules/.bin/claude"));
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_stop_hook_that_has_the_turn_go_on_ends_nothing() {
    for (setting, is_oldest) in [(IN_PANE, false), (IN_PANE, true), (HEADLESS, false)] {
        let script = vec![
            ("Add a file", vec![shell(commit("a")), say("Added.")]),
            ("lint first", vec![shell(commit("b")), say("needs-decision: Tabs?\n- yes\n- no")]),
        ];
        let rig = Rig::new(setting, script);
        if is_oldest {
            rig.use_oldest_claude();
        }
        let once = "test -e $HOME/linted || { touch $HOME/linted; sleep 1; echo 'lint first' >&2; exit 2; }";
        let hooks = json!({ "Stop": [{ "hooks": [{ "type": "command", "command": once }] }] });
        rig.set_users_settings(&json!({ "hooks": hooks }));

        let task = rig.dispatch(&["Add a file"]);

        assert_eq!(task.settles_as("blocked")["decision"]["question"], "Tabs?");
        task.logs("git add b");
        let wakes = rig.sandbox.vx(["sentinel", "drain"]).ok();
        assert!(wakes.contains("> Tabs?") && !wakes.contains("vx land"), "{wakes}");
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_question_outlasts_a_stop_hook() {
    for setting in [IN_PANE, HEADLESS] {
        let script = vec![
            ("Add a file", vec![say("needs-decision: Tabs?\n- yes\n- no")]),
            ("lint first", vec![shell(commit("b")), say("Linted.")]),
        ];
        let rig = Rig::new(setting, script);
        let once = "test -e $HOME/linted || { touch $HOME/linted; echo 'lint first' >&2; exit 2; }";
        let hooks = json!({ "Stop": [{ "hooks": [{ "type": "command", "command": once }] }] });
        rig.set_users_settings(&json!({ "hooks": hooks }));

        let record = rig.dispatch(&["Add a file"]).settles_as("blocked");

        assert_eq!(record["decision"]["question"], "Tabs?");
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn the_oldest_version_is_steered_and_counted() {
    for setting in [HEADLESS, IN_PANE] {
        let script = vec![
            ("Dig on", vec![long_command()]),
            ("Turn left", vec![shell(commit("a")), say("Turned.")]),
        ];
        let rig = Rig::new(setting, script);
        rig.use_oldest_claude();
        rig.sandbox.configure(&json!({ "budget": { "usd": 5 } }));
        let task = rig.dispatch_trusted("Dig on");
        await_command(&rig, &task);
        rig.await_saved("until test -e go");

        task.vx("prompt").args(["--now", "Turn left"]).ok();

        let record = task.settles_as("done");
        assert_eq!(
            [&record["output"], &record["usage"]["output_tokens"]],
            [&json!("Turned."), &json!(30)]
        );
        assert!(record["warnings"][0].as_str().unwrap().contains("tells no cost"));
        assert!(rig.sandbox.processes_with("until test -e go").is_empty());
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn each_request_counts_once_over_two_turns_of_one_process() {
    let script = vec![("Dig on", vec![long_command()]), ("Turn left", vec![shell(commit("a"))])];
    let rig = Rig::new(HEADLESS, script);
    let task = rig.dispatch_trusted("Dig on");
    await_command(&rig, &task);

    task.vx("prompt").args(["--now", "Turn left"]).ok();

    assert_eq!(task.settles_as("done")["usage"]["output_tokens"], 30);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn each_request_counts_once_though_the_plugins_first_report_is_lost() {
    let used = [(HEADLESS, ""), (HEADLESS, "start"), (IN_PANE, "start")].map(|(setting, lost)| {
        let rig = Rig::new(setting, vec![("Add a file", vec![shell(commit("a"))])]);
        let [filter, wrapper] = ["filter", "wrapper"].map(|name| rig.sandbox.root().join(name));
        let claude = in_project("tests/tools/node_modules/.bin/claude");
        // The wrapper puts the filter in front of the hook's command, which is a JSON array.
        rig.sandbox.write_script(&filter, &format!(r#"grep -v '"vexillum":"{lost}"' | "$@""#));
        let hook = format!(r#"'["{}",'${{VX_HOOK#?}}"#, filter.display());
        rig.sandbox.write_script(&wrapper, &format!(r#"VX_HOOK={hook} exec {claude:?} "$@""#));
        rig.sandbox.install("claude", &wrapper);

        rig.dispatch_trusted("Add a file").settles_as("done")["usage"].take()
    });

    assert_eq!(used[0]["output_tokens"], 20);
    assert_eq!([&used[1], &used[2]], [&used[0]; 2]);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_oldest_version_ends_a_one_shot_run_in_a_project_that_is_set_up() {
    let rig = Rig::new(HEADLESS, vec![("Just this", vec![say("Here you are.")])]);
    rig.use_oldest_claude();
    rig.sandbox.vx(["init", "--yes"]).ok();

    let said = rig.sandbox.call("timeout").args(["100", "claude", "-p", "Just this"]).ok();

    assert_eq!(said, "Here you are.");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_commanders_only_login_reaches_its_soldier() {
    let order = "vx dispatch --name job --backend headless 'Add a file'";
    let script = vec![("Send one", vec![shell(order)]), ("Add a file", vec![shell(commit("a"))])];
    let mut rig = Rig::new(HEADLESS, script);
    rig.sandbox.unset_env("ANTHROPIC_AUTH_TOKEN");

    let commander =
        rig.sandbox.call("claude").args(["-p", "Send one", "--allowedTools", "Bash(vx *)"]);
    commander.env("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login").ok();

    rig.sandbox.vx(["wait", "job"]).ok();
    assert_eq!(rig.sandbox.vx(["status", "job"]).json()["tasks"][0]["status"], "done");
    rig.sandbox.sh("! grep -rq dummy-login $VX_HOME").ok();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn tools_that_leave_the_camp_or_outlast_the_turn_are_refused() {
    for setting in [HEADLESS, IN_PANE] {
        let steps = vec![
            Step::Tool("EnterWorktree", json!({ "name": "aside" })),
            Step::Tool(
                "ScheduleWakeup",
                json!({ "delaySeconds": 60, "reason": "CI", "prompt": "Look" }),
            ),
            shell(commit("a")),
        ];
        let rig = Rig::new(setting, vec![("Add a file", steps)]);

        let task = rig.dispatch_trusted("Add a file");

        task.settles_as("done");
        assert!(!rig.sandbox.repo.join(".claude").exists());
        assert_eq!(rig.heard_with("Add a file").matches("tool_use_error").count(), 4);
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn without_auto_mode_the_camp_is_edited_unasked_and_the_wake_warns() {
    for setting in [HEADLESS, IN_PANE] {
        let steps = vec![shell("mkdir folder"), shell(commit("a"))];
        let mut rig = Rig::new(setting, vec![("Add a file", steps)]);
        let gateway = json!({ "ANTHROPIC_BASE_URL": rig.model.url });
        rig.set_users_settings(
            &json!({ "env": gateway, "permissions": { "disableAutoMode": "disable" } }),
        );
        rig.sandbox.unset_env("ANTHROPIC_BASE_URL");

        rig.dispatch(&["Add a file"]).settles_as("done");

        let wake = rig.sandbox.vx(["sentinel", "drain"]).ok();
        assert!(wake.contains("warning: Claude Code has no auto mode"), "{wake}");
        assert_eq!(rig.heard_with("Add a file").matches("# Your task").count(), 1);
    }
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn with_all_hooks_turned_off_a_soldier_runs_headless_and_is_counted() {
    let rig = Rig::new(IN_PANE, vec![("Add a file", vec![shell(commit("a"))])]);
    rig.set_users_settings(&json!({ "disableAllHooks": true }));

    let said =
        rig.sandbox.vx(["dispatch", "--name", "job", "--backend", "tmux", "Add a file"]).exits(0);

    assert!(said.stderr.contains("disableAllHooks"), "{said}");
    rig.sandbox.vx(["wait", "job"]).ok();
    let record = rig.sandbox.vx(["status", "job"]).json()["tasks"][0].take();
    assert_eq!([&record["status"], &record["backend"]], ["done", "headless"]);
    assert_eq!(record["usage"]["output_tokens"], 20);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn an_answer_meant_for_a_request_that_the_general_has_dealt_with_is_refused() {
    let steps = vec![shell("touch ../../first"), shell("touch ../../second")];
    let rig = Rig::new(IN_PANE, vec![("Reach out", steps)]);
    let task = rig.dispatch(&["Reach out"]);
    let first = task.settles_as("blocked")["decision"]["id"].take();
    let pane = rig.sandbox.pane("=vexillum:");
    pane.shows("Do you want to proceed?");

    pane.press("Enter");
    eventually("it asks again", || {
        task.record()["decision"]["question"] == "Bash: touch ../../second"
    });

    task.vx("decide").args(["--request", first.as_str().unwrap(), "allow"]).refused();
    assert!(task.vx("decide").args(["allow"]).refused().contains("answered in its pane"));
    assert!(!task.camp().join("../../second").exists());
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_request_of_two_megabytes_counts() {
    for setting in [HEADLESS, IN_PANE] {
        let folder = tempfile::tempdir().unwrap();
        let (file, text) = (folder.path().join("large"), "a long line\n".repeat(180_000));
        let write = Step::Tool("Write", json!({ "file_path": file, "content": text }));
        let rig = Rig::new(setting, vec![("Write it", vec![write])]);
        let task = rig.dispatch(&["Write it"]);

        assert_eq!(
            task.settles_as("blocked")["decision"]["question"],
            format!("Write: {}", file.display())
        );
        task.vx("decide").args(["allow"]).ok();

        eventually("it is written", || {
            file.metadata().is_ok_and(|it| it.len() == text.len() as u64)
        });
    }
}

#[test]
#[ignore = "needs Claude Code, bubblewrap and socat"]
fn a_sandboxed_commander_is_told_the_cause_and_the_fix_works() {
    let order = shell("vx dispatch --harness shell --name job true");
    let rig = Rig::new(HEADLESS, vec![("Send one", vec![order])]);
    let command = |excluded: &[&str]| {
        let sandbox = json!({ "enabled": true, "enableWeakerNestedSandbox": true, "excludedCommands": excluded });
        rig.set_users_settings(&json!({ "sandbox": sandbox }));
        rig.sandbox.sh("claude -p 'Send one' --allowedTools 'Bash(vx *)'").ok();
        rig.heard_with("Send one")
    };

    let refused = command(&[]);
    assert!(
        refused.contains("inside the sandbox of Claude Code") && refused.contains(r#""vx *""#),
        "{refused}"
    );
    assert!(command(&["vx *"]).contains("Dispatched mission job"));
}
