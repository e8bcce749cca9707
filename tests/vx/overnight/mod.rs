//! Being left alone: budgets, limits that pass, and telling the general.

mod budgets;
mod digest;
mod limits;
#[cfg(target_os = "linux")]
mod night;
mod notify;

use crate::support::Sandbox;
use crate::support::model::Model;

/// A sandbox whose `harness` talks to `model`, and may run any command.
fn with_agent(harness: &str, model: &Model) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent(harness, model);
    sandbox.allow_claude_all_commands();
    sandbox
}

/// Only a subscription has a limit that resets.
fn subscribed(harness: &str, model: &Model) -> Sandbox {
    let mut sandbox = with_agent(harness, model);
    sandbox.unset_env("ANTHROPIC_AUTH_TOKEN");
    sandbox.set_env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    sandbox
}
