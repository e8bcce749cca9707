use std::io;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
use crate::harness::parse_event;
use crate::store::input::Limit;
use crate::task::supervision;
use crate::ui::Ui;

/// Internal: pass a harness's event from stdin to its supervisor, and print the reply
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    socket: PathBuf,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let pass = || {
            supervision::forward(
                &self.socket,
                parse_event(&Limit::EVENT.read("the event", io::stdin())?)?,
            )
        };
        // A hook that fails would get in the soldier's way, and could fix nothing.
        if let Ok(Some(reply)) = pass() {
            ui.data(reply.to_string().as_bytes())?;
        }
        Ok(Exit::Done)
    }
}
