//! The commands, flags and arguments, as `--help` gives them.

use std::collections::BTreeSet;

use super::{assert_unbroken, frozen_by, keep_observed};
use crate::support::Sandbox;

const LIST: &str = "commands.txt";

#[test]
fn every_released_command_flag_and_argument_is_still_there() {
    let mut facts = BTreeSet::new();
    describe(&Sandbox::without_repo(), "vx", &mut facts);
    keep_observed(LIST, facts.iter().cloned());

    let released = ["0.1.0", "0.2.0"].into_iter().flat_map(|version| frozen_by(version, LIST));
    let gone: Vec<_> = released.filter(|fact| !facts.contains(fact)).collect();

    assert_unbroken(LIST, &gone);
}

/// Adds what a caller may rely on in `command` and those under it. Each fact is worded so that a
/// command which accepts more only gains facts.
fn describe(sandbox: &Sandbox, command: &str, facts: &mut BTreeSet<String>) {
    let help = sandbox.vx(command.split(' ').skip(1)).args(["--help"]).ok();
    let (mut own, mut positionals) = (Vec::new(), 0);
    for (heading, entry) in entries(&help) {
        let name = entry.split("  ").next().unwrap();
        if heading == "Arguments:" {
            positionals += 1;
            own.extend(value_facts(&format!("argument {positionals}"), name, &entry));
        } else if name.starts_with('-') {
            own.extend(flag_facts(name, &entry));
        } else if let Some(word) = name.split(' ').next().filter(|word| *word != "help") {
            describe(sandbox, &format!("{command} {word}"), facts);
        }
    }

    let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
    let required = usage.split(' ').filter(|word| word.starts_with('<') && !word.contains("--"));
    let flags: Vec<_> =
        usage.split([' ', '<', '|']).filter(|word| word.starts_with("--")).collect();
    // A flag's value is in angle brackets too.
    let required = required.count() - usize::from(!flags.is_empty());
    own.extend((required..=positionals).map(|count| format!("runs with {count} arguments")));
    own.push(match &flags[..] {
        [] => "needs no flag".into(),
        flags => format!("needs one of {}", flags.join(" ")),
    });
    facts.extend(own.iter().map(|fact| format!("{command}: {fact}")));
}

/// Each command, argument and flag with the lines that describe it, and the heading above it.
fn entries(help: &str) -> Vec<(&str, String)> {
    let (mut heading, mut entries) = ("", Vec::<(&str, String)>::new());
    let lines = help.lines().skip_while(|line| !line.starts_with("Usage: "));
    for line in lines.take_while(|line| *line != "Examples:").filter(|line| !line.trim().is_empty())
    {
        match line.len() - line.trim_start().len() {
            0 => heading = line,
            2 | 6 => entries.push((heading, format!("{}  ", line.trim()))),
            _ => entries.last_mut().into_iter().for_each(|(_, entry)| {
                entry.push_str(line.trim());
                entry.push(' ');
            }),
        }
    }
    entries
}

/// `name` is such as `-y, --yes` or `--ack <UID>...`.
fn flag_facts(name: &str, entry: &str) -> Vec<String> {
    let words = || name.split([' ', ',']);
    let spellings: Vec<_> = words().filter(|word| word.starts_with('-')).collect();
    let flag = spellings.last().unwrap();
    let mut facts = match words().find(|word| word.contains('<')) {
        None => vec![format!("{flag} takes no value")],
        Some(value) => {
            [vec![format!("{flag} takes a value")], value_facts(flag, value, entry)].concat()
        }
    };
    if let [short, long] = spellings[..] {
        facts.push(format!("{short} is {long}"));
    }
    facts
}

fn value_facts(subject: &str, placeholder: &str, entry: &str) -> Vec<String> {
    let entry = entry.split_whitespace().collect::<Vec<_>>().join(" ");
    let note = |title: &str| Some(entry.split_once(&format!("[{title}: "))?.1.split_once(']')?.0);
    let mut facts: Vec<_> = match note("possible values") {
        Some(values) => {
            values.split(',').map(|value| format!("{subject} may be {}", value.trim())).collect()
        }
        None => vec![format!("{subject} is not from a list")],
    };
    // One of several words is a description, and not a value.
    let default = note("default").filter(|value| !value.contains(' '));
    facts.extend(default.map(|value| format!("{subject} defaults to {value}")));
    facts.extend(placeholder.ends_with("...").then(|| format!("{subject} may be several")));
    facts
}
