use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::cli::drill_printer::DrillPrinter;
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::context::Context;
use crate::drill;
use crate::ops::machines;
use crate::progress::Unheard;
use crate::project::MachineName;
use crate::ui::{Table, Text, Tone, Ui};
use crate::words;

/// List and try the other machines on which soldiers can work
#[derive(clap::Args)]
#[command(after_help = examples(&["vx machine list", "vx machine check big"]))]
pub struct Args {
    #[command(subcommand)]
    command: Command,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the machines of your settings, and the soldiers on each
    #[command(after_help = examples(&["vx machine list"]))]
    List,

    /// Send a script there from a scratch repository, land its commit, and clear up
    #[command(after_help = examples(&["vx machine check big"]))]
    Check {
        /// Its name in the setting `machines`
        name: MachineName,
    },
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let Command::Check { name } = &self.command else {
            return self.list(ui).map(|()| Exit::Done);
        };
        let printer = DrillPrinter { ui, is_json: self.json };
        let outcomes = drill::check_machine(&Context::of_process(&Unheard)?, name, &printer)?;
        printer.conclude(&format!("The check of {name}"), &outcomes)
    }

    fn list(&self, ui: &Ui) -> Result<()> {
        let machines = call(ui, machines::list)?;
        if self.json {
            return ui.json(&json!({ "machines": machines }));
        }
        if machines.is_empty() {
            ui.say("You have no other machines.");
            ui.hint(
                r#"add `"machines": {"big": {"ssh": "me@buildbox"}}` to ~/.vexillum/settings.json"#,
            );
            return Ok(());
        }
        let mut table =
            Table::new(["NAME", "KIND", "ADDRESS", "RUNNING", "PENDING", ""]).flexible(&[2]);
        for machine in machines {
            let outage = machine.out_of_reach_since.map(words::local_time);
            let outage =
                outage.map(|since| Tone::Attention.paint(format!("out of reach since {since}")));
            table.row([
                Tone::Strong.paint(machine.name.to_string()),
                machine.kind.into(),
                machine.address.into(),
                format!("{} of {}", machine.running, machine.max_soldiers).into(),
                Text::from(machine.pending.to_string()),
                outage.unwrap_or_default(),
            ]);
        }
        ui.print(table)
    }
}
