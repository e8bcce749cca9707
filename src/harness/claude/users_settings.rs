//! What the user's own settings for Claude Code mean for a soldier.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::os::environment::Environment;
use crate::store::input;

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub fn folder(environment: &Environment) -> Option<PathBuf> {
    environment.path("CLAUDE_CONFIG_DIR").or_else(|| Some(environment.user_home()?.join(".claude")))
}

/// What keeps our hooks from running. To turn them on would turn the user's own on too.
pub fn hooks_turned_off(checkout: &Path, environment: &Environment) -> Option<String> {
    let is_set =
        |name: &&str| environment.text(name).is_some_and(|it| !["0", "false"].contains(&it));
    if let Some(name) = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"].into_iter().find(is_set) {
        return Some(format!("{name} turns its hooks off"));
    }
    let project =
        ["settings.local.json", "settings.json"].map(|it| checkout.join(".claude").join(it));
    let users = folder(environment).map(|folder| folder.join("settings.json"));
    // The first file that has a key decides.
    let files: Vec<_> = [MANAGED.into()].into_iter().chain(project).chain(users).collect();
    let is_on = |key: &str, files: &[PathBuf]| {
        let said =
            |file: &PathBuf| Some((input::json::<Value>(file).ok()?[key].as_bool()?, file.clone()));
        let (is_on, file) = files.iter().find_map(said)?;
        is_on.then(|| format!("`{key}` in {} turns its hooks off", file.display()))
    };
    is_on("disableAllHooks", &files).or_else(|| is_on("allowManagedHooksOnly", &files[..1]))
}
