use anyhow::Result;
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::doctor::{self, Finding, Level};
use crate::ops::repair::repair;
use crate::ui::{Text, Tone, Ui};

/// Check the machine and the project, and say how to fix them
#[derive(clap::Args)]
#[command(after_help = examples(&["vx doctor", "vx doctor --fix"]))]
pub struct Args {
    /// First repair vx's own state, without deleting any work
    #[arg(long)]
    fix: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let (fixed, findings) = call(ui, |context| {
            // That there is no project is a finding, and no error.
            let fixed =
                if self.fix && context.project().is_ok() { repair(context)? } else { Vec::new() };
            Ok((fixed, doctor::run_checks(context)))
        })?;
        let healthy = findings.iter().all(|finding| finding.level != Level::Broken);

        if self.json {
            ui.json(&json!({ "healthy": healthy, "fixed": fixed, "findings": findings }))?;
        } else {
            for summary in fixed {
                ui.print(Tone::Good.paint("fixed    ") + summary)?;
            }
            findings.into_iter().try_for_each(|finding| ui.print(line(finding)))?;
        }
        Ok(Exit::done_if(healthy))
    }
}

fn line(Finding { topic, level, message, hint }: Finding) -> Text {
    let (tone, word) = match level {
        Level::Ok => (Tone::Good, "ok"),
        Level::Note => (Tone::Faint, "note"),
        Level::Warning => (Tone::Attention, "warning"),
        Level::Broken => (Tone::Bad, "broken"),
    };
    let hint = hint.map(|hint| format!(" → {hint}")).unwrap_or_default();
    let label = tone.paint(format!("{word:<9}")) + Tone::Faint.paint(format!("{topic:<12}"));
    label.beside(Tone::Plain, &(message + &hint))
}
