//! Claude Code. Headless, it speaks a stream of JSON. In a pane, it reports through hooks.
//!
//! In both, a plugin of ours tells what each request has used, and in a pane it takes messages and
//! tells when a turn is really over. Where Claude Code loads no such plugin, the sessions do without.

mod mode;
mod pane;
mod stream;
mod usage;
mod users_settings;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use semver::Version;
use serde_json::{Value, json};

use self::mode::Mode;
use super::launch::GIT_COMMANDS;
use super::{Answer, Harness, Input, Launch, Package, Turn};
use crate::os::environment::Environment;
use crate::store::atomic;

pub(super) const LOGIN: &str = "CLAUDE_CODE_OAUTH_TOKEN";

const DENIED_TOOLS: [&str; 5] = [
    // Its dialog cannot be answered from outside. The brief says how to ask.
    "AskUserQuestion",
    // These make a worktree inside the user's checkout.
    "EnterWorktree",
    "Agent(isolation:worktree)",
    // These count on a process that outlives the turn. The brief says how to pause.
    "ScheduleWakeup",
    "CronCreate",
];

pub struct Claude;

impl Harness for Claude {
    fn program(&self) -> &'static str {
        "claude"
    }

    fn package(&self) -> Option<Package> {
        Some(Package { name: "@anthropic-ai/claude-code", oldest: Version::new(2, 1, 200) })
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let mode = Mode::of(turn);
        let mut settings = json!({ "permissions": permissions(turn) });
        let mut launch = if turn.in_pane {
            settings["hooks"] = pane::hooks(&turn.command("hook"));
            // The general chose this already, and nobody may be there to confirm it.
            settings["skipDangerousModePermissionPrompt"] = (!turn.permissions.asks()).into();
            let mut launch = Launch::new(Input::Message, pane::InPane::new(turn, mode));
            launch.pass_command("VX_LINK", &turn.command("link"))?;
            launch
        } else {
            let mut launch = Launch::new(Input::Stream, stream::Stream::new(turn, mode));
            launch.args(["--print", "--verbose", "--permission-prompt-tool=stdio"]);
            launch.args(["--input-format=stream-json", "--output-format=stream-json"]);
            launch.args(["--replay-user-messages", "--include-partial-messages"]);
            launch
        };
        let settings_file = turn.run.harness_file("claude-settings.json");
        launch.files.push((settings_file.clone(), settings.to_string()));
        add_plugin(&mut launch, turn)?;
        launch
            .option("--settings", Some(settings_file))
            .option("--permission-mode", Some(mode.to_string()))
            .option("--name", Some(turn.agent))
            .option("--resume", turn.conversation)
            .option("--model", turn.model)
            .option("--effort", turn.effort);
        Ok(launch)
    }

    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>> {
        Some(vec![format!("--resume={conversation}").into()])
    }

    fn reviewer(&self, effort: Option<&str>, shared_dir: &Path) -> Option<Vec<OsString>> {
        let flags = [
            "--print",
            "--tools=Read,Grep,Glob",
            "--permission-mode=dontAsk",
            "--setting-sources=user",
            r#"--settings={"disableAllHooks":true}"#,
            "--strict-mcp-config",
            "--no-session-persistence",
        ];
        let effort = effort.into_iter().flat_map(|effort| ["--effort", effort]);
        let words = flags.into_iter().chain(effort).chain(["--add-dir"]).map(OsString::from);
        Some(words.chain([shared_dir.into()]).collect())
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[
            "CLAUDECODE",
            "CLAUDE_CODE_CHILD_SESSION",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_EXECPATH",
            "CLAUDE_CODE_MESSAGING_*",
            "CLAUDE_CODE_SESSION_*",
            "CLAUDE_CODE_SSE_PORT",
            "CLAUDE_EFFORT",
            "CLAUDE_ENV_FILE",
            "CLAUDE_PID",
            "CLAUDE_PROJECT_DIR",
        ]
    }

    /// Its interface complains on the screen, so this looks for the transcript instead.
    fn has_lost(&self, conversation: &str, _complaint: &str, environment: &Environment) -> bool {
        let Some(config) = users_settings::folder(environment) else { return false };
        let holds_it = |project: &PathBuf| project.join(format!("{conversation}.jsonl")).exists();
        atomic::entries(&config.join("projects"))
            .is_ok_and(|projects| !projects.iter().any(holds_it))
    }

    fn obstacle_to_pane(&self, checkout: &Path, environment: &Environment) -> Option<String> {
        users_settings::hooks_turned_off(checkout, environment)
    }
}

fn add_plugin(launch: &mut Launch, turn: &Turn) -> Result<()> {
    let folder = turn.run.harness_file("claude-plugin");
    let files = [
        (".claude-plugin/plugin.json", r#"{"name": "vexillum"}"#),
        ("hooks/hooks.json", r#"{"modules": ["./soldier.ts"]}"#),
        ("hooks/soldier.ts", include_str!("soldier.ts")),
    ];
    launch.files.extend(files.map(|(name, text)| (folder.join(name), text.into())));
    launch.option("--plugin-dir", Some(folder)).pass_command("VX_HOOK", &turn.command("hook"))
}

fn permissions(turn: &Turn) -> Value {
    let git = GIT_COMMANDS.iter().map(|command| format!("Bash(git {command} *)"));
    let folders = turn.shared_dirs.iter().map(AsRef::as_ref).chain([turn.camp]);
    // A rule's path starts from the project, unless it has two slashes in front.
    let edits = folders.map(|folder| format!("Edit(/{}/**)", folder.display()));
    json!({
        "allow": git.chain(edits).collect::<Vec<_>>(),
        "deny": DENIED_TOOLS,
        "additionalDirectories": turn.shared_dirs,
    })
}

/// An answer, as both the stream and the hooks take it.
fn decision(answer: &Answer, input: &Value) -> Value {
    match answer {
        Answer::Allow => json!({ "behavior": "allow", "updatedInput": input }),
        Answer::Deny(message) => json!({ "behavior": "deny", "message": message }),
    }
}
