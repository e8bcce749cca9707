//! Counts and lists, as a sentence has them.

use std::path::PathBuf;

/// How many things are named before the rest are only counted.
const NAMED: usize = 10;

/// "1 commit", "2 commits".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a, b and 3 more".
pub fn listed(items: &[String]) -> String {
    match items.split_at(items.len().min(NAMED)) {
        (all, []) => all.join(", "),
        (first, rest) => format!("{} and {} more", first.join(", "), rest.len()),
    }
}

pub fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.display().to_string()).collect()
}
