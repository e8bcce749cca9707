use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Exit;
use crate::cli::arguments::HarnessParser;
use crate::cli::drill_printer::DrillPrinter;
use crate::cli::help::examples;
use crate::context::Context;
use crate::drill;
use crate::git::Repo;
use crate::progress::Unheard;
use crate::project::HarnessName;
use crate::ui::Ui;

/// Run the whole loop for real, on a scratch clone
///
/// It sets the clone up, sends three missions and a scout, awaits their wakes, lands and strikes. It
/// has a scratch home too, and leaves nothing behind.
#[derive(clap::Args)]
#[command(after_help = examples(&["vx drill", "vx drill ~/code/app --harness claude"]))]
pub struct Args {
    /// The repository to clone [default: this one, or else a new small one]
    repo: Option<PathBuf>,

    /// The soldiers' harness; `shell` needs no agent and no key
    #[arg(long, value_parser = HarnessParser, default_value = "shell")]
    harness: HarnessName,

    /// Print the outcome of each step as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let context = Context::of_process(&Unheard)?;
        let source = match &self.repo {
            Some(path) => Some(Repo::discover(path)?),
            None => Repo::try_discover(context.folder()?)?,
        };
        let printer = DrillPrinter { ui, is_json: self.json };
        printer.print(match &source {
            Some(source) => format!("Drilling on a scratch clone of {}.", source.root()?.display()),
            None => "Drilling on a new scratch repository.".to_owned(),
        });
        let outcomes = drill::run(&context, source.as_ref(), self.harness, &printer)?;
        printer.conclude("The drill", &outcomes)
    }
}
