//! A set of environment variables. It passes from process to process, and never touches the disk or a
//! command line, since keys are in it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

/// Of two variables with one name, the later counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    pub fn of_process() -> Self {
        Self(env::vars_os().collect())
    }

    /// The value of a variable, unless that is empty.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.0.iter().rfind(|(its, _)| its == name)?;
        Some(value.as_os_str()).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    /// As [`Self::path`], unless that is relative, and so means something else in each folder.
    pub fn absolute_path(&self, name: &str) -> Option<&Path> {
        self.get(name).map(Path::new).filter(|path| path.is_absolute())
    }

    pub fn user_home(&self) -> Option<PathBuf> {
        self.path("HOME").or_else(dirs::home_dir)
    }

    /// Where `program` is on this `PATH`, seen from `folder`.
    pub fn which(&self, program: impl AsRef<OsStr>, folder: &Path) -> Option<PathBuf> {
        which::which_in(program, self.get("PATH"), folder).ok()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> &mut Self {
        self.0.push((name.into(), value.into()));
        self
    }

    /// Sets each variable of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    pub fn without(&self, is_left_out: impl Fn(&str) -> bool) -> Self {
        let kept = self.0.iter().filter(|(name, _)| !name.to_str().is_some_and(&is_left_out));
        Self(kept.cloned().collect())
    }

    pub fn with(mut self, changes: &Changes) -> Self {
        for (name, value) in &changes.0 {
            self.0.retain(|(its, _)| its != name);
            self.0.extend(value.clone().map(|value| (name.clone(), value)));
        }
        self
    }

    /// Gives `command` these variables, and no other.
    pub fn give_to<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env_clear().envs(self.variables())
    }
}

/// This process's `PATH`, less the entries that mean another folder wherever a program runs.
pub fn own_absolute_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    env::join_paths(env::split_paths(&path).filter(|entry| entry.is_absolute())).unwrap_or_default()
}

/// Whether this process runs in a sandbox, as the `vx check` of a soldier's commit does.
pub fn is_confined() -> bool {
    env::var_os(super::variable::SANDBOXED).is_some()
}

/// Variables to set for a child, and with no value those to remove.
#[derive(Clone, Debug, Default)]
pub struct Changes(pub Vec<(OsString, Option<OsString>)>);

impl Changes {
    pub fn push(&mut self, name: impl Into<OsString>, value: Option<impl AsRef<OsStr>>) {
        self.0.push((name.into(), value.map(|value| value.as_ref().to_owned())));
    }

    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.0.iter().fold(command, |command, (name, value)| match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        })
    }
}
