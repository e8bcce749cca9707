use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::arguments::HarnessParser;
use crate::cli::help::examples;
use crate::context::Context;
use crate::drill::{self, Reporter};
use crate::git::Repo;
use crate::progress::Unheard;
use crate::project::HarnessName;
use crate::ui::{Text, Tone, Ui};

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
        let printer = Printer { ui, to_stderr: self.json };
        printer.print(match &source {
            Some(source) => format!("Drilling on a scratch clone of {}.", source.root()?.display()),
            None => "Drilling on a new scratch repository.".to_owned(),
        });
        let outcomes = drill::run(&context, source.as_ref(), self.harness, &printer)?;
        let failure = outcomes.iter().find(|outcome| !outcome.passed);
        match failure {
            _ if self.json => ui.json(&json!({ "passed": failure.is_none(), "steps": outcomes })),
            Some(failure) => ui.print(Tone::Bad.paint("\nThe drill failed: ") + &failure.detail),
            None => ui.print(Tone::Good.paint("\nThe drill passed,") + " and left nothing behind."),
        }?;
        Ok(Exit::done_if(failure.is_none()))
    }
}

struct Printer<'a> {
    ui: &'a Ui,
    to_stderr: bool,
}

impl Printer<'_> {
    fn print(&self, text: impl Into<Text>) {
        if self.to_stderr {
            self.ui.say(text);
        } else {
            // With nobody reading, the drill still goes on to clear up.
            let _ = self.ui.print(text);
        }
    }
}

impl Reporter for Printer<'_> {
    fn step(&self, number: usize, of: usize, title: &str) {
        self.print(Tone::Strong.paint(format!("\n{number}/{of} {title}")));
    }

    fn command(&self, line: &str) {
        self.print(Tone::Note.paint(format!("$ {line}")));
    }

    fn output(&self, text: &str) {
        for line in text.lines().filter(|line| !line.is_empty()) {
            self.print(Tone::Faint.paint(format!("  {line}")));
        }
    }

    fn passed(&self, finding: &str) {
        self.print(Tone::Good.paint(format!("✓ {finding}")));
    }
}
