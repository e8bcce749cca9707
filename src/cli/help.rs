//! The shape of the help: commands in groups, and examples under each command.

use std::fmt::Write;

use clap::Command;
use clap::builder::{StyledStr, Styles};

use crate::ui::wrap_indented;

const NAME_WIDTH: usize = 12;

/// A heading, and a test for the commands that belong under it.
pub type Group = (&'static str, fn(&str) -> bool);

/// Lists each subcommand of `root` in the first group that has it, which clap cannot do itself.
pub fn grouped(root: Command, groups: &[Group]) -> Command {
    let styles = Styles::default();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut list = StyledStr::new();
    let mut commands: Vec<_> =
        root.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    for (heading, has) in groups {
        let _ = writeln!(list, "{header}{heading}:{header:#}");
        for command in commands.extract_if(.., |command| has(command.get_name())) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let (name, about) = (command.get_name(), wrap_indented(&about, NAME_WIDTH + 3));
            let _ = writeln!(list, "  {literal}{name:<NAME_WIDTH$}{literal:#} {about}");
        }
        list.push_str("\n");
    }
    let options = format!("{header}Options:{header:#}\n{{options}}");
    let template = format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}{options}", list.ansi());
    root.help_template(template)
}

/// The `after_help` of a command: lines that can be pasted.
pub fn examples(lines: &[&str]) -> StyledStr {
    let header = *Styles::default().get_header();
    format!("{header}Examples:{header:#}\n  {}", lines.join("\n  ")).into()
}
