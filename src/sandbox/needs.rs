//! What a harness needs inside a sandbox.

use std::path::{Path, PathBuf};

use crate::os::environment::Environment;

/// A variable, the path in the home that it moves, and where that then is within its value.
pub type Move = (&'static str, &'static str, &'static str);

/// Each path is from the home. A last `*` in a variable's name stands for any ending.
pub struct Needs {
    /// All that it keeps, which goes when the camp gets another task.
    pub state: &'static [&'static str],
    /// The user's files are copied in for each run, and their folders are shown read-only.
    pub settings: &'static [&'static str],
    /// JSON files whose tokens it renews.
    pub logins: &'static [&'static str],
    pub moved_by: &'static [Move],
    /// The variables that hold its keys and its model's address.
    pub variables: &'static [&'static str],
    /// The variables that tell it of the sandbox, by being 1.
    pub switches: &'static [&'static str],
    pub hosts: &'static [&'static str],
    /// Hosts that it asks for and does without.
    pub needless_hosts: &'static [&'static str],
}

impl Needs {
    pub const NOTHING: Self = Self {
        state: &[],
        settings: &[],
        logins: &[],
        moved_by: &[],
        variables: &[],
        switches: &[],
        hosts: &[],
        needless_hosts: &[],
    };
}

/// Where the user has the file that is usually at `name` in their `home`.
pub fn users_file(name: &str, moves: &[Move], home: &Path, caller: &Environment) -> PathBuf {
    let elsewhere = moves.iter().find_map(|(variable, from, to)| {
        let rest = Path::new(name).strip_prefix(from).ok()?;
        Some(caller.absolute_path(variable)?.join(to).iter().chain(rest).collect())
    });
    elsewhere.unwrap_or_else(|| home.join(name))
}
