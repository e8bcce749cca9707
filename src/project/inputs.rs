//! The tracked files that a step depends on.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use derive_more::Display;
use glob::{MatchOptions, Pattern};
use serde_with::{DeserializeFromStr, SerializeDisplay};

const WITHIN_ONE_FOLDER: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// A pattern as in `.gitignore`: a bare name matches at any depth, and a folder has all that is in it.
#[derive(Clone, Debug, Display, SerializeDisplay, DeserializeFromStr)]
#[display("{written}")]
pub struct Input {
    written: String,
    pattern: Pattern,
    is_bare_name: bool,
}

impl Input {
    /// `path` is from the top of the worktree.
    pub fn matches(&self, path: &Path) -> bool {
        let matches = |text: &std::ffi::OsStr| {
            self.pattern.matches_with(&text.to_string_lossy(), WITHIN_ONE_FOLDER)
        };
        if self.is_bare_name {
            path.iter().any(matches)
        } else {
            path.ancestors().any(|it| matches(it.as_os_str()))
        }
    }
}

impl FromStr for Input {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let whole = if written == "." { "*" } else { written.trim_end_matches('/') };
        let pattern = whole.trim_start_matches("./").trim_start_matches('/');
        ensure!(
            !pattern.is_empty()
                && !pattern.starts_with('!')
                && pattern.split('/').all(|part| part != ".."),
            "{written:?} is no pattern of files in the project, such as `package.json` or `src/**/*.rs`"
        );
        let (pattern, is_bare_name) = (Pattern::new(pattern)?, !whole.contains('/'));
        Ok(Self { written: written.to_owned(), pattern, is_bare_name })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_what_it_would_in_a_gitignore() {
        let paths = ["a.json", "web/a.json", "src/x.rs", "src/deep/y.rs", "web/src/z.rs"];
        for (pattern, matched) in [
            ("a.json", "a.json web/a.json"),
            ("/a.json", "a.json"),
            ("./a.json", "a.json"),
            ("**/a.json", "a.json web/a.json"),
            ("*.json", "a.json web/a.json"),
            ("src/", "src/x.rs src/deep/y.rs web/src/z.rs"),
            ("src/*.rs", "src/x.rs"),
            ("src/**/*.rs", "src/x.rs src/deep/y.rs"),
            ("web/**", "web/a.json web/src/z.rs"),
            ("a", ""),
        ] {
            let input: Input = pattern.parse().unwrap();
            let found: Vec<_> = paths.into_iter().filter(|it| input.matches(it.as_ref())).collect();
            assert_eq!(found.join(" "), matched, "{pattern}");
        }
        for bad in ["", "/", "!a", "../a", "a[", "a**b"] {
            assert!(bad.parse::<Input>().is_err(), "{bad}");
        }
    }
}
