use std::io;
use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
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
                serde_json::from_slice(&Limit::MESSAGE.read("the event", io::stdin())?)?,
            )
        };
        // A hook that fails would get in the soldier's way, and could fix nothing.
        if let Ok(Some(reply)) = pass() {
            ui.data(reply.to_string().as_bytes())?;
        }
        Ok(Exit::Done)
    }
}
