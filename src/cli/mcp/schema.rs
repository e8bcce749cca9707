//! From a command's flags to a tool's arguments, and back.

use std::any::TypeId;

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, ArgMatches, Command};
use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use super::tools::{Effect, Tool};
use crate::refusal::refusal;

/// These are about a terminal or its stdin, which here is the client's line.
const LEFT_OUT: [&str; 5] = ["json", "follow", "watch", "prompt_file", "answer_file"];

pub const OFFSET: &str = "offset";

const WAIT: &str = "Block until there is news, and return the `wakes` that tell of it\n\n\
                    With no `tasks`, that is when any task stops or asks, or at once if none is under way. \
                    After `timed_out`, call it again.";

pub fn describe(tool: &Tool) -> model::Tool {
    let command = tool.command();
    let mut properties: JsonObject =
        arguments(&command).map(|arg| (name(arg), property(arg))).collect();
    if let Some(field) = tool.paged {
        let description = format!("Where to go on in `{field}`, as a result that was cut says");
        properties.insert(OFFSET.into(), json!({ "type": "integer", "description": description }));
    }
    let required: Vec<_> =
        arguments(&command).filter(|arg| arg.is_required_set()).map(name).collect();
    let schema = [
        ("type", json!("object")),
        ("properties", properties.into()),
        ("required", required.into()),
    ];
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string);
    let about = if tool.name == "wait" { WAIT.to_owned() } else { about.unwrap_or_default() };
    let hints = ToolAnnotations::new()
        .read_only(tool.effect == Effect::Reads)
        .destructive(matches!(tool.effect, Effect::Destroys | Effect::Publishes))
        .open_world(matches!(tool.effect, Effect::Instructs | Effect::Publishes));
    let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.into(), value)).collect();
    model::Tool::new(tool.name, about, schema).with_annotations(hints)
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| !LEFT_OUT.contains(&arg.get_id().as_str()))
}

/// `dry_run` for `--dry-run`.
fn name(arg: &Arg) -> String {
    arg.get_long().unwrap_or(arg.get_id().as_str()).replace('-', "_")
}

fn property(arg: &Arg) -> Value {
    let is_number = [TypeId::of::<u32>(), TypeId::of::<usize>()];
    let is_number = is_number.iter().any(|number| arg.get_value_parser().type_id() == *number);
    let mut property = match arg.get_action() {
        ArgAction::SetTrue => json!({ "type": "boolean" }),
        ArgAction::Append => json!({ "type": "array", "items": { "type": "string" } }),
        _ => json!({ "type": if is_number { "integer" } else { "string" } }),
    };
    let values = arg.get_possible_values();
    let values: Vec<_> = values.iter().map(PossibleValue::get_name).collect();
    let mut description = arg.get_help().map(ToString::to_string).unwrap_or_default();
    // The user's own agents are harnesses too.
    if arg.get_id() == "harness" {
        description = format!("{description}. Built in: {}", values.join(", "));
    } else if property["type"] == "string" && !values.is_empty() {
        property["enum"] = values.into();
    }
    property["description"] = description.into();
    property
}

/// Parses `given` as the command line that says the same.
pub fn parse(tool: &Tool, given: &JsonObject) -> Result<ArgMatches> {
    let command = tool.command();
    let is_meant = |arg: &Arg, key: &str| name(arg) == key.replace('-', "_");
    for key in given.keys().filter(|key| *key != OFFSET || tool.paged.is_none()) {
        arguments(&command).find(|arg| is_meant(arg, key)).with_context(|| {
            let known: Vec<_> = arguments(&command).map(name).collect();
            refusal!("`{}` has no argument `{key}`", tool.name)
                .hint(format!("it takes: {}", known.join(", ")))
        })?;
    }
    let (mut flags, mut operands) = (vec![tool.name.to_owned(), "--json".into()], Vec::new());
    for arg in arguments(&command) {
        let value = given.iter().find(|(key, _)| is_meant(arg, key)).map(|(_, value)| value);
        let words = words(arg, value.unwrap_or(&Value::Null))?;
        if words.is_empty() && arg.is_required_set() {
            bail!("`{}` needs the argument `{}`", tool.name, name(arg));
        }
        if arg.is_positional() { &mut operands } else { &mut flags }.extend(words);
    }
    let line = flags.into_iter().chain(["--".into()]).chain(operands);
    command.try_get_matches_from(line).map_err(|error| {
        let error = error.to_string();
        anyhow!("{}", error.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "))
    })
}

fn words(arg: &Arg, value: &Value) -> Result<Vec<String>> {
    let word =
        |text: &str| arg.get_long().map_or(text.to_owned(), |long| format!("--{long}={text}"));
    Ok(match (arg.get_action(), value) {
        (_, Value::Null) => Vec::new(),
        (ArgAction::SetTrue, Value::Bool(is_on)) => {
            // `verify: false` means what `no_verify: true` does.
            let flag = arg.get_long().filter(|long| *is_on || *long == "verify");
            flag.map(|long| format!("--{}{long}", if *is_on { "" } else { "no-" }))
                .into_iter()
                .collect()
        }
        (ArgAction::Append, Value::Array(items)) => {
            items.iter().map(|item| words(arg, item)).collect::<Result<Vec<_>>>()?.concat()
        }
        (ArgAction::Set | ArgAction::Append, Value::String(text)) => vec![word(text)],
        (ArgAction::Set | ArgAction::Append, Value::Number(number)) => {
            vec![word(&number.to_string())]
        }
        _ => bail!("`{}` takes a value of the type {}", name(arg), property(arg)["type"]),
    })
}
