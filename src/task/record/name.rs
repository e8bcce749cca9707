//! What people call a task. No file is named by it, so it can be nearly anything.

use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use derive_more::Display;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::os::shell;

const LONGEST: usize = 64;
const LONGEST_SLUG: usize = 28;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[derive(Display, SerializeDisplay, DeserializeFromStr)]
pub struct TaskName(String);

impl TaskName {
    /// A name made of a prompt's first words.
    pub fn from_prompt(prompt: &str) -> Self {
        Self(short_slug(prompt))
    }

    /// This name, or the first of `name-2`, `name-3`… that is not taken.
    pub fn first_free(self, taken: impl Fn(&Self) -> bool) -> Self {
        let stem: String = self.0.chars().take(LONGEST - 8).collect();
        let numbered = (2..=u32::MAX).map(|number| Self(format!("{stem}-{number}")));
        let mut candidates = std::iter::once(self).chain(numbered);
        candidates.find(|name| !taken(name)).expect("there are more numbers than tasks")
    }

    /// The name of one try of the group that has this name.
    pub fn of_try(&self, number: usize) -> Result<Self> {
        format!("{self}-{number}").parse()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name in lower-case ASCII letters, digits and dashes.
    pub fn slug(&self) -> String {
        short_slug(&self.0)
    }

    /// The name as one word of a suggested command.
    pub fn quoted(&self) -> String {
        shell::quote(&self.0)
    }
}

fn short_slug(text: &str) -> String {
    let mut slug = slug::slugify(text.trim_start().chars().take(200).collect::<String>());
    if slug.len() > LONGEST_SLUG {
        slug.truncate(slug[..=LONGEST_SLUG].rfind('-').unwrap_or(LONGEST_SLUG));
    }
    if slug.is_empty() { "task".to_owned() } else { slug }
}

impl FromStr for TaskName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        ensure!(!name.trim().is_empty(), "a task's name cannot be blank");
        ensure!(name.chars().count() <= LONGEST, "a task's name has at most {LONGEST} characters");
        ensure!(!name.starts_with('-'), "a task's name cannot start with a dash");
        ensure!(!name.contains(char::is_control), "a task's name is one line of plain text");
        Ok(Self(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_gives_a_short_name_of_whole_words() {
        for (prompt, name) in [
            ("Fix the flaky login test in the auth module", "fix-the-flaky-login-test-in"),
            ("--Añade una prueba", "anade-una-prueba"),
            ("?!", "task"),
            (&"x".repeat(300), &"x".repeat(LONGEST_SLUG)),
        ] {
            assert_eq!(TaskName::from_prompt(prompt).as_str(), name);
        }
    }
}
