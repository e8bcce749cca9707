//! A worktree's config, as the git program reads it.
//!
//! libgit2 misses `includeIf hasconfig:`, `GIT_CONFIG_GLOBAL`, `GIT_CONFIG_COUNT` and `git -c`.

use anyhow::Result;

use crate::git::Git;
use crate::git::program::{Run, records};

/// Each key with its value, in git's order. A key's section and name are in lower case.
pub(in crate::git) struct Config(Vec<(String, Option<String>)>);

impl Config {
    pub fn read(git: &Git) -> Result<Self> {
        Ok(Self::parse(&git.list_config().bytes()?))
    }

    fn parse(listed: &[u8]) -> Self {
        let entry = |record| {
            let record = String::from_utf8_lossy(record);
            match record.split_once('\n') {
                Some((key, value)) => (key.to_owned(), Some(value.to_owned())),
                None => (record.into_owned(), None),
            }
        };
        Self(records(listed).map(entry).collect())
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_deref()))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries().rfind(|(its, _)| *its == key)?.1
    }

    /// A key with no value is on.
    pub fn is_on(&self, key: &str) -> bool {
        let is_true = |value| git2::Config::parse_bool(value).unwrap_or(false);
        self.entries()
            .rfind(|(its, _)| *its == key)
            .is_some_and(|(_, value)| value.is_none_or(is_true))
    }

    /// The names of the clean and smudge filters that are defined.
    pub fn filters(&self) -> impl Iterator<Item = &str> {
        self.entries().filter_map(|(key, _)| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0))
    }
}

/// `text` as a value or a subsection in a config file.
pub(in crate::git) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_counts_and_a_bare_key_is_on() {
        let config = Config::parse(b"a.b\nyes\0a.b\n\0a.bare\0a.text\none\ntwo\0a.n\n2\0");

        assert_eq!(
            ["a.b", "a.bare", "a.n", "a.unset"].map(|key| config.is_on(key)),
            [false, true, true, false]
        );
        assert_eq!(config.get("a.text"), Some("one\ntwo"));
    }
}
