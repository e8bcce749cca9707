//! Running `gh`, which knows the user's login.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use derive_more::{Display, Error};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::git::unbound_command;
use crate::refusal::refusal;

/// What `gh` said of a request that failed.
#[derive(Debug, Display, Error)]
struct Failure(#[error(not(source))] String);

pub fn command() -> Result<Command> {
    let program = which::which("gh").ok().with_context(|| {
        refusal!("pull requests need GitHub's `gh`, which is not on your PATH")
            .hint("install it from https://cli.github.com, and run `gh auth login`")
    })?;
    let mut command = unbound_command(program);
    command.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE").stdin(Stdio::null());
    Ok(command)
}

pub fn run<T: DeserializeOwned>(command: &mut Command) -> Result<T> {
    let output = command.output().context("cannot run gh")?;
    if output.status.success() {
        return serde_json::from_slice(&output.stdout).context("cannot read the answer of `gh`");
    }
    // `gh` says "Validation Failed", and only the body says why.
    let body: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten();
    let said = String::from_utf8_lossy(&output.stderr);
    let mut lines = vec![said.trim()];
    lines.extend(details.filter_map(|error| error["message"].as_str()));
    bail!(Failure(lines.join(": ")))
}

/// Whether GitHub has answered with that HTTP status.
pub fn has_status(error: &anyhow::Error, status: u16) -> bool {
    error.downcast_ref().is_some_and(|Failure(said)| said.contains(&format!("HTTP {status}")))
}
