//! The `agents` setting: more programs that speak the Agent Client Protocol.

use std::collections::BTreeMap;

use anyhow::{Error, Result, ensure};
use serde::Deserialize;

use super::HarnessName;

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(
    test,
    derive(schemars::JsonSchema),
    schemars(with = "BTreeMap<String, Written>", inline)
)]
#[serde(try_from = "BTreeMap<HarnessName, Written>")]
pub struct Agents(BTreeMap<HarnessName, AgentCommand>);

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "Vec<String>", inline))]
#[serde(try_from = "Vec<String>")]
pub struct AgentCommand {
    pub program: String,
    pub args: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(deny_unknown_fields, expecting = r#"an agent, such as {"acp": ["goose", "acp"]}"#)]
struct Written {
    acp: AgentCommand,
}

impl Agents {
    pub fn get(&self, name: HarnessName) -> Option<&AgentCommand> {
        self.0.get(&name)
    }

    /// Every harness that can be chosen, the built-in ones first.
    pub fn harness_names(&self) -> impl Iterator<Item = HarnessName> {
        HarnessName::BUILT_IN.into_iter().chain(self.0.keys().copied())
    }
}

impl TryFrom<BTreeMap<HarnessName, Written>> for Agents {
    type Error = Error;

    fn try_from(written: BTreeMap<HarnessName, Written>) -> Result<Self> {
        for name in HarnessName::BUILT_IN {
            ensure!(!written.contains_key(&name), "`{name}` is built in, so choose another name");
        }
        Ok(Self(written.into_iter().map(|(name, Written { acp })| (name, acp)).collect()))
    }
}

impl TryFrom<Vec<String>> for AgentCommand {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let mut words = words.into_iter();
        let program = words.next().filter(|program| !program.is_empty());
        Ok(Self { program: program.ok_or("expected a program")?, args: words.collect() })
    }
}
