use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::thread;

use anyhow::Result;

use crate::cli::Exit;
use crate::task::supervision;
use crate::ui::Ui;

/// Internal: pass a harness's events from stdin to its supervisor, and print the supervisor's orders
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    socket: PathBuf,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let orders = supervision::link(&self.socket)?;
        let mut events = orders.try_clone()?;
        thread::spawn(move || io::copy(&mut io::stdin(), &mut events));
        for order in BufReader::new(orders).lines() {
            ui.data((order? + "\n").as_bytes())?;
        }
        Ok(Exit::Done)
    }
}
