//! The name of the program that is the agent.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use arrayvec::ArrayString;
use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[derive(SerializeDisplay, DeserializeFromStr)]
pub enum HarnessName {
    #[default]
    Claude,
    Pi,
    Opencode,
    Codex,
    Gemini,
    Copilot,
    Qwen,
    Shell,
    /// Any other, such as one of the user's own `agents`.
    Other(ArrayString<32>),
}

impl HarnessName {
    pub const BUILT_IN: [Self; 8] = [
        Self::Claude,
        Self::Pi,
        Self::Opencode,
        Self::Codex,
        Self::Gemini,
        Self::Copilot,
        Self::Qwen,
        Self::Shell,
    ];

    pub fn as_str(&self) -> &str {
        match self {
            Self::Claude => "claude",
            Self::Pi => "pi",
            Self::Opencode => "opencode",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Qwen => "qwen",
            Self::Shell => "shell",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for HarnessName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for HarnessName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_word = name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_' | '.'));
        let other = || ArrayString::from(name).ok().filter(|_| is_word).map(Self::Other);
        let built_in = Self::BUILT_IN.into_iter().find(|it| it.as_str() == name);
        built_in.or_else(other).with_context(|| {
            format!("{name:?} is not a harness's name, which is one short word in lower case")
        })
    }
}
