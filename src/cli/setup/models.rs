use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::Result;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::help::examples;
use crate::context::Context;
use crate::project::models::{Models, Profile, ProfileOverrides, Source, Sourced};
use crate::ui::{Table, Text, Tone, Ui};

/// Show the model profiles, and where each value comes from
#[derive(clap::Args)]
#[command(after_help = examples(&["vx models", "vx models --json"]))]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let project = Context::of_process(&ui.spinner())?.project()?;
        let (home, checkout) = (&project.home, project.checkout());
        let models = Models::load(home, &checkout)?;
        let resolve = |name| models.resolve(name, ProfileOverrides::default());
        let default = resolve(None)?;
        let profiles = models.names().map(|name| Ok((name, resolve(Some(name))?)));
        let profiles = profiles.collect::<Result<BTreeMap<&str, Profile>>>()?;
        if self.json {
            ui.json(&json!({ "default": default, "profiles": profiles }))?;
            return Ok(Exit::Done);
        }

        let has_machines = profiles.values().any(|profile| profile.machine.is_some());
        let machine_heading = if has_machines { "MACHINE" } else { "" };
        let mut table =
            Table::new(["PROFILE", "HARNESS", "MODEL", "EFFORT", machine_heading, "WHEN"])
                .flexible(&[5]);
        for (name, profile) in [("(default)", default)].into_iter().chain(profiles) {
            let Profile { harness, model, effort, machine, when } = profile;
            let machine = if has_machines { cell(machine) } else { Text::default() };
            table.row([name.into(), cell(harness), cell(model), cell(effort), machine, cell(when)]);
        }
        ui.print(table)?;
        ui.say(Tone::Faint.paint(format!(
            "\nA value is built in, unless it is marked:\n  (global)   {}\n  (project)  {}",
            home.models().display(),
            checkout.models().display()
        )));
        Ok(Exit::Done)
    }
}

fn cell(field: Option<Sourced<impl Display>>) -> Text {
    match field {
        None => Tone::Faint.paint("-"),
        Some(Sourced { value, source: Source::BuiltIn }) => value.to_string().into(),
        Some(Sourced { value, source }) => {
            Text::from(value.to_string()) + Tone::Note.paint(format!(" ({source})"))
        }
    }
}
