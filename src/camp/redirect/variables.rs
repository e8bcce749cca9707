//! The variables of whatever runs in a camp.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Redirect, cargo, python};
use crate::os::environment::{Changes, Environment};
use crate::store::atomic;

/// The variables that say where the user's own settings, keys and sockets are, and the shell's notes.
const PERSONAL: &[&str] = &[
    "_",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GNUPGHOME",
    "OLDPWD",
    "PI_CODING_AGENT_DIR",
    "PWD",
    "SSH_AUTH_SOCK",
    "TMPDIR",
];
/// The prefixes of more such variables.
const PERSONAL_FAMILIES: &[&str] =
    &["DIRENV_", "GIT_", "OPENCODE_CONFIG", "TMUX", "VX_", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

pub(super) type Variables = BTreeMap<OsString, OsString>;

impl Redirect {
    /// The caller's environment for a process in the camp, as that is now.
    pub fn environment(&self) -> Environment {
        self.environment.clone().with(&self.changes())
    }

    pub(super) fn callers_variables(&self) -> Variables {
        self.environment.variables().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// How that [environment](Self::environment) differs from the caller's.
    pub fn changes(&self) -> Changes {
        let variables = self.callers_variables();
        let mut changes = Changes::default();
        for (name, value) in self.rewritten(&variables) {
            // Poetry and uv make a missing environment only if none is said to be active.
            let is_missing = name == python::ACTIVE && !Path::new(&value).exists();
            changes.push(name, Some(&value).filter(|_| !is_missing));
        }
        let is_moved = changes.0.iter().any(|(name, _)| name == python::ACTIVE);
        if is_moved || python::installed_on_path(self).is_some() {
            // Until set-up has made an environment, pip would change the user's own Python.
            changes.push("PIP_REQUIRE_VIRTUALENV", Some("1"));
        }
        for name in cargo::shared_outputs(self) {
            changes.push(name, Some(&self.cargo_output));
        }
        changes
    }

    /// Each variable that leads into another worktree, with its value for the camp.
    pub(super) fn rewritten<'a>(&self, variables: &'a Variables) -> Vec<(&'a OsStr, OsString)> {
        let mut redirect = self.clone();
        // One that lies elsewhere, and has the project installed, is as good as in the checkout.
        let active = self.environment.absolute_path(python::ACTIVE).map(atomic::resolve);
        let installed =
            active.filter(|it| python::installs_in_environment(self, it).next().is_some());
        let on_path = python::installed_on_path(self).map(|(environment, _)| environment);
        let on_path = on_path.filter(|it| it.join("pyvenv.cfg").exists());
        let shared = self.environment.absolute_path("UV_PROJECT_ENVIRONMENT").map(atomic::resolve);
        for environment in [installed, on_path, shared].into_iter().flatten() {
            if redirect.path(&environment).is_none() && !environment.starts_with(&self.camp) {
                redirect.add(environment, self.camp.join(".venv"));
            }
        }
        let is_exempt = |name: &OsStr| {
            PERSONAL.iter().any(|it| name == *it)
                || PERSONAL_FAMILIES
                    .iter()
                    .any(|start| name.as_bytes().starts_with(start.as_bytes()))
        };
        let candidates = variables
            .iter()
            .filter(|(name, value)| value.as_bytes().contains(&b'/') && !is_exempt(name));
        let rewritten =
            candidates.map(|(name, old)| (name.as_os_str(), redirect.value(old.as_bytes()), old));
        rewritten.filter(|(_, new, old)| new != *old).map(|(name, new, _)| (name, new)).collect()
    }
}
