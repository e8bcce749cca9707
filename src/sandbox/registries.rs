//! Package registries: the common ones, and those that the user has set up.

use super::addresses::{Destination, addresses_in};
use super::needs::{Move, users_file};
use super::policy::{Policy, text_of};
use crate::os::variable::is_among;
use crate::secrets;

pub const COMMON: &[&str] = &[
    "conda.anaconda.org",
    "crates.io",
    "files.pythonhosted.org",
    "index.crates.io",
    "index.rubygems.org",
    "jsr.io",
    "npm.jsr.io",
    "proxy.golang.org",
    "pypi.org",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.maven.apache.org",
    "repo.yarnpkg.com",
    "repo1.maven.org",
    "rubygems.org",
    "static.crates.io",
    "sum.golang.org",
];

/// The package managers' settings, from the home.
const FILES: [&str; 12] = [
    ".bunfig.toml",
    ".cargo/config",
    ".cargo/config.toml",
    ".condarc",
    ".config/go/env",
    ".config/pip/pip.conf",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".npmrc",
    ".pip/pip.conf",
    ".yarnrc",
    ".yarnrc.yml",
];

const MOVED_BY: [Move; 5] = [
    ("CARGO_HOME", ".cargo", ""),
    ("NPM_CONFIG_USERCONFIG", ".npmrc", ""),
    ("npm_config_userconfig", ".npmrc", ""),
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf", ""),
    ("XDG_CONFIG_HOME", ".config", ""),
];

const SYSTEM_FILES: [&str; 3] = ["/etc/npmrc", "/etc/pip.conf", "/etc/uv/uv.toml"];

const VARIABLES: [&str; 9] = [
    "cargo_registries_*",
    "corepack_npm_registry",
    "goproxy",
    "npm_config_*",
    "pip_*",
    "uv_*",
    "yarn_npm_registry_server",
    "yarn_registry",
    "bun_config_registry",
];

/// A key with one of these in it names a folder or a proxy of the user's, which the sandbox lacks.
const OUTSIDE_ONLY: [&str; 4] = ["cache", "prefix", "proxy", "store-dir"];

impl Policy<'_> {
    /// Each of the user's files by its name in the home, less its secrets. None, if they have none.
    pub(super) fn registry_settings(&self) -> impl Iterator<Item = (&'static str, Option<String>)> {
        let source = |name| users_file(name, &MOVED_BY, self.home, self.caller);
        FILES.into_iter().map(move |name| (name, text_of(&source(name)).map(|it| shareable(&it))))
    }

    /// A project's own files name none, since they come with a clone.
    pub(super) fn users_registries(&self) -> Vec<Destination> {
        let others =
            SYSTEM_FILES.iter().filter_map(|file| Some(shareable(&text_of(file.as_ref())?)));
        let variables = self.caller.variables().filter_map(|(name, value)| {
            let name = name.to_str()?.to_ascii_lowercase();
            is_among(&name, VARIABLES).then(|| shareable(&format!("{name}={}", value.display())))
        });
        let texts =
            self.registry_settings().filter_map(|(_, text)| text).chain(others).chain(variables);
        addresses_in(&texts.collect::<String>()).map(|(_, host)| host).collect()
    }
}

/// The lines of a package manager's settings that hold no secret, and mean the same inside.
fn shareable(settings: &str) -> String {
    let is_shareable = |line: &&str| {
        let mut words = line.split(['=', ' ']).filter(|word| !word.contains("://"));
        let key = line.split(['=', ':']).next().unwrap_or_default().trim().to_ascii_lowercase();
        let is_outside_only = OUTSIDE_ONLY.iter().any(|it| key.contains(it))
            && key != "goproxy"
            && !key.starts_with('[');
        !key.starts_with(['#', ';']) && !is_outside_only && !words.any(secrets::is_secret)
    };
    settings.lines().filter(is_shareable).map(|line| secrets::without_logins(line) + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_is_shared_and_its_login_is_not() {
        let settings = "# https://old.example\r\nregistry=https://me:pw@auth.example/\r\n\
                        //auth.example/:_authToken=t\ncache=/home/me/npm\nhttps-proxy=http://p:1\n\
                        [source.proxy]\nx = { token = \"t\" }\nGOPROXY=https://go.example";
        let shared = "registry=https://auth.example/\n[source.proxy]\nGOPROXY=https://go.example\n";
        assert_eq!(shareable(settings), shared);
    }
}
