//! Codex. Its guard rail is its sandbox: what that forbids fails, and nobody is asked.

mod exec;
mod rollout;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::event::count;
use super::{Event, Harness, Input, Launch, Turn, UsageTotals};
use crate::os::environment::Environment;
use crate::project::Permissions;

const NEVER_ASK: &str = r#"--config=approval_policy="never""#;

pub struct Codex;

impl Harness for Codex {
    fn program(&self) -> &'static str {
        "codex"
    }

    fn installer(&self) -> &'static str {
        "npm install --global @openai/codex"
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let (mut launch, prompt) = if turn.hook.is_some() {
            let mut launch = Launch::new(Input::Default, rollout::Rollout::from_now());
            launch.journal = Some(rollout::finder(turn));
            launch.args(["--no-daemon"]);
            // Its interface takes a message only as an argument, where anybody could read it.
            let file = turn.run.message();
            (
                launch,
                format!(
                    "Your commander's message is in a file. Read all of it, and act on it: {}",
                    file.display()
                ),
            )
        } else {
            let mut launch = Launch::new(Input::Message, exec::Exec);
            launch.args(["exec", "--json"]);
            (launch, "-".to_owned())
        };
        if turn.permissions == Permissions::Bypass {
            launch.args(["--dangerously-bypass-approvals-and-sandbox"]);
        } else {
            launch.args(["--sandbox=workspace-write", NEVER_ASK]);
            for folder in turn.git_dirs.iter().chain(turn.shared_dirs) {
                launch.option("--add-dir", Some(folder));
            }
        }
        launch.option("--model", turn.model);
        launch.args(turn.effort.map(effort_flag));
        launch
            .args(turn.conversation.into_iter().flat_map(|conversation| ["resume", conversation]))
            .args([prompt]);
        Ok(launch)
    }

    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>> {
        Some(vec!["resume".into(), conversation.into()])
    }

    fn reviewer(&self, effort: Option<&str>, _shared_dir: &Path) -> Option<Vec<OsString>> {
        let flags = ["exec", "--sandbox=read-only", NEVER_ASK, "--ignore-rules", "--ephemeral"];
        Some(flags.into_iter().map(OsString::from).chain(effort.map(effort_flag)).collect())
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["CODEX_CI", "CODEX_SANDBOX*", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID"]
    }

    fn has_lost(&self, _conversation: &str, complaint: &str, _environment: &Environment) -> bool {
        ["no rollout found", "No saved session found"].iter().any(|sign| complaint.contains(sign))
    }

    fn caveat(&self, _in_pane: bool) -> Option<&'static str> {
        Some(
            "Codex asks for no permission: what its sandbox forbids, such as the network, just fails",
        )
    }
}

fn effort_flag(effort: &str) -> OsString {
    format!("--config=model_reasoning_effort={}", json!(effort)).into()
}

/// Codex counts over the whole conversation, and counts cached tokens among the input.
fn used_in_all(usage: &Value) -> Event {
    let cache_read = count(&usage["cached_input_tokens"]);
    let input = count(&usage["input_tokens"]).saturating_sub(cache_read);
    Event::UsedInAll(UsageTotals {
        input,
        output: count(&usage["output_tokens"]),
        cache_read,
        ..UsageTotals::default()
    })
}
