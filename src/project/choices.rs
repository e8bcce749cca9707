//! The words with which settings, profiles and flags choose how a soldier runs.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// Where a soldier runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    /// herdr inside herdr, tmux inside tmux, else headless. A task never has this one.
    #[default]
    Auto,
    Headless,
    Tmux,
    Herdr,
}

/// What keeps a soldier in bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Permissions {
    #[default]
    Guarded,
    Bypass,
    /// The harness asks nothing, and the operating system confines it.
    Sandboxed,
}

impl Permissions {
    /// Whether the harness keeps its own guard rails.
    pub fn asks(self) -> bool {
        self == Self::Guarded
    }
}
