//! The setting `sandbox`: what a sandboxed soldier may do beyond the usual.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use serde::Deserialize;
use serde_with::DeserializeFromStr;

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = r#"lists, such as {"hosts": ["example.com"]}"#)]
pub struct SandboxSetting {
    pub hosts: Vec<HostPattern>,
    pub read: Vec<SettingPath>,
    pub write: Vec<SettingPath>,
    /// The variables to pass in though they look like secrets. A last `*` stands for any ending.
    pub env: Vec<String>,
}

/// `example.com`, `*.example.com` or `*`, each with a `:port` unless it means 80 and 443.
#[derive(Clone, Debug, PartialEq, Eq, DeserializeFromStr)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct HostPattern {
    pub name: String,
    pub port: Option<u16>,
}

impl HostPattern {
    pub fn matches(&self, name: &str, port: u16) -> bool {
        self.port.map_or([80, 443].contains(&port), |its| its == port)
            && self.name.strip_prefix('*').map_or(self.name == name, |end| name.ends_with(end))
    }
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong = || format!("{text:?} is not like example.com, *.example.com or localhost:5432");
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().ok().with_context(wrong)?)),
            None => (text, None),
        };
        let is_made_of = |name: &str, signs: &str| {
            !name.is_empty()
                && name.chars().all(|it| it.is_ascii_alphanumeric() || signs.contains(it))
        };
        let address = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        ensure!(
            name == "*"
                || is_made_of(name.strip_prefix("*.").unwrap_or(name), ".-_")
                || address.is_some_and(|address| is_made_of(address, ".:")),
            wrong()
        );
        Ok(Self { name: name.to_ascii_lowercase(), port })
    }
}

/// A path that is absolute, or begins with `~`.
#[derive(Clone, Debug, DeserializeFromStr)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct SettingPath(PathBuf);

impl SettingPath {
    pub fn expanded(&self, home: &Path) -> PathBuf {
        expand_home(&self.0, home)
    }
}

/// `path`, with `home` in place of a leading `~`.
pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

impl FromStr for SettingPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let path = PathBuf::from(text);
        ensure!(path.is_absolute() || path.starts_with("~"), "{text:?} must begin with / or ~/");
        Ok(Self(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_only_its_names_and_ports() {
        for (pattern, name, port, matches) in [
            ("Example.com", "example.com", 443, true),
            ("example.com", "example.com", 22, false),
            ("example.com", "a.example.com", 443, false),
            ("*.example.com", "a.example.com", 80, true),
            ("*.example.com", "notexample.com", 80, false),
            ("[::1]:8", "[::1]", 8, true),
            ("example.com:8", "example.com", 443, false),
        ] {
            let parsed: HostPattern = pattern.parse().unwrap();
            assert_eq!(parsed.matches(name, port), matches, "{pattern} {name}:{port}");
        }
        for wrong in ["", "https://example.com", "*example.com", "a b", "a:b", "a/b"] {
            assert!(wrong.parse::<HostPattern>().is_err(), "{wrong}");
        }
    }
}
