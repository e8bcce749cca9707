//! The setting `branch`: the name under which a mission is pushed.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use serde_with::DeserializeFromStr;

use crate::git::BranchName;
use crate::store::TaskId;

/// A branch's name, in which `{name}` and `{id}` stand for those of the task.
#[derive(Debug, DeserializeFromStr)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct BranchPattern(String);

impl BranchPattern {
    /// `slug` takes the place of a `name` that git does not allow.
    pub fn for_task(&self, id: TaskId, name: &str, slug: &str) -> Result<BranchName> {
        let fill = |name| self.0.replace("{id}", &id.short()).replace("{name}", name).parse();
        fill(name).or_else(|_| fill(slug))
    }
}

impl FromStr for BranchPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let sample = text.replace("{id}", "a").replace("{name}", "a");
        ensure!(!sample.contains(['{', '}']), "only {{name}} and {{id}} can stand in {text:?}");
        sample
            .parse::<BranchName>()
            .ok()
            .with_context(|| format!("{text:?} is no branch's name"))?;
        Ok(Self(text.into()))
    }
}
