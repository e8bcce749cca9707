//! Tests that keep what is written about the command line true.

use std::fs;
use std::path::Path;

use clap::Command;
use clap::error::ErrorKind;
use walkdir::WalkDir;

/// Each visible command with its help, depth first.
fn helps(command: &mut Command) -> Vec<(String, String)> {
    let mut helps =
        vec![(command.get_bin_name().unwrap().to_owned(), command.render_long_help().to_string())];
    let visible = command
        .get_subcommands_mut()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help");
    helps.extend(visible.flat_map(self::helps));
    helps
}

fn all_helps() -> Vec<(String, String)> {
    let mut root = super::parser().term_width(100);
    root.build();
    helps(&mut root)
}

/// The `vx …` commands in a text: whole lines, and spans in backticks.
fn commands_in(text: &str) -> Vec<&str> {
    let lines = text.lines().map(|line| line.trim().trim_start_matches("$ "));
    let spans = text.lines().flat_map(|line| line.split('`').skip(1).step_by(2));
    lines.chain(spans).filter(|command| command.starts_with("vx ")).collect()
}

fn assert_parses(command: &str, source: &str) {
    let words = shlex::split(command).unwrap_or_else(|| panic!("{source}: {command}"));
    // The shell's own syntax, or the optional part of a synopsis.
    let is_syntax = |word: &String| word.starts_with(['<', '>', '|', '&', '[']);
    let words = words.into_iter().take_while(|word| !is_syntax(word)).filter(|word| word != "…");
    // Prose may name a command without its arguments.
    let harmless = [
        ErrorKind::MissingRequiredArgument,
        ErrorKind::MissingSubcommand,
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand,
        ErrorKind::DisplayHelp,
        ErrorKind::DisplayVersion,
    ];
    if let Err(error) = super::parser().try_get_matches_from(words) {
        assert!(harmless.contains(&error.kind()), "{source}: {command}\n{error}");
    }
}

#[test]
fn every_command_in_the_skills_the_block_and_the_docs_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let places =
        ["README.md", "docs", "skills", "src/scaffold"].map(|place| WalkDir::new(root.join(place)));
    let pages = places.into_iter().flatten().flatten().map(walkdir::DirEntry::into_path);
    let mut checked = 0;
    for page in pages
        .filter(|path| path.extension() == Some("md".as_ref()) && !path.ends_with("commands.md"))
    {
        for command in commands_in(&fs::read_to_string(&page).unwrap()) {
            assert_parses(command, &page.display().to_string());
            checked += 1;
        }
    }
    assert!(checked > 50, "only {checked} commands were found");
}

#[test]
fn every_command_has_an_example_that_parses() {
    for (name, help) in all_helps().into_iter().skip(1) {
        let (_, examples) =
            help.split_once("Examples:").unwrap_or_else(|| panic!("{name} has no example"));
        for command in commands_in(examples) {
            assert_parses(command, &name);
        }
    }
}

#[test]
fn the_list_of_commands_fits_eighty_columns() {
    let help = super::parser().render_help().to_string();
    let list = help.lines().filter(|line| line.starts_with("  "));
    assert_eq!(list.filter(|line| line.chars().count() > 80).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_command_reference_is_the_help() {
    let sections = all_helps().into_iter().map(|(name, help)| {
        // They are the same under every command.
        let global =
            help.find("Global options:").filter(|_| name != "vx").zip(help.find("Examples:"));
        let help =
            global.map_or(help.clone(), |(start, end)| [&help[..start], &help[end..]].concat());
        let lines: Vec<_> = help.trim_end().lines().map(str::trim_end).collect();
        format!("\n## `{name}`\n\n```text\n{}\n```\n", lines.join("\n"))
    });
    let title = "# Commands\n\nThis page is the output of `--help`. `UPDATE_EXPECT=1 cargo test` writes it again.\n";
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/commands.md");
    expect_test::expect_file![page]
        .assert_eq(&sections.fold(title.to_owned(), |page, section| page + &section));
}
