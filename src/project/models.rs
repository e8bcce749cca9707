//! Model profiles, merged field by field: built-in, then the user's, then the project's.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use strum::Display;

use super::HarnessName;
use crate::refusal::refusal;
use crate::store::{Checkout, Home, input};

const BUILT_IN: &str = include_str!("models.json");

/// A profile as a file or the command line gives it, with any field left out.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a profile")]
pub struct Wish {
    pub harness: Option<HarnessName>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Tells the commander when to choose the profile.
    pub when: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with `default` and `profiles`")]
struct ModelsFile {
    default: Wish,
    profiles: BTreeMap<String, Wish>,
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
#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    pub harness: Option<Sourced<HarnessName>>,
    pub model: Option<Sourced<String>>,
    pub effort: Option<Sourced<String>>,
    pub when: Option<Sourced<String>>,
}

/// What a soldier is started with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub harness: HarnessName,
    pub model: Option<String>,
    pub effort: Option<String>,
}

pub struct Models {
    pub default: Profile,
    pub profiles: BTreeMap<String, Profile>,
}

impl Models {
    pub fn load(home: &Home, checkout: &Checkout) -> Result<Self> {
        Ok(Self::merge([
            (Source::BuiltIn, serde_json::from_str(BUILT_IN)?),
            (Source::Global, input::json(&home.models())?),
            (Source::Project, input::json(&checkout.models())?),
        ]))
    }

    fn merge(layers: impl IntoIterator<Item = (Source, ModelsFile)>) -> Self {
        let mut models = Self { default: Profile::default(), profiles: BTreeMap::new() };
        for (source, file) in layers {
            models.default.overlay(Profile::from_wish(file.default, source));
            for (name, wish) in file.profiles {
                models.profiles.entry(name).or_default().overlay(Profile::from_wish(wish, source));
            }
        }
        models
    }

    /// The default, with the named profile over it and the `flags` over both.
    pub fn resolve(&self, name: Option<&str>, flags: Wish) -> Result<Profile> {
        let mut profile = self.default.clone();
        if let Some(name) = name {
            let named = self.profiles.get(name).with_context(|| {
                let known = self.profiles.keys().cloned().collect::<Vec<_>>().join(", ");
                refusal!("there is no profile called {name:?}").mend(format!("choose from {known}"))
            })?;
            profile.refine(named.clone());
        }
        profile.refine(Profile::from_wish(flags, Source::Flag));
        Ok(profile)
    }

    pub fn choose(&self, name: Option<&str>, flags: Wish) -> Result<Choice> {
        let profile = self.resolve(name, flags)?;
        Ok(Choice {
            harness: profile.harness_name(),
            model: profile.model.map(|model| model.value),
            effort: profile.effort.map(|effort| effort.value),
        })
    }
}

impl Profile {
    fn from_wish(wish: Wish, source: Source) -> Self {
        Self {
            harness: wish.harness.map(|value| Sourced { value, source }),
            model: wish.model.map(|value| Sourced { value, source }),
            effort: wish.effort.map(|value| Sourced { value, source }),
            when: wish.when.map(|value| Sourced { value, source }),
        }
    }

    fn harness_name(&self) -> HarnessName {
        self.harness.as_ref().map(|harness| harness.value).unwrap_or_default()
    }

    /// Merges field by field, but a model that was named beside one harness stays with that one.
    fn overlay(&mut self, over: Self) {
        if self.harness.is_some() {
            self.forget_model_unless_for(&over);
        }
        self.harness = over.harness.or(self.harness.take());
        self.model = over.model.or(self.model.take());
        self.effort = over.effort.or(self.effort.take());
        self.when = over.when.or(self.when.take());
    }

    fn forget_model_unless_for(&mut self, over: &Self) {
        if over.harness.is_some() && over.harness_name() != self.harness_name() {
            (self.model, self.effort) = (None, None);
        }
    }

    /// As `overlay`, but onto a whole profile, whose model is meant for its harness, named or not.
    fn refine(&mut self, over: Self) {
        self.forget_model_unless_for(&over);
        self.overlay(over);
        if self.harness_name() != HarnessName::Claude {
            self.model.take_if(|model| model.source == Source::BuiltIn);
            self.effort.take_if(|effort| effort.source == Source::BuiltIn);
        }
    }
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
        assert_eq!(choose(pi_with_x, claude, None, "{}"), "claude - -");
        assert_eq!(choose(pi_with_x, pi, None, "{}"), "pi x -");
        assert_eq!(choose(opus, "{}", None, r#"{"harness": "codex"}"#), "codex - -");
        assert_eq!(choose(pi, "{}", None, r#"{"model": "mock/m"}"#), "pi mock/m -");
    }
}
