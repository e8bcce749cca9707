//! What the commands that open a review share.

use anyhow::Result;
use serde_json::json;

use crate::cli::Exit;
use crate::forum::Opened;
use crate::os::shell;
use crate::ui::{Tone, Ui};

#[derive(clap::Args)]
pub struct Opening {
    /// Print the address, and open no browser
    #[arg(long)]
    no_open: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Opening {
    pub fn show(&self, ui: &Ui, opened: &Opened) -> Result<Exit> {
        let next_step = if opened.wakes {
            "end your turn; feedback wakes you, and `vx forum inbox` shows it".to_owned()
        } else {
            format!("`vx forum poll {}` waits for feedback", shell::quote(&opened.file))
        };
        let fields = [
            ("session", opened.session.to_string()),
            ("file", opened.file.display().to_string()),
            ("status", opened.status.to_string()),
            ("url", opened.url.clone()),
            ("next_step", next_step),
        ];
        if !self.no_open && open::that_detached(&opened.browser_url).is_err() {
            ui.warn("cannot start a browser, so open the url yourself");
        }
        if self.json {
            ui.json(
                &fields
                    .iter()
                    .map(|(key, value)| (*key, json!(value)))
                    .collect::<serde_json::Value>(),
            )?;
        } else if ui.prompt().is_some() {
            // The other fields are for a commander.
            ui.print(opened.url.as_str())?;
        } else {
            for (key, value) in fields {
                ui.print(Tone::Faint.paint(format!("{key}: ")) + value.replace('\n', "␊"))?;
            }
        }
        Ok(Exit::Done)
    }
}
