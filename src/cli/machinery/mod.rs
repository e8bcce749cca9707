//! Commands for the pool and the background processes.

mod camp;
mod codex_bridge;
mod fast_forward;
mod follow;
mod forum_order;
mod hook;
mod host;
mod link;
mod machine;
mod notify;
mod refresh_camps;
mod remote;
mod restack;
mod sandbox;
mod sentinel;
mod supervise;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Camp(camp::Args),
    Machine(machine::Args),
    Sentinel(sentinel::Args),
    Supervise(supervise::Args),
    Follow(follow::Args),
    Host(host::Args),
    Hook(hook::Args),
    Link(link::Args),
    Notify(notify::Args),
    CodexBridge(codex_bridge::Args),
    FastForward(fast_forward::Args),
    /// Internal: carry out the order that is on stdin, and print how it goes
    #[command(hide = true)]
    ForumOrder,
    RefreshCamps(refresh_camps::Args),
    Restack(restack::Args),
    Remote(remote::Args),
    #[command(flatten)]
    Sandbox(sandbox::Command),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Camp(args) => args.run(ui),
            Self::Machine(args) => args.run(ui),
            Self::Remote(args) => args.run(ui),
            Self::Sentinel(args) => args.run(ui),
            Self::Supervise(args) => args.run(ui),
            Self::Follow(args) => args.run(ui),
            Self::Host(args) => args.run(ui),
            Self::RefreshCamps(args) => args.run(ui),
            Self::Restack(args) => args.run(),
            Self::Sandbox(command) => command.run(ui),
            Self::Notify(args) => args.run(ui),
            Self::Hook(args) => args.run(ui),
            Self::Link(args) => args.run(ui),
            Self::CodexBridge(args) => args.run(ui),
            Self::FastForward(args) => args.run(ui),
            Self::ForumOrder => forum_order::run(ui),
        }
    }
}
