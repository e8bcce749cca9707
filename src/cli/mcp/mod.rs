//! `vx mcp`: the operations as tools of the Model Context Protocol.
//!
//! A tool's arguments are its command's flags, parsed by the same rules, and its result is what
//! `--json` prints. So the two front ends cannot drift apart.

mod call;
mod cut;
mod schema;
mod server;
mod tools;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use super::help::examples;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    /// Serve the commands as MCP tools, so that any agent can command
    ///
    /// An MCP client starts this in the project. `vx init --commander codex` and `gemini` register it.
    #[command(after_help = examples(&["claude mcp add vexillum -- vx mcp"]))]
    Mcp,
    /// Internal: make the tool call that is on stdin, and print how it goes
    #[command(hide = true)]
    McpCall,
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Mcp => server::serve(ui),
            Self::McpCall => call::serve_outliving(ui),
        }
        .map(|()| Exit::Done)
    }
}
