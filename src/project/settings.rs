//! `settings.json`: the user's, and over it the project's, key by key.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{Backend, Permissions};
use crate::refusal::refusal;
use crate::store::{Checkout, Home, input};

#[derive(Debug)]
pub struct Settings {
    /// Shell commands that run in a camp before its soldier starts.
    pub setup: Vec<String>,
    /// Shell commands that must pass before a mission lands or ships.
    pub checks: Vec<String>,
    pub max_soldiers: usize,
    pub keep_camps: usize,
    pub backend: Backend,
    pub permissions: Permissions,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object of settings")]
struct SettingsFile {
    setup: Option<Vec<String>>,
    checks: Option<Vec<String>>,
    max_soldiers: Option<NonZeroUsize>,
    keep_camps: Option<usize>,
    backend: Option<Backend>,
    permissions: Option<Permissions>,
}

impl Settings {
    pub fn load(home: &Home, checkout: &Checkout) -> Result<Self> {
        let user: SettingsFile = input::json(&home.settings())?;
        let project: SettingsFile = input::json(&checkout.settings())?;
        // The project's file comes with a clone, so it is somebody else's word.
        ensure!(
            project.permissions != Some(Permissions::Bypass),
            refusal!("{} may not set `permissions` to `bypass`", checkout.settings().display())
                .hint(format!("set it in your own {}", home.settings().display()))
                .hint("or pass `--permissions bypass` to `vx dispatch`")
        );
        Ok(Self {
            setup: project.setup.or(user.setup).unwrap_or_default(),
            checks: project.checks.or(user.checks).unwrap_or_default(),
            max_soldiers: project.max_soldiers.or(user.max_soldiers).map_or(8, usize::from),
            keep_camps: project.keep_camps.or(user.keep_camps).unwrap_or(4),
            backend: project.backend.or(user.backend).unwrap_or_default(),
            permissions: project.permissions.or(user.permissions).unwrap_or_default(),
        })
    }
}
