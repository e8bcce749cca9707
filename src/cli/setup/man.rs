use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cli::help::examples;
use crate::cli::{Exit, parser};
use crate::ui::Ui;

/// Write a man page for vx and for each of its commands
#[derive(clap::Args)]
#[command(after_help = examples(&["vx man ~/.local/share/man/man1"]))]
pub struct Args {
    /// Where to put them; it is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let folder = self.folder.display();
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(parser(), &self.folder))
            .with_context(|| format!("cannot write the man pages to {folder}"))?;
        ui.print(format!("Wrote the man pages to {folder}."))?;
        Ok(Exit::Done)
    }
}
