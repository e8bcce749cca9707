//! The terminal multiplexers in which a soldier can have a window.
//!
//! A backend only opens a window on a command, names it and goes to it. Nothing is typed into a pane or read
//! off its screen, and it closes when its command ends.

mod herdr;
mod tmux;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use self::herdr::{agent_pane as herdr_agent_pane, own_pane as own_herdr_pane};
use crate::os::environment::Environment;
use crate::project::Backend;

/// An open pane, and the way to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "backend", rename_all = "lowercase")]
pub enum Pane {
    Tmux(tmux::Pane),
    Herdr(herdr::Pane),
}

/// A window to open, without taking the focus.
pub struct Window<'a> {
    /// In lower-case letters, digits and dashes.
    pub name: &'a str,
    pub folder: &'a Path,
    pub command: &'a [OsString],
}

/// What `auto` means for a caller with this environment.
pub fn resolve(backend: Backend, environment: &Environment) -> Backend {
    match backend {
        Backend::Auto if herdr::is_inside(environment) => Backend::Herdr,
        Backend::Auto if tmux::is_inside(environment) => Backend::Tmux,
        Backend::Auto => Backend::Headless,
        chosen => chosen,
    }
}

/// Refuses a backend that cannot be used here.
pub fn available(backend: Backend, environment: &Environment) -> Result<()> {
    match resolve(backend, environment) {
        Backend::Tmux => tmux::available(environment),
        Backend::Herdr => herdr::available(environment),
        Backend::Auto | Backend::Headless => Ok(()),
    }
}

impl Pane {
    pub fn open(backend: Backend, window: &Window, environment: &Environment) -> Result<Self> {
        match backend {
            Backend::Tmux => tmux::Pane::open(window, environment).map(Self::Tmux),
            Backend::Herdr => herdr::Pane::open(window, environment).map(Self::Herdr),
            Backend::Auto | Backend::Headless => bail!("the {backend} backend has no panes"),
        }
    }

    /// Names its window, and may ring its bell. herdr shows an agent's state by itself.
    pub fn label(&self, name: &str, rings: bool, environment: &Environment) -> Result<()> {
        match self {
            Self::Tmux(pane) => pane.label(name, rings, environment),
            Self::Herdr(_) => Ok(()),
        }
    }

    /// Brings the pane before the general. Outside its multiplexer that takes over the terminal.
    pub fn focus(&self, environment: &Environment) -> Result<()> {
        match self {
            Self::Tmux(pane) => pane.focus(environment),
            Self::Herdr(pane) => pane.focus(),
        }
    }
}

/// Whether a variable describes the terminal that a process runs in, and so must come from the
/// soldier's own pane and not from its commander's.
pub fn describes_terminal(variable: &str) -> bool {
    let named = ["TERM", "COLORTERM", "COLUMNS", "LINES", "TMUX", "TMUX_PANE"];
    let herdr = ["HERDR_ENV", "HERDR_WORKSPACE_ID", "HERDR_TAB_ID", "HERDR_PANE_ID"];
    named.contains(&variable) || herdr.contains(&variable) || variable.starts_with("TERM_PROGRAM")
}
