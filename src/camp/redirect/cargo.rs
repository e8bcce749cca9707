//! Cargo goes by timestamps, so in an output folder that worktrees share it takes another's for ours.

use std::path::{Path, PathBuf};

use super::Redirect;
use crate::store::{atomic, input};

/// Each variable that names such a folder, with the key in Cargo's config that it overrides.
const OUTPUTS: [(&str, Option<&str>); 3] = [
    ("CARGO_TARGET_DIR", None),
    ("CARGO_BUILD_TARGET_DIR", Some("target-dir")),
    ("CARGO_BUILD_BUILD_DIR", Some("build-dir")),
];

/// The variables that have to be set, for Cargo to build into a folder of the camp's own.
pub fn shared_outputs(redirect: &Redirect) -> Vec<&'static str> {
    let variables = &redirect.environment;
    let home = variables.absolute_path("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(variables.absolute_path("HOME")?.join(".cargo")));
    let folders = redirect.camp.ancestors().map(|folder| folder.join(".cargo")).chain(home);
    let folders: Vec<_> = folders.filter(|folder| folder.exists()).collect();
    let is_outside = |folder: PathBuf| {
        let folder = atomic::resolve(&folder);
        !folder.starts_with(&redirect.camp) && redirect.path(&folder).is_none()
    };
    let is_shared = |&(name, key): &(&str, Option<&str>)| match variables.get(name) {
        Some(folder) => is_outside(redirect.camp.join(folder)),
        None => key
            .and_then(|key| folders.iter().find_map(|folder| configured(folder, key)))
            .is_some_and(|folder| !atomic::resolve(&folder).starts_with(&redirect.camp)),
    };
    OUTPUTS.into_iter().filter(is_shared).map(|(name, _)| name).collect()
}

/// The folder that `key` names in the config in `folder`, a `.cargo`.
fn configured(folder: &Path, key: &str) -> Option<PathBuf> {
    let config = ["config", "config.toml"]
        .iter()
        .find_map(|file| String::from_utf8(input::bytes(&folder.join(file)).ok()??).ok())?;
    let config: toml::Table = config.parse().ok()?;
    Some(folder.parent()?.join(config.get("build")?.get(key)?.as_str()?))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_output_folder_is_found_however_the_config_spells_it() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join(".cargo");
        fs::create_dir(&folder).unwrap();
        for (config, expected) in [
            ("[build]\ntarget-dir = \"/out\"", Some("/out")),
            ("build.target-dir = '/out' # shared", Some("/out")),
            ("build = { jobs = 2, target-dir = \"/out\" }", Some("/out")),
            ("[build]\n\"target-dir\" = \"/it's\"", Some("/it's")),
            ("[env]\ntarget-dir = \"/out\"", None),
        ] {
            fs::write(folder.join("config.toml"), config).unwrap();
            assert_eq!(configured(&folder, "target-dir"), expected.map(PathBuf::from), "{config}");
        }
    }
}
