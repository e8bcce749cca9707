//! Kinds of argument that several commands take.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Command};
use strum::VariantNames;

use crate::os::environment::Environment;
use crate::project::{Agents, HarnessName, Settings};
use crate::store::Home;
use crate::store::input::{self, Limit};

// For a command with no other argument. A doc comment here would become its help.
#[derive(clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Parses one of an enum's names, so that the modules below need not know clap.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

/// Parses the name of a built-in harness, or of one of the user's own agents.
#[derive(Clone)]
pub struct HarnessParser;

impl TypedValueParser for HarnessParser {
    type Value = HarnessName;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> clap::error::Result<HarnessName> {
        let names = |agents: Agents| agents.harness_names().map(|name| name.to_string()).collect();
        let built_in = || names(Agents::default());
        let known: Vec<_> = match value.to_str().and_then(|name| name.parse().ok()) {
            // Settings that cannot be read are the operation's to report.
            Some(HarnessName::Other(name)) => {
                own_agents().map_or_else(|_| vec![name.to_string()], names)
            }
            _ => built_in(),
        };
        PossibleValuesParser::new(known).try_map(|name| name.parse()).parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(HarnessName::BUILT_IN.into_iter().map(|name| name.to_string().into())))
    }
}

fn own_agents() -> Result<Agents> {
    Settings::agents(&Home::locate(&Environment::of_process())?)
}

/// A message given as an argument, or in a file, where `-` is stdin.
pub fn message(what: &str, text: Option<String>, file: Option<&Path>) -> Result<String> {
    let read = |name: &str, source: &mut dyn io::Read| {
        input::decode(name, &Limit::MESSAGE.read(name, source)?)
    };
    match file {
        None => Ok(text.unwrap_or_default()),
        Some(path) if path == "-" => read(what, &mut io::stdin()),
        Some(path) => {
            let name = path.display().to_string();
            read(&name, &mut File::open(path).with_context(|| format!("cannot read {name}"))?)
        }
    }
}

/// What a pair of flags such as `--verify` and `--no-verify` says, if either is given.
pub fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}
