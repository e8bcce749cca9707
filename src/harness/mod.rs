//! The agent CLIs: how each is started, and the [`Session`] that talks with it.
//!
//! A message reaches a harness through its own protocol, or as the start of a new process that takes
//! up the conversation. So nothing is typed at a program, and a crash is no special case. Settings for
//! a run go by flag or environment: nothing is written into a camp or into the user's own config.

mod acp;
mod action;
mod claude;
pub mod codex;
mod errors;
mod event;
#[cfg(test)]
mod fuzz;
mod json;
mod launch;
mod opencode;
mod pi;
pub mod review;
mod rpc;
pub mod sandbox_needs;
mod session;
mod shell;
mod temporary_error;
mod usage;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use semver::Version;

pub use event::{Channel, Event, Request, Restart};
pub use json::parse as parse_event;
pub use launch::{Input, Launch, Turn};
pub use session::{Answer, Reach, Session, Urgency};
pub use temporary_error::TemporaryError;
pub use usage::{Metering, UsageTotals};

use crate::context::Context;
use crate::os::environment::{Changes, Environment};
use crate::project::{HarnessName, Settings};
use crate::refusal::refusal;
use crate::store::Home;

pub trait Harness {
    fn program(&self) -> &str;

    /// Where it comes from, unless it is the user's own.
    fn package(&self) -> Option<Package>;

    fn launch(&self, turn: &Turn) -> Result<Launch>;

    /// The arguments that open a conversation for a person, if the harness can.
    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>>;

    /// The arguments that make it a [reviewer](review), if it has a mode in which it cannot write.
    /// As far as it can be told to, it loads none of the camp's settings, which it is to judge.
    fn reviewer(&self, _effort: Option<&str>, _shared_dir: &Path) -> Option<Vec<OsString>> {
        None
    }

    /// The variables that tie a process to a running session of this harness. One that ends in `*`
    /// stands for all that begin so.
    fn session_variables(&self) -> &'static [&'static str];

    /// Whether it left with this `complaint` on stderr because it no longer has the conversation.
    fn has_lost(&self, _conversation: &str, _complaint: &str, _environment: &Environment) -> bool {
        false
    }

    fn metering(&self) -> Metering {
        Metering::Cost
    }

    /// Whether it has anything to show in a pane while `vx` talks with it.
    fn has_interface(&self) -> bool {
        true
    }

    /// Why it cannot be followed in a pane, if it works for `checkout` with these variables.
    fn obstacle_to_pane(&self, _checkout: &Path, _environment: &Environment) -> Option<String> {
        None
    }

    /// A warning for a harness in which `guarded` does not make whatever needs approval block the task.
    fn caveat(&self) -> Option<&'static str> {
        None
    }
}

pub struct Package {
    /// Its name on npm.
    pub name: &'static str,
    /// The oldest version that the tests have run.
    pub oldest: Version,
}

impl Package {
    pub fn installer(&self) -> String {
        format!("npm install --global {}", self.name)
    }
}

pub fn get(name: HarnessName, home: &Home) -> Result<Box<dyn Harness>> {
    if let Some(harness) = built_in(name) {
        return Ok(harness);
    }
    let agents = Settings::agents(home)?;
    let command = agents.get(name).with_context(|| {
        let known: Vec<_> = agents.harness_names().map(|name| name.to_string()).collect();
        refusal!("there is no harness called {name}")
            .hint(format!("choose from {}", known.join(", ")))
            .hint(format!("or add it to `agents` in {}", home.settings().display()))
    })?;
    Ok(Box::new(acp::Agent::Own(command.clone())))
}

pub fn built_in(name: HarnessName) -> Option<Box<dyn Harness>> {
    Some(match name {
        HarnessName::Claude => Box::new(claude::Claude),
        HarnessName::Pi => Box::new(pi::Pi),
        HarnessName::Opencode => Box::new(opencode::Opencode),
        HarnessName::Codex => Box::new(codex::Codex),
        HarnessName::Gemini => Box::new(acp::Agent::Gemini),
        HarnessName::Copilot => Box::new(acp::Agent::Copilot),
        HarnessName::Qwen => Box::new(acp::Agent::Qwen),
        HarnessName::Shell => Box::new(shell::Shell),
        HarnessName::Other(_) => return None,
    })
}

/// Where the harness's program is on the caller's `PATH`.
pub fn locate(name: HarnessName, context: &Context) -> Result<PathBuf> {
    let harness = get(name, &context.home)?;
    context.which(harness.program()).with_context(|| {
        let how = harness.package().map(|package| format!(" with `{}`", package.installer()));
        refusal!("the {name} harness needs `{}`, which is not on your PATH", harness.program())
            .hint(format!("install it{}", how.unwrap_or_default()))
            .hint("or choose another with `--harness`")
    })
}

/// Claude Code keeps its own login from its shell tool. A soldier that is Claude Code too gets that
/// back, as it would have it from the user's shell.
pub fn hidden_login(name: HarnessName, context: &Context) -> Changes {
    let mut changes = Changes::default();
    if name == HarnessName::Claude
        && context.environment.get(claude::LOGIN).is_none()
        && let Some(commander) = context.commander().filter(|it| it.harness == name)
        && let Some(its) = context.variables_of(commander.pid)
    {
        changes.push(claude::LOGIN, its.get(claude::LOGIN));
    }
    changes
}

/// The caller's variables, for starting the harness `name`.
pub fn with_login(name: HarnessName, context: &Context) -> Environment {
    context.environment.clone().with(&hidden_login(name, context))
}
