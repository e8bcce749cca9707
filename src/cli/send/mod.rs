//! Commands that start and steer soldiers.

pub(super) mod decide;
pub(super) mod dispatch;
mod profile;
pub(super) mod prompt;
mod redispatch;
pub(super) mod resume;
pub(super) mod stop;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Dispatch(Box<dispatch::Args>),
    Prompt(prompt::Args),
    Decide(decide::Args),
    Resume(resume::Args),
    Redispatch(redispatch::Args),
    Stop(stop::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Dispatch(args) => args.run(ui),
            Self::Prompt(args) => args.run(ui),
            Self::Decide(args) => args.run(ui),
            Self::Resume(args) => args.run(ui),
            Self::Redispatch(args) => args.run(ui),
            Self::Stop(args) => args.run(ui),
        }
    }
}
