use anyhow::Result;
use clap_complete::Shell;

use crate::cli::help::examples;
use crate::cli::{Exit, parser};
use crate::ui::Ui;

/// Print a script that completes vx's commands in your shell
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx completions bash > ~/.local/share/bash-completion/completions/vx",
    "vx completions zsh > ~/.zfunc/_vx",
    "vx completions fish > ~/.config/fish/completions/vx.fish",
]))]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let mut script = Vec::new();
        let mut commands = without_hidden(&parser()).version(env!("CARGO_PKG_VERSION"));
        clap_complete::generate(self.shell, &mut commands, "vx", &mut script);
        ui.data(&script)?;
        Ok(Exit::Done)
    }
}

/// `clap_complete` would offer hidden commands too, and clap has no way to take one out.
fn without_hidden(command: &clap::Command) -> clap::Command {
    let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    clap::Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments())
        .subcommands(shown.map(without_hidden))
}
