//! The `machines` setting: where else soldiers can work.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use derive_more::Display;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::os::environment::Environment;
use crate::os::variable::is_among;
use crate::refusal::refusal;
use crate::store::Home;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct MachineName(String);

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(
    test,
    derive(schemars::JsonSchema),
    schemars(with = "BTreeMap<String, MachineSetting>", inline)
)]
#[serde(try_from = "BTreeMap<MachineName, MachineSetting>")]
pub struct Machines(BTreeMap<MachineName, MachineSetting>);

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "Written", inline))]
#[serde(try_from = "Written")]
pub struct MachineSetting {
    pub access: Access,
    pub max_soldiers: usize,
    /// The names of the variables that travel.
    pub env: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Access {
    /// With what `ssh` takes as its destination.
    Ssh(String),
    Kubernetes(ClusterSetting),
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "an object with `image`")]
pub struct ClusterSetting {
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub image: String,
    /// Merged into each pod's spec.
    #[serde(default)]
    pub pod: Map<String, Value>,
    /// Merged into each pod's metadata.
    #[serde(default)]
    pub metadata: Map<String, Value>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(deny_unknown_fields, expecting = r#"a machine, such as {"ssh": "me@buildbox"}"#)]
struct Written {
    ssh: Option<String>,
    kubernetes: Option<ClusterSetting>,
    max_soldiers: Option<NonZeroUsize>,
    #[serde(default)]
    env: Vec<String>,
}

impl Access {
    pub fn program(&self) -> &'static str {
        match self {
            Self::Ssh(_) => "ssh",
            Self::Kubernetes(_) => "kubectl",
        }
    }
}

impl MachineSetting {
    /// Those of the `caller`'s variables that travel.
    pub fn travelling(&self, caller: &Environment) -> Environment {
        let mut chosen = Environment::default();
        for (name, value) in caller.variables() {
            if is_among(&name.to_string_lossy(), &self.env) {
                chosen.set(name, value);
            }
        }
        chosen
    }

    /// Those that were to travel, and that the `caller` lacks.
    pub fn unset_in<'a>(&'a self, caller: &'a Environment) -> impl Iterator<Item = &'a str> {
        let is_set = |pattern: &str| {
            caller.variables().any(|(name, _)| is_among(&name.to_string_lossy(), [pattern]))
        };
        self.env.iter().map(String::as_str).filter(move |pattern| !is_set(pattern))
    }
}

impl MachineName {
    /// `local` stands for this machine.
    pub fn is_remote(&self) -> bool {
        self.0 != "local"
    }
}

impl FromStr for MachineName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        ensure!(
            (1..=40).contains(&text.len()) && text.chars().all(is_plain) && !text.starts_with('-'),
            "{text:?} cannot name a machine: use up to 40 letters, digits, `-` and `_`"
        );
        Ok(Self(text.to_owned()))
    }
}

impl Machines {
    pub fn get(&self, name: &MachineName, home: &Home) -> Result<&MachineSetting> {
        self.0.get(name).with_context(|| {
            let known = self.0.keys().fold("local".to_owned(), |list, it| format!("{list}, {it}"));
            refusal!("there is no machine called {name}")
                .hint(format!("choose from {known}"))
                .hint(format!("or add it to `machines` in {}", home.settings().display()))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&MachineName, &MachineSetting)> {
        self.0.iter()
    }
}

impl TryFrom<BTreeMap<MachineName, MachineSetting>> for Machines {
    type Error = &'static str;

    fn try_from(all: BTreeMap<MachineName, MachineSetting>) -> Result<Self, Self::Error> {
        let is_valid = all.keys().all(MachineName::is_remote);
        is_valid.then_some(Self(all)).ok_or("`local` means this machine, so choose another name")
    }
}

impl TryFrom<Written> for MachineSetting {
    type Error = Error;

    fn try_from(Written { ssh, kubernetes, max_soldiers, env }: Written) -> Result<Self> {
        let access = match (ssh, kubernetes) {
            (Some(to), None) if to.is_empty() || to.starts_with('-') || to.contains(' ') => {
                bail!("`ssh` takes `user@host` or a host of ~/.ssh/config, where options belong")
            }
            (Some(destination), None) => Access::Ssh(destination),
            (None, Some(cluster)) => Access::Kubernetes(cluster),
            _ => bail!("a machine needs either `ssh` or `kubernetes`"),
        };
        ensure!(
            env.iter().all(|name| !name.is_empty() && !name.contains(['=', '\0'])),
            "`env` takes only the names of variables, whose values come from your shell"
        );
        Ok(Self { access, max_soldiers: max_soldiers.map_or(8, usize::from), env })
    }
}
