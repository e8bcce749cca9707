use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::cli::Exit;
use crate::context::Context;
use crate::exec::End;
use crate::harness::codex::bridge;
use crate::progress::Unheard;
use crate::task::supervision;
use crate::ui::Ui;

/// Internal: run Codex's server and its interface in this pane, for their supervisor
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    socket: PathBuf,
    server_socket: PathBuf,
    program: OsString,
}

impl Args {
    pub(super) fn run(self, _ui: &Ui) -> Result<Exit> {
        let (context, link) = (Context::of_process(&Unheard)?, supervision::link(&self.socket)?);
        let place = (context.folder()?, &context.environment);
        let end = bridge::run(link, &self.server_socket, &self.program, place)?;
        ensure!(end == End::Exited(0), "its interface {end}");
        Ok(Exit::Done)
    }
}
