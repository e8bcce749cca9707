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
    let mut args: Vec<String> = Vec::new();
    let mut add = |words: &[&str]| args.extend(words.iter().map(ToString::to_string));
    match harness {
        HarnessName::Claude => {
            add(&["--print", "--tools=Read,Grep,Glob", "--permission-mode=dontAsk"]);
            add(&["--setting-sources=user", r#"--settings={"disableAllHooks":true}"#]);
            add(&["--strict-mcp-config", "--no-session-persistence"]);
            add(&[&format!("--add-dir={}", desk.display())]);
            effort.iter().for_each(|effort| add(&[&format!("--effort={effort}")]));
        }
        HarnessName::Pi => {
            add(&["--print", "--tools", "read,grep,find,ls", "--no-approve", "--no-session"]);
            effort.iter().for_each(|effort| add(&["--thinking", effort]));
        }
        HarnessName::Codex => {
            add(&["exec", "--sandbox=read-only", r#"--config=approval_policy="never""#]);
            add(&["--ignore-rules", "--ephemeral"]);
            let setting = |effort| format!("--config=model_reasoning_effort={}", json!(effort));
            effort.iter().for_each(|effort| add(&[&setting(effort)]));
        }
        HarnessName::Opencode | HarnessName::Shell => bail!(
            refusal!("the {harness} harness has no read-only mode, so it cannot review")
                .mend("give the profile `review` the harness claude, pi or codex, in models.json")
                .mend("or ship with `--no-review`")
        ),
    }
    model.iter().for_each(|model| add(&["--model", model]));
    let program = locate(*harness).map_err(|error| {
        refusal!("there is no reviewer: {error}")
            .mend("install it, or give the profile `review` another harness, in models.json")
            .mend("or ship with `--no-review`")
    })?;
    let mut command = Command::new(program);
    command.args(args);
    Ok(command)
}
