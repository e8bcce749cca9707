//! `.vexillum/config.json`. It is committed, so it holds nothing of one machine.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::Choices;
use crate::project::HarnessName;
use crate::store::{Document, Unknown};

/// A harness that a project can be set up for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CommanderName {
    Claude,
    Pi,
    Opencode,
    Codex,
    Gemini,
}

impl CommanderName {
    /// The others wait in a tool of `vx mcp`.
    pub fn can_be_woken(self) -> bool {
        !matches!(self, Self::Codex | Self::Gemini)
    }
}

impl From<CommanderName> for HarnessName {
    fn from(commander: CommanderName) -> Self {
        match commander {
            CommanderName::Claude => Self::Claude,
            CommanderName::Pi => Self::Pi,
            CommanderName::Opencode => Self::Opencode,
            CommanderName::Codex => Self::Codex,
            CommanderName::Gemini => Self::Gemini,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    #[serde(flatten)]
    pub setup: Setup,
    /// By path from the top of the working tree.
    #[serde(default)]
    pub files: BTreeMap<String, Receipt>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Config {
    const HINT: &str = "correct it, or delete it and run `vx init`";
}

impl Config {
    pub fn record(&mut self, name: &str, receipt: Receipt) {
        if receipt == Receipt::default() {
            self.files.remove(name);
        } else {
            self.files.insert(name.to_owned(), receipt);
        }
    }
}

/// The parts of the scaffold that are a matter of choice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub commanders: BTreeSet<CommanderName>,
    pub skills: bool,
    pub git_hook: bool,
}

impl Setup {
    pub const NOTHING: Self = Self { commanders: BTreeSet::new(), skills: false, git_hook: false };

    pub fn choose(&mut self, choices: &Choices) {
        if !choices.commanders.is_empty() {
            self.commanders = choices.commanders.iter().copied().collect();
        }
        self.skills = choices.skills.unwrap_or(self.skills);
        self.git_hook = choices.git_hook.unwrap_or(self.git_hook);
    }
}

impl Default for Setup {
    fn default() -> Self {
        Self { commanders: [CommanderName::Claude].into(), skills: true, git_hook: true }
    }
}

/// What vx did to one file or folder, so that it can undo that and no more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// Of what vx installed, if it owns the whole of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// Of what vx installed, or of its block, with the formatting left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Whether vx made the file, in which case it is deleted once it is empty again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub created: bool,
    /// The lines and JSON values that vx added and could not otherwise tell from the user's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub added: BTreeSet<String>,
    #[serde(flatten)]
    unknown: Unknown,
}
