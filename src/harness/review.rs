//! An agent that answers once and cannot write: it reads its brief on stdin, and prints its answer.
//!
//! It loads none of the camp's own settings where it can be told not to, since those are among what
//! it is to judge.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};
use serde_json::json;

use super::locate;
use crate::project::HarnessName;
use crate::project::models::Choice;
use crate::refusal::refusal;

/// The reviewer's command. Beside its working folder, it may read `desk`.
pub fn command(Choice { harness, model, effort }: &Choice, desk: &Path) -> Result<Command> {
    let (flags, thinking): (&[&str], _) = match harness {
        HarnessName::Claude => (
            &[
                "--print",
                "--tools=Read,Grep,Glob",
                "--permission-mode=dontAsk",
                "--setting-sources=user",
                r#"--settings={"disableAllHooks":true}"#,
                "--strict-mcp-config",
                "--no-session-persistence",
            ],
            effort.clone().map(|effort| ["--effort".to_owned(), effort]),
        ),
        HarnessName::Pi => (
            &["--print", "--tools", "read,grep,find,ls", "--no-approve", "--no-session"],
            effort.clone().map(|effort| ["--thinking".to_owned(), effort]),
        ),
        HarnessName::Codex => (
            &[
                "exec",
                "--sandbox=read-only",
                r#"--config=approval_policy="never""#,
                "--ignore-rules",
                "--ephemeral",
            ],
            effort.as_ref().map(|effort| {
                ["--config".to_owned(), format!("model_reasoning_effort={}", json!(effort))]
            }),
        ),
        HarnessName::Opencode | HarnessName::Shell => bail!(
            refusal!("the {harness} harness has no read-only mode, so it cannot review")
                .mend("give the profile `review` the harness claude, pi or codex, in models.json")
                .mend("or ship with `--no-review`")
        ),
    };
    let program = locate(*harness).map_err(|error| {
        refusal!("there is no reviewer: {error}")
            .mend("install it, or give the profile `review` another harness, in models.json")
            .mend("or ship with `--no-review`")
    })?;
    let mut command = Command::new(program);
    command.args(flags).args(thinking.into_iter().flatten());
    command.args(model.iter().flat_map(|model| ["--model", model]));
    if *harness == HarnessName::Claude {
        command.arg("--add-dir").arg(desk);
    }
    Ok(command)
}
