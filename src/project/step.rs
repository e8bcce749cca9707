//! A step of `setup`, `checks` or `teardown`: a shell command, or an object that says more about one.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_with::DeserializeFromStr;

use super::Input;
use crate::words;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Step {
    pub run: String,
    /// With none, it always runs.
    pub inputs: Option<Vec<Input>>,
    pub timeout: Option<Duration>,
    pub retries: u8,
}

impl Step {
    pub fn has_input(&self, path: &Path) -> bool {
        self.inputs.iter().flatten().any(|input| input.matches(path))
    }
}

const KEYS: [&str; 4] = ["run", "timeout", "inputs", "retries"];

pub(super) type WrittenTeardown = Written<2>;
pub(super) type WrittenSetup = Written<3>;
pub(super) type WrittenCheck = Written<4>;

/// A step in a file, which may have the first `N` of the [`KEYS`]. An untagged enum would lose the
/// line and the key of an error.
#[derive(Default)]
pub(super) struct Written<const N: usize>(pub Step);

impl<'de, const N: usize> Deserialize<'de> for Written<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, const N: usize> Visitor<'de> for Written<N> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a command, or an object with `run`")
    }

    fn visit_str<E: Error>(self, run: &str) -> Result<Self, E> {
        Ok(Self(Step { run: run.into(), ..self.0 }))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self, A::Error> {
        let (Self(mut step), mut seen) = (self, Vec::new());
        while let Some(key) = object.next_key::<String>()? {
            let known = KEYS[..N].iter().find(|known| **known == key);
            let key = *known.ok_or_else(|| Error::unknown_field(&key, &KEYS[..N]))?;
            match key {
                _ if seen.contains(&key) => return Err(Error::duplicate_field(key)),
                "run" => step.run = object.next_value()?,
                "timeout" => step.timeout = object.next_value::<Option<Timeout>>()?.map(|it| it.0),
                "inputs" => step.inputs = object.next_value()?,
                _ => step.retries = object.next_value()?,
            }
            seen.push(key);
        }
        if step.run.trim().is_empty() {
            return Err(Error::custom("`run` needs a command"));
        }
        Ok(Self(step))
    }
}

#[cfg(test)]
impl<const N: usize> schemars::JsonSchema for Written<N> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        ["TeardownStep", "SetupStep", "Check"][N - 2].into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let types = [
            generator.subschema_for::<String>(),
            generator.subschema_for::<Option<String>>(),
            generator.subschema_for::<Option<Vec<String>>>(),
            generator.subschema_for::<u8>(),
        ];
        let keys: serde_json::Value = KEYS.into_iter().zip(types).take(N).collect();
        schemars::json_schema!({
            "type": ["string", "object"],
            "properties": keys,
            "required": ["run"],
            "additionalProperties": false,
        })
    }
}

#[derive(DeserializeFromStr)]
struct Timeout(Duration);

impl FromStr for Timeout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let duration = words::parse_duration(text)?;
        if duration.is_zero() { Err("no step can finish in no time") } else { Ok(Self(duration)) }
    }
}
