//! The variables of a confined command.
//!
//! They may lead into the camp, as `PATH` and `LD_PRELOAD` can. So on their way in they go by other
//! names, and no process outside the sandbox heeds them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::addresses::key_before;
use super::policy::Policy;
use crate::os::environment::Environment;
use crate::os::variable::{self, INSIDE, is_among};
use crate::secrets;

/// They lead to the user's own folders, sockets and proxy. Without them, a program uses the sandbox's home.
const OUTSIDE_ONLY: &[&str] = &[
    "all_proxy",
    "bun_install_cache_dir",
    "cargo_home",
    "dbus_*",
    "display",
    "docker_*",
    "git_askpass",
    "git_config*",
    "gocache",
    "gomodcache",
    "gopath",
    "gpg_*",
    "gradle_user_home",
    "herdr_*",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "npm_config_cache",
    "npm_config_https_proxy",
    "npm_config_proxy",
    "npm_config_userconfig",
    "pip_cache_dir",
    "pip_config_file",
    "poetry_cache_dir",
    "sccache_dir",
    "ssh_*",
    "temp",
    "tmp",
    "tmux*",
    "uv_cache_dir",
    "wayland_display",
    "xauthority",
    "xdg_*",
    "yarn_cache_folder",
];

const TERMINAL: [&str; 5] = ["COLORTERM", "COLUMNS", "LINES", "TERM", "TERM_PROGRAM*"];

/// The variables with which `outside` starts a command that is to have those of `inside`.
pub fn wrap(outside: &Environment, inside: &Environment) -> Environment {
    let mut wrapped = outside.without(|name| name.starts_with(INSIDE));
    for (name, value) in inside.variables() {
        wrapped.set(OsString::from_iter([INSIDE.as_ref(), name]), value);
    }
    // By these, the processes in between are known as the task's.
    wrapped.extend(&inside.without(|name| !MARKS.contains(&name)));
    wrapped
}

const MARKS: [&str; 6] = [
    variable::ATTACHED,
    variable::CHECK,
    variable::HOME,
    variable::RUN,
    variable::TASK,
    variable::WARMING,
];

/// Undoes [`wrap`]. A mark or a terminal that has been added since counts too.
pub fn meant_for_inside(wrapped: &Environment) -> Environment {
    let mut inside = Environment::default();
    for (name, value) in wrapped.variables() {
        if let Some(name) = name.as_bytes().strip_prefix(INSIDE.as_bytes()) {
            inside.set(OsStr::from_bytes(name), value);
        }
    }
    inside.extend(&wrapped.without(|name| !MARKS.contains(&name) && !is_among(name, TERMINAL)));
    inside
}

impl Policy<'_> {
    /// `wanted`, less the user's secrets and all that leads outside.
    pub(super) fn variables(&self, wanted: &Environment) -> Environment {
        let settings: String = self.harness_settings().collect();
        let mut kept = Environment::default();
        for (name, value) in wanted.variables() {
            if let Some(value) =
                name.to_str().and_then(|it| self.value_inside(it, value, &settings))
            {
                kept.set(name, value);
            }
        }
        let temporary =
            if cfg!(target_os = "linux") { "/tmp".into() } else { self.dir.temporary() };
        if cfg!(target_os = "macos") {
            // Claude Code and zsh would use `/tmp`, whatever `TMPDIR` says.
            kept.set("CLAUDE_CODE_TMPDIR", &temporary).set("TMPPREFIX", temporary.join("zsh"));
        }
        kept.set("HOME", self.dir.home()).set("TMPDIR", temporary);
        for name in self.needs.switches.iter().chain(&[variable::SANDBOXED]) {
            kept.set(name, "1");
        }
        // The sandbox's home has a copy of the user's git config, less its secrets.
        kept.set("GIT_CONFIG_NOSYSTEM", "1");
        kept
    }

    fn value_inside(&self, name: &str, value: &OsStr, settings: &str) -> Option<OsString> {
        if is_among(name, &self.setting.env) {
            return Some(value.into());
        }
        if is_among(&name.to_ascii_lowercase(), OUTSIDE_ONLY)
            || self.needs.moved_by.iter().any(|(moving, ..)| *moving == name)
        {
            return None;
        }
        if self.given.iter().any(|it| it == name)
            || is_among(name, self.needs.variables)
            || names_as_key(settings, name)
        {
            return Some(value.into());
        }
        let text = value.to_string_lossy();
        let is_secret = secrets::is_secret(name) || text.contains("PRIVATE KEY-----");
        let clean =
            if text.contains("://") { secrets::without_logins(&text).into() } else { value.into() };
        (!is_secret).then_some(clean)
    }
}

/// Whether a harness's `settings` take the key to a model from the variable `name`.
fn names_as_key(settings: &str, name: &str) -> bool {
    let is_in_a_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
    settings.match_indices(name).any(|(at, _)| {
        let (before, after) = (&settings[..at], &settings[at + name.len()..]);
        let key = key_before(before);
        !before.ends_with(is_in_a_name)
            && !after.starts_with(is_in_a_name)
            && ["envkey", "apikey", "apikeyenv"].iter().any(|it| key.ends_with(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_models_key_is_taken_from_a_harnesss_settings() {
        let settings = r#"env_key = "A_KEY" {"apiKey": "{env:B_KEY}", "env": {"T": "$C_KEY"}}"#;
        let named = ["A_KEY", "B_KEY", "C_KEY", "A_K"].map(|name| names_as_key(settings, name));
        assert_eq!(named, [true, true, false, false]);
    }
}
