//! Claude Code. Headless, it speaks a stream of JSON. In a pane, it reports through hooks.

mod hooks;
mod stream;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Answer, Harness, Input, Launch, Turn};
use crate::os::environment::Environment;
use crate::project::Permissions;
use crate::store::atomic;

/// What a soldier may do with git unasked. None of it leaves the camp or its branch.
const GIT_COMMANDS: &[&str] =
    &["add", "commit", "diff", "log", "mv", "rebase --continue", "restore", "rm", "show", "status"];

pub struct Claude;

impl Harness for Claude {
    fn program(&self) -> &'static str {
        "claude"
    }

    fn installer(&self) -> &'static str {
        "npm install --global @anthropic-ai/claude-code"
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let mut settings = json!({ "permissions": permissions(turn) });
        let mut launch = if let Some(hook) = turn.hook {
            settings["hooks"] = hooks::settings(hook);
            // The general chose this already, and nobody may be there to confirm it.
            settings["skipDangerousModePermissionPrompt"] =
                (turn.permissions == Permissions::Bypass).into();
            Launch::new(Input::Message, hooks::Hooks)
        } else {
            let opening =
                json!({ "type": "user", "message": { "role": "user", "content": turn.message } });
            let mut launch =
                Launch::new(Input::Stream(opening.to_string()), stream::Stream::default());
            launch.args(["--print", "--verbose", "--permission-prompt-tool=stdio"]);
            launch.args(["--input-format=stream-json", "--output-format=stream-json"]);
            launch
        };
        let settings_file = turn.run.harness_file("claude-settings.json");
        launch.files.push((settings_file.clone(), settings.to_string()));
        launch
            .option("--settings", Some(settings_file))
            .option("--permission-mode", Some(mode(turn)))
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
        let config = environment.path("CLAUDE_CONFIG_DIR");
        let Some(config) = config.or_else(|| Some(environment.user_home()?.join(".claude"))) else {
            return false;
        };
        let holds_it = |project: &PathBuf| project.join(format!("{conversation}.jsonl")).exists();
        atomic::entries(&config.join("projects"))
            .is_ok_and(|projects| !projects.iter().any(holds_it))
    }
}

fn mode(turn: &Turn) -> &'static str {
    match turn.permissions {
        Permissions::Bypass => "bypassPermissions",
        // Auto mode's check runs on Anthropic's server. Where a gateway does not pass it on, every
        // command is refused and nobody is asked.
        Permissions::Guarded if turn.environment.get("ANTHROPIC_BASE_URL").is_some() => {
            "acceptEdits"
        }
        Permissions::Guarded => "auto",
    }
}

fn permissions(turn: &Turn) -> Value {
    let git = GIT_COMMANDS.iter().map(|command| format!("Bash(git {command} *)"));
    let folders = turn.shared_dirs.iter().map(AsRef::as_ref).chain([turn.camp]);
    // A rule's path starts from the project, unless it has two slashes in front.
    let edits = folders.map(|folder| format!("Edit(/{}/**)", folder.display()));
    json!({
        "allow": git.chain(edits).collect::<Vec<_>>(),
        // Its dialog cannot be answered from outside. The brief says how to ask.
        "deny": ["AskUserQuestion"],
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
