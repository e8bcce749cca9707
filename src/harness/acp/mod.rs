//! Agents that speak the Agent Client Protocol: Gemini CLI, Copilot CLI, Qwen Code and the user's own.

mod dialect;
#[cfg(test)]
mod fuzz;
mod session;
mod tool_calls;
mod unasked;
mod usage;

use std::ffi::OsString;

use anyhow::Result;
use semver::Version;

pub(super) use self::dialect::Dialect;
pub(super) use self::session::AcpSession;
use super::launch::GIT_COMMANDS;
use super::{Harness, Input, Launch, Metering, Package, Turn};
use crate::project::AgentCommand;

/// Qwen Code's tools that lead out of the camp, outlast the turn, or ask in a way that has no answer.
const QWEN_EXCLUDED: [&str; 4] =
    ["enter_worktree", "cron_create", "loop_wakeup", "ask_user_question"];

pub enum Agent {
    Gemini,
    Copilot,
    Qwen,
    Own(AgentCommand),
}

impl Harness for Agent {
    fn program(&self) -> &str {
        match self {
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Qwen => "qwen",
            Self::Own(command) => &command.program,
        }
    }

    fn package(&self) -> Option<Package> {
        let (name, oldest) = match self {
            Self::Gemini => ("@google/gemini-cli", Version::new(0, 72, 0)),
            Self::Copilot => ("@github/copilot", Version::new(1, 0, 102)),
            Self::Qwen => ("@qwen-code/qwen-code", Version::new(0, 24, 4)),
            Self::Own(_) => return None,
        };
        Some(Package { name, oldest })
    }

    /// Each built-in agent may edit its camp. What its flags cannot allow, its session does.
    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let speaking = |dialect| Launch::new(Input::Stream, AcpSession::new(dialect, turn));
        let git = GIT_COMMANDS.iter();
        let (mut launch, folder_flag) = match self {
            Self::Gemini => {
                let mut launch = speaking(Dialect::Gemini);
                // It does not carry the checkout's trust over to a worktree, and would then ask for each edit.
                launch.args(["--skip-trust", "--approval-mode=auto_edit"]);
                // A flag that allows git would deny all other commands, or replace the user's policies.
                (launch, "--include-directories")
            }
            Self::Copilot => {
                let mut launch = speaking(Dialect::Copilot);
                launch.args(["--allow-tool=write", "--no-ask-user"]);
                launch.args(git.map(|it| format!("--allow-tool=shell(git {it}:*)")));
                launch.option("--reasoning-effort", turn.effort);
                (launch, "--add-dir")
            }
            Self::Qwen => {
                let mut launch = speaking(Dialect::Qwen);
                launch.args(["--approval-mode=auto-edit"]);
                launch.args(git.map(|it| format!("--allowed-tools=Bash(git {it} *)")));
                launch.args(QWEN_EXCLUDED.map(|tool| format!("--exclude-tools={tool}")));
                (launch, "--include-directories")
            }
            Self::Own(command) => {
                let mut launch = speaking(Dialect::Standard);
                launch.args(&command.args);
                return Ok(launch);
            }
        };
        launch.args(["--acp"]).option("--model", turn.model);
        for folder in turn.shared_dirs {
            launch.option(folder_flag, Some(folder));
        }
        Ok(launch)
    }

    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>> {
        (!matches!(self, Self::Own(_))).then(|| vec![format!("--resume={conversation}").into()])
    }

    fn metering(&self) -> Metering {
        match self {
            Self::Gemini | Self::Qwen => Metering::Tokens,
            Self::Copilot => Metering::TokensAfterTurn,
            Self::Own(_) => Metering::Unknown,
        }
    }

    fn session_variables(&self) -> &'static [&'static str] {
        match self {
            Self::Gemini => &["GEMINI_CLI", "GEMINI_CLI_IDE_*", "GEMINI_CLI_NO_RELAUNCH"],
            Self::Copilot => &["COPILOT_CLI", "COPILOT_AGENT_SESSION_ID", "COPILOT_LOADER_PID"],
            Self::Qwen => &["QWEN_CODE", "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_SESSION_ID"],
            Self::Own(_) => &[],
        }
    }

    fn has_interface(&self) -> bool {
        false
    }
}
