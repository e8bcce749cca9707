//! The setting `env`: variables for all that runs in a camp.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use derive_more::Display;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::os::environment::Environment;
use crate::os::variable::{HOME, PAUSE, PORT, PROJECT, REPORT, TASK, WITH};

const USABLE: [&str; 7] = [PORT, TASK, PROJECT, HOME, REPORT, PAUSE, WITH];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "BTreeMap<String, String>", inline))]
pub struct EnvSetting(BTreeMap<Name, Value>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
struct Name(String);

/// Text in which `$VX_NAME` and `${VX_NAME}` stand for a variable. Any other `$` is itself.
#[derive(Clone, Debug, Display, SerializeDisplay, DeserializeFromStr)]
struct Value(String);

impl EnvSetting {
    pub(super) fn overridden_by(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn names(&self) -> Vec<String> {
        self.0.keys().map(Name::to_string).collect()
    }

    /// `environment` has the `VX_` variables already.
    pub fn apply(&self, environment: &mut Environment) {
        for (Name(name), value) in &self.0 {
            let value = value.expand(|used| environment.get(used).unwrap_or_default().to_owned());
            environment.set(name, value);
        }
    }
}

impl Value {
    fn expand(&self, mut value_of: impl FnMut(&str) -> OsString) -> OsString {
        let mut pieces = self.0.split('$');
        let mut expanded = OsString::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let end = piece.find(|c| !is_in_a_name(c)).unwrap_or(piece.len());
            match braced.unwrap_or(piece.split_at(end)) {
                (name, rest) if name.starts_with("VX_") => {
                    expanded.extend([value_of(name), rest.into()])
                }
                _ => expanded.push(format!("${piece}")),
            }
        }
        expanded
    }
}

fn is_in_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        ensure!(!name.is_empty() && !name.contains(['=', '\0']), "{name:?} is no variable's name");
        ensure!(!name.starts_with("VX_"), "{name} is for vx to set");
        Ok(Self(name.into()))
    }
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.contains('\0'), "a variable cannot hold a NUL");
        let (value, mut unknown) = (Self(text.into()), Vec::new());
        value.expand(|name| {
            unknown.extend((!USABLE.contains(&name)).then(|| name.to_owned()));
            OsString::new()
        });
        ensure!(unknown.is_empty(), "${} is not one of {}", unknown[0], USABLE.join(", "));
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_variables_of_vx_are_put_in() {
        for (text, expanded) in [
            ("$VX_PORT", "<VX_PORT>"),
            ("db_${VX_PORT}_x:$VX_TASK/y", "db_<VX_PORT>_x:<VX_TASK>/y"),
            (
                "pa$$word $HOME ${HOME} $(id) ${VX_PORT $",
                "pa$$word $HOME ${HOME} $(id) ${VX_PORT $",
            ),
        ] {
            let value: Value = text.parse().unwrap();
            assert_eq!(value.expand(|name| format!("<{name}>").into()), expanded);
        }
        assert!("$VX_PORT_2".parse::<Value>().is_err());
    }
}
