//! Commands that set a project up and check on it.

mod check;
mod completions;
mod doctor;
mod drill;
mod files;
mod init;
mod man;
mod models;
mod patching;
mod preview;
mod uninstall;
mod upgrade;
mod yolo;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use crate::ui::Ui;

#[derive(Subcommand)]
pub enum Command {
    Init(init::Args),
    Upgrade(upgrade::Args),
    Uninstall(uninstall::Args),
    Doctor(doctor::Args),
    Check(check::Args),
    Files(files::Args),
    Models(models::Args),
    Yolo(yolo::Args),
    Completions(completions::Args),
    Man(man::Args),
    Drill(drill::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Init(args) => args.run(ui),
            Self::Upgrade(args) => args.run(ui),
            Self::Uninstall(args) => args.run(ui),
            Self::Doctor(args) => args.run(ui),
            Self::Check(args) => args.run(ui),
            Self::Files(args) => args.run(ui),
            Self::Models(args) => args.run(ui),
            Self::Yolo(args) => args.run(ui),
            Self::Completions(args) => args.run(ui),
            Self::Man(args) => args.run(ui),
            Self::Drill(args) => args.run(ui),
        }
    }
}
