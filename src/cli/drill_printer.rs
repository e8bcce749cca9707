//! Showing the steps of a drill as they happen.

use anyhow::Result;
use serde_json::json;

use super::Exit;
use crate::drill::{Outcome, Reporter};
use crate::ui::{Text, Tone, Ui};

pub struct DrillPrinter<'a> {
    pub ui: &'a Ui,
    /// The steps then go to stderr.
    pub is_json: bool,
}

impl DrillPrinter<'_> {
    /// `subject` is what has passed or failed.
    pub fn conclude(&self, subject: &str, outcomes: &[Outcome]) -> Result<Exit> {
        let (ui, failure) = (self.ui, outcomes.iter().find(|outcome| !outcome.passed));
        match failure {
            _ if self.is_json => {
                ui.json(&json!({ "passed": failure.is_none(), "steps": outcomes }))
            }
            Some(failure) => {
                ui.print(Tone::Bad.paint(format!("\n{subject} failed: ")) + &failure.detail)
            }
            None => ui.print(
                Tone::Good.paint(format!("\n{subject} passed,")) + " and left nothing behind.",
            ),
        }?;
        Ok(Exit::done_if(failure.is_none()))
    }

    pub fn print(&self, text: impl Into<Text>) {
        if self.is_json {
            self.ui.say(text);
        } else {
            // With nobody reading, the drill still goes on to clear up.
            let _ = self.ui.print(text);
        }
    }
}

impl Reporter for DrillPrinter<'_> {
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
