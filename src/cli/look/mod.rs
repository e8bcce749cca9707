//! Commands that show tasks.

mod attach;
pub(super) mod compare;
pub(super) mod diff;
mod digest;
mod exec;
pub(super) mod log;
mod path;
mod pending;
pub(super) mod radar;
pub(super) mod report;
pub(super) mod status;
mod usage;
pub(super) mod wait;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Status(status::Args),
    Digest(digest::Args),
    Usage(usage::Args),
    Wait(wait::Args),
    Log(log::Args),
    Diff(diff::Args),
    Compare(compare::Args),
    Report(report::Args),
    Path(path::Args),
    Exec(exec::Args),
    Attach(attach::Args),
    Radar(radar::Args),
    Pending(pending::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Status(args) => args.run(ui),
            Self::Digest(args) => args.run(ui),
            Self::Usage(args) => args.run(ui),
            Self::Wait(args) => args.run(ui),
            Self::Log(args) => args.run(ui),
            Self::Diff(args) => args.run(ui),
            Self::Compare(args) => args.run(ui),
            Self::Report(args) => args.run(ui),
            Self::Path(args) => args.run(ui),
            Self::Exec(args) => args.run(ui),
            Self::Attach(args) => args.run(ui),
            Self::Radar(args) => args.run(ui),
            Self::Pending(args) => args.run(ui),
        }
    }
}
