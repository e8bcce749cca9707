//! Kinds of argument that several commands take.

use std::fs::File;
use std::io;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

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
