//! An agent that answers once and cannot write: it reads its brief on stdin, and prints its answer.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{get, locate};
use crate::project::models::Choice;
use crate::refusal::refusal;

/// The reviewer's command. Beside its working folder, it may read `shared_dir`.
pub fn command(Choice { harness, model, effort }: &Choice, shared_dir: &Path) -> Result<Command> {
    let args = get(*harness).reviewer(effort.as_deref(), shared_dir).with_context(|| {
        refusal!("the {harness} harness has no read-only mode, so it cannot review")
            .hint("give the profile `review` the harness claude, pi or codex, in models.json")
            .hint("or ship with `--no-review`")
    })?;
    let program = locate(*harness).map_err(|error| {
        refusal!("there is no reviewer: {error}")
            .hint("install it, or give the profile `review` another harness, in models.json")
            .hint("or ship with `--no-review`")
    })?;
    let mut command = Command::new(program);
    command.args(args).args(model.iter().flat_map(|model| ["--model", model]));
    Ok(command)
}
