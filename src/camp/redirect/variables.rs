//! The variables of whatever runs in a camp.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Redirect, python};
use crate::os::variable::Changes;
use crate::store::atomic;

/// How the names of the variables begin that say where the user's own settings, keys and sockets are.
const PERSONAL: &[&str] = &[
    "CLAUDE_",
    "CODEX_",
    "DIRENV_",
    "GIT_",
    "GNUPGHOME",
    "OPENCODE_",
    "PI_",
    "SSH_",
    "TMPDIR",
    "TMUX",
    "VX_",
    "XDG_",
];
/// The shell's own notes.
const INCIDENTAL: &[&str] = &["_", "OLDPWD", "PWD"];
/// Cargo goes by timestamps, so in a folder that worktrees share it takes another's output for ours.
const CARGO_OUTPUT: [(&str, &str); 3] = [
    ("CARGO_TARGET_DIR", "target-dir"),
    ("CARGO_BUILD_TARGET_DIR", "target-dir"),
    ("CARGO_BUILD_BUILD_DIR", "build-dir"),
];

pub(super) type Variables = BTreeMap<OsString, OsString>;

impl Redirect {
    /// What has to change in `variables` for a process in the camp, as that is now.
    pub fn variables(&self, variables: impl IntoIterator<Item = (OsString, OsString)>) -> Changes {
        let variables: Variables = variables.into_iter().collect();
        let mut changes = Changes::default();
        for (name, value) in self.rewritten(&variables) {
            let is_environment = name == python::ACTIVE;
            if is_environment {
                // Until set-up has made one, pip would install into the system's Python.
                changes.push("PIP_REQUIRE_VIRTUALENV", Some("1"));
            }
            // Poetry and uv make a missing environment only if none is said to be active.
            changes.push(
                name,
                Some(&value).filter(|value| !is_environment || Path::new(value).exists()),
            );
        }
        for name in self.shared_cargo_output(&variables) {
            changes.push(name, Some(&self.cargo_output));
        }
        changes
    }

    /// Each variable that leads into another worktree, with its value for the camp.
    pub(super) fn rewritten<'a>(&self, variables: &'a Variables) -> Vec<(&'a OsStr, OsString)> {
        let mut redirect = self.clone();
        // One that lies elsewhere, and has the project installed, is as good as in the checkout.
        for name in [python::ACTIVE, "UV_PROJECT_ENVIRONMENT"] {
            if let Some(environment) = absolute(variables, name).map(atomic::resolve)
                && self.path(&environment).is_none()
                && !environment.starts_with(&self.camp)
                && (name != python::ACTIVE
                    || python::installs_in_environment(self, &environment).next().is_some())
            {
                redirect.add(environment, self.camp.join(".venv"));
            }
        }
        let is_exempt = |name: &OsStr| {
            PERSONAL.iter().any(|start| name.as_bytes().starts_with(start.as_bytes()))
                || INCIDENTAL.iter().any(|it| name == *it)
        };
        let candidates = variables
            .iter()
            .filter(|(name, value)| value.as_bytes().contains(&b'/') && !is_exempt(name));
        let rewritten =
            candidates.map(|(name, old)| (name.as_os_str(), redirect.value(old.as_bytes()), old));
        rewritten.filter(|(_, new, old)| new != *old).map(|(name, new, _)| (name, new)).collect()
    }

    /// The variables that have to be set, for Cargo to build into a folder of the camp's own.
    fn shared_cargo_output(&self, variables: &Variables) -> Vec<&'static str> {
        let home = absolute(variables, "CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(absolute(variables, "HOME")?.join(".cargo")));
        let config = home.and_then(|home| fs::read_to_string(home.join("config.toml")).ok());
        let is_configured = |key: &str| {
            let mut keys = config
                .iter()
                .flat_map(|config| config.lines())
                .filter_map(|line| line.split_once('='));
            keys.any(|(its, _)| its.trim().trim_start_matches("build.") == key)
        };
        let is_shared = |&(name, key): &(&str, &str)| match variables
            .get(OsStr::new(name))
            .map(Path::new)
        {
            Some(folder) => folder.is_absolute() && self.path(&atomic::resolve(folder)).is_none(),
            None => name.starts_with("CARGO_BUILD_") && is_configured(key),
        };
        CARGO_OUTPUT.into_iter().filter(is_shared).map(|(name, _)| name).collect()
    }
}

fn absolute<'a>(variables: &'a Variables, name: &str) -> Option<&'a Path> {
    variables.get(OsStr::new(name)).map(Path::new).filter(|path| path.is_absolute())
}
