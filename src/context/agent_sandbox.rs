//! A commander whose shell tool runs in its harness's sandbox.

use anyhow::{Result, bail};
use nix::unistd::{AccessFlags, access};

use super::Context;
use crate::os::{processes, variable};
use crate::refusal::{ErrorKind, refusal};

struct AgentSandbox {
    owner: &'static str,
    /// Set in it, but also in any other command of that agent.
    variable: &'static str,
    way_out: &'static str,
}

const SANDBOXES: [AgentSandbox; 2] = [
    AgentSandbox {
        owner: "Codex",
        variable: variable::CODEX_THREAD,
        way_out: "use the tools of `vx mcp`, which runs outside it; \
                  `vx init --commander codex`, from your own shell, registers them",
    },
    AgentSandbox {
        owner: "Claude Code",
        variable: "SANDBOX_RUNTIME",
        way_out: r#"add "vx *" to `sandbox.excludedCommands` in your settings for Claude Code"#,
    },
];

impl Context<'_> {
    /// Refuses where `vx` could not write its state, or its soldiers would end with the command.
    pub fn refuse_agent_sandbox(&self) -> Result<()> {
        for AgentSandbox { owner, variable, way_out } in SANDBOXES {
            let Some(value) = self.environment.get(variable) else { continue };
            let home = self.home.path();
            let existing = home.ancestors().find(|folder| folder.exists()).unwrap_or(home);
            // On Linux it has processes of its own, the first of which was started for this command.
            let is_first_of_its_own =
                || processes::environment_of(1).is_some_and(|it| it.get(variable) == Some(value));
            let cause = if access(existing, AccessFlags::W_OK).is_err() {
                format!("cannot write {}", home.display())
            } else if is_first_of_its_own() {
                "cannot start or end a soldier".to_owned()
            } else {
                continue;
            };
            bail!(
                refusal!("vx runs inside the sandbox of {owner}, where it {cause}")
                    .hint(way_out)
                    .of_kind(ErrorKind::Forbidden)
            );
        }
        Ok(())
    }
}
