//! The variables that a turn runs with. They pass from process to process, and never touch the disk
//! or a command line, since keys are among them.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::camp::Redirect;
use crate::git::REPOSITORY_VARIABLES;
use crate::os::variable;
use crate::project::HarnessName;
use crate::{harness, pane};

#[derive(Clone, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// This process's variables, less those that tie it to its own session, terminal and folder.
    pub fn current() -> Self {
        let is_left_out = |name: &str| is_session_variable(name) || pane::describes_terminal(name);
        Self(env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_left_out)).collect())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.push((name.into(), value.into()));
    }

    /// Keeps its paths from leading out of a camp, into another worktree.
    pub fn redirect(&mut self, redirect: &Redirect) {
        for (name, value) in redirect.variables(self.0.iter().cloned()).0 {
            self.0.retain(|(its, _)| *its != name);
            self.0.extend(value.map(|value| (name, value)));
        }
    }

    /// The value of a variable, unless that is empty.
    pub fn get(&self, name: &str) -> Option<OsString> {
        let (_, value) = self.0.iter().rfind(|(its, _)| its == name)?;
        (!value.is_empty()).then(|| value.clone())
    }

    /// In the order in which to apply them: of two with one name, the later counts.
    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter().map(|(name, value)| (name, value))
    }
}

/// Keeps the variables that tie this process to its own session and folder from `command`.
pub fn remove_session_variables(command: &mut Command) -> &mut Command {
    let ties = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_session_variable));
    ties.fold(command, |command, (name, _)| command.env_remove(name))
}

fn is_session_variable(name: &str) -> bool {
    let ours = [
        variable::COMMANDER,
        variable::ANSWER,
        variable::ATTACHED,
        variable::SERVICE,
        variable::REPORT,
        "PWD",
        "OLDPWD",
    ];
    let sessions =
        HarnessName::VARIANTS.iter().flat_map(|name| harness::get(*name).session_variables());
    let matches = |pattern: &&str| {
        pattern.strip_suffix('*').map_or(*pattern == name, |start| name.starts_with(start))
    };
    ours.iter().chain(REPOSITORY_VARIABLES).chain(sessions).any(matches)
}
