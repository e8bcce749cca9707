//! Model profiles, merged field by field: built-in, then the user's, then the project's.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{HarnessName, MachineName};
use crate::refusal::refusal;
use crate::store::{Checkout, Home, input};

const BUILT_IN: &str = include_str!("models.json");

/// A profile as a file or the command line gives it, with any field left out.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a profile")]
pub struct ProfileOverrides {
    pub harness: Option<HarnessName>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub machine: Option<MachineName>,
    /// Tells the commander when to choose the profile.
    pub when: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with `default` and `profiles`")]
struct ModelsFile {
    default: ProfileOverrides,
    profiles: BTreeMap<String, ProfileOverrides>,
}

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    BuiltIn,
    Global,
    Project,
    Flag,
}

#[derive(Clone, Debug, Serialize)]
pub struct Sourced<T> {
    pub value: T,
    pub source: Source,
}

/// A profile after the merge.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    pub harness: Option<Sourced<HarnessName>>,
    pub model: Option<Sourced<String>>,
    pub effort: Option<Sourced<String>>,
    pub machine: Option<Sourced<MachineName>>,
    pub when: Option<Sourced<String>>,
}

/// What a soldier is started with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub harness: HarnessName,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub machine: Option<MachineName>,
}

pub struct Models {
    default: Vec<Layer>,
    profiles: BTreeMap<String, Vec<Layer>>,
}

/// What one file, or the command line, says of a profile.
#[derive(Clone)]
struct Layer {
    overrides: ProfileOverrides,
    source: Source,
    /// The harness that was in force where it was said. Its model and effort go to no other.
    meant_for: HarnessName,
}

impl Models {
    pub fn load(home: &Home, checkout: &Checkout) -> Result<Self> {
        let project: ModelsFile = input::json(&checkout.models())?;
        // It comes with a clone, so it has no say in where keys and code go.
        ensure!(
            project.profiles.values().chain([&project.default]).all(|it| it.machine.is_none()),
            refusal!("{} may not set `machine`", checkout.models().display())
                .hint(format!("set it in your own {}", home.models().display()))
        );
        Ok(Self::merge([
            (Source::BuiltIn, serde_json::from_str(BUILT_IN)?),
            (Source::Global, input::json(&home.models())?),
            (Source::Project, project),
        ]))
    }

    fn merge(files: impl IntoIterator<Item = (Source, ModelsFile)>) -> Self {
        let (mut default, mut profiles) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (source, file) in files {
            default.push(Layer::over(&default, file.default, source));
            for (name, overrides) in file.profiles {
                let own = profiles.entry(name).or_default();
                own.push(Layer::over(default.iter().chain(&*own), overrides, source));
            }
        }
        Self { default, profiles }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.profiles.keys().map(String::as_str)
    }

    /// The default, with the named profile over it and the `flags` over both.
    pub fn resolve(&self, name: Option<&str>, flags: ProfileOverrides) -> Result<Profile> {
        let mut layers = self.default.clone();
        if let Some(name) = name {
            layers.extend_from_slice(self.profiles.get(name).with_context(|| {
                let known = self.names().collect::<Vec<_>>().join(", ");
                refusal!("there is no profile called {name:?}").hint(format!("choose from {known}"))
            })?);
        }
        let top = Layer::over(&layers, flags, Source::Flag);
        let harness = top.meant_for;
        layers.push(top);
        let fitting = || layers.iter().filter(|layer| layer.meant_for == harness);
        Ok(Profile {
            harness: topmost(&layers, |overrides| overrides.harness),
            model: topmost(fitting(), |overrides| overrides.model.clone()),
            effort: topmost(fitting(), |overrides| overrides.effort.clone()),
            machine: topmost(&layers, |overrides| overrides.machine.clone()),
            when: topmost(&layers, |overrides| overrides.when.clone()),
        })
    }

    pub fn choose(&self, name: Option<&str>, flags: ProfileOverrides) -> Result<Choice> {
        let profile = self.resolve(name, flags)?;
        Ok(Choice {
            harness: profile.harness.map(|harness| harness.value).unwrap_or_default(),
            model: profile.model.map(|model| model.value),
            effort: profile.effort.map(|effort| effort.value),
            machine: profile.machine.map(|machine| machine.value),
        })
    }
}

impl Layer {
    fn over<'a>(
        lower: impl IntoIterator<Item = &'a Self>,
        overrides: ProfileOverrides,
        source: Source,
    ) -> Self {
        let inherited = topmost(lower, |overrides| overrides.harness).map(|harness| harness.value);
        Self { meant_for: overrides.harness.or(inherited).unwrap_or_default(), overrides, source }
    }
}

/// The value of `field` in the last of `layers` that has one.
fn topmost<'a, T>(
    layers: impl IntoIterator<Item = &'a Layer>,
    field: impl Fn(&ProfileOverrides) -> Option<T>,
) -> Option<Sourced<T>> {
    let sourced =
        |layer: &Layer| Some(Sourced { value: field(&layer.overrides)?, source: layer.source });
    layers.into_iter().filter_map(sourced).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(global: &str, project: &str, name: Option<&str>, flags: &str) -> String {
        let layers =
            [(Source::BuiltIn, BUILT_IN), (Source::Global, global), (Source::Project, project)];
        let models =
            Models::merge(layers.map(|(at, json)| (at, serde_json::from_str(json).unwrap())));
        let choice = models.choose(name, serde_json::from_str(flags).unwrap()).unwrap();
        let [model, effort] =
            [choice.model, choice.effort].map(|value| value.unwrap_or("-".into()));
        format!("{} {model} {effort}", choice.harness)
    }

    #[test]
    fn layers_merge_field_by_field() {
        let global = r#"{"profiles": {"scout-facts": {"model": "a", "effort": "max"}}}"#;
        let project = r#"{"profiles": {"scout-facts": {"model": "b"}}}"#;
        assert_eq!(choose("{}", "{}", None, "{}"), "claude sonnet medium");
        assert_eq!(choose(global, project, Some("scout-facts"), "{}"), "claude b max");
        assert_eq!(
            choose(global, project, Some("scout-facts"), r#"{"model": "c"}"#),
            "claude c max"
        );
    }

    #[test]
    fn a_model_meant_for_one_harness_does_not_reach_another() {
        let pi = r#"{"default": {"harness": "pi"}}"#;
        let opus = r#"{"default": {"model": "opus"}}"#;
        assert_eq!(choose(pi, "{}", Some("mission-big"), "{}"), "pi - -");
        let (pi_with_x, claude) = (
            r#"{"default": {"harness": "pi", "model": "x"}}"#,
            r#"{"default": {"harness": "claude"}}"#,
        );
        assert_eq!(choose(pi_with_x, claude, None, "{}"), "claude sonnet medium");
        assert_eq!(choose(pi_with_x, "{}", Some("mission-big"), "{}"), "pi x -");
        let facts = r#"{"profiles": {"scout-facts": {"model": "sonnet"}}}"#;
        assert_eq!(choose(facts, pi, Some("scout-facts"), "{}"), "pi - -");
        assert_eq!(choose(pi_with_x, pi, None, "{}"), "pi x -");
        assert_eq!(choose(opus, "{}", None, r#"{"harness": "codex"}"#), "codex - -");
        assert_eq!(choose(pi, "{}", None, r#"{"model": "mock/m"}"#), "pi mock/m -");
    }
}
