//! The real programs under test, which `scripts/test` installs, each set up for the scripted model.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::json;

use super::Sandbox;
use super::model::Model;

/// Never reached unless a test installs its own copy: the machine's own agents above all.
const HIDDEN: &[&str] = &[
    "claude", "codex", "copilot", "gemini", "gh", "glab", "herdr", "open", "opencode", "pi",
    "qwen", "vx", "xdg-open",
];

/// Without it, each start of a Node program compiles all of it anew.
pub const NODE_COMPILE_CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/node");

/// Optimising their WebAssembly is a third of the work of a short run of Gemini CLI or Qwen Code.
/// `NODE_OPTIONS` does not take the flag itself.
const UNOPTIMISED_WASM: &str = "--import=data:text/javascript,process.getBuiltinModule('v8').setFlagsFromString('--liftoff-only')";

/// A folder of links to the system's programs, less the hidden ones.
pub fn system_programs() -> &'static PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("system-programs");
        fs::create_dir_all(&folder).unwrap();
        let preferred =
            ["git", "git-lfs", "tmux"].into_iter().filter_map(|name| which::which(name).ok());
        let system =
            ["/usr/bin", "/bin"].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
        for program in preferred.chain(system.map(|entry| entry.unwrap().path())) {
            let name = program.file_name().unwrap();
            if !HIDDEN.iter().any(|hidden| name == *hidden) {
                let _ = symlink(&program, folder.join(name));
            }
        }
        folder
    });
    &FOLDER
}

/// A path in this project's own tree.
pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Sandbox {
    pub fn install_node(&self) {
        self.install("node", &in_project(".tools/node/bin/node"));
    }

    pub fn install_from_npm(&self, name: &str) {
        self.install_node();
        self.install(name, &in_project("tests/tools/node_modules/.bin").join(name));
    }

    /// This machine's npm and Cargo, with their caches, and the way to a registry for those and pip.
    pub fn lend_package_managers(&mut self) {
        let home = dirs::home_dir().unwrap();
        for (name, default) in [
            ("CARGO_HOME", ".cargo"),
            ("RUSTUP_HOME", ".rustup"),
            ("npm_config_userconfig", ".npmrc"),
            ("npm_config_cache", ".npm"),
            ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
        ] {
            self.set_env(name, env::var_os(name).unwrap_or(home.join(default).into()));
        }
        let is_for_network = |name: &str| {
            ["CERT", "PROXY", "INDEX_URL"].iter().any(|it| name.to_uppercase().contains(it))
        };
        for (name, value) in env::vars().filter(|(name, _)| is_for_network(name)) {
            self.set_env(&name, value);
        }
        for program in ["node", "npm", "cargo", "rustc", "rustdoc"] {
            self.install(program, &which::which(program).unwrap());
        }
    }

    /// Installs the agent CLI of that name, and points it at `model`.
    pub fn install_agent(&mut self, harness: &str, model: &Model) {
        self.install_from_npm(harness);
        self.set_env("NODE_COMPILE_CACHE", NODE_COMPILE_CACHE);
        if matches!(harness, "gemini" | "qwen") {
            self.set_env("NODE_OPTIONS", UNOPTIMISED_WASM);
        }
        match harness {
            "claude" => self.configure_claude(&model.url),
            "pi" => self.configure_pi(&model.url),
            "opencode" => self.configure_opencode(&model.url),
            "codex" => self.configure_codex(&model.url),
            "gemini" => self.configure_gemini(&model.url),
            "copilot" => self.configure_copilot(&model.url),
            "qwen" => self.configure_qwen(&model.url),
            _ => panic!("{harness} is no agent"),
        }
    }

    fn configure_claude(&mut self, url: &str) {
        self.set_env("ANTHROPIC_BASE_URL", url);
        self.set_env("ANTHROPIC_AUTH_TOKEN", "dummy");
        self.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        self.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
        let trusted = json!({ self.repo.to_str().unwrap(): { "hasTrustDialogAccepted": true } });
        let state = json!({ "hasCompletedOnboarding": true, "projects": trusted });
        self.write(self.home().join(".claude.json"), state.to_string());
    }

    pub fn allow_claude_all_commands(&self) {
        self.write(
            self.home().join(".claude/settings.json"),
            r#"{"permissions": {"allow": ["Bash"]}}"#,
        );
    }

    fn configure_pi(&mut self, url: &str) {
        self.set_env("PI_OFFLINE", "1");
        let provider = json!({
            "baseUrl": url, "api": "anthropic-messages", "apiKey": "dummy",
            "models": [{ "id": "m", "reasoning": true }],
        });
        for (file, contents) in [
            ("models.json", json!({ "providers": { "mock": provider } })),
            ("settings.json", json!({ "defaultProvider": "mock", "defaultModel": "m" })),
            ("trust.json", json!({ self.repo.to_str().unwrap(): true })),
        ] {
            self.write(self.home().join(".pi/agent").join(file), contents.to_string());
        }
    }

    fn configure_opencode(&mut self, url: &str) {
        self.set_env("OPENCODE_DISABLE_MODELS_FETCH", "1");
        // Reading its own list of all providers' models is half the work of a start.
        let no_models = self.home().join(".config/opencode/no-models.json");
        self.write(&no_models, "{}");
        self.set_env("OPENCODE_MODELS_PATH", no_models);
        self.set_env("npm_config_offline", "true");
        let provider = json!({
            "npm": "@ai-sdk/anthropic",
            "options": { "baseURL": format!("{url}/v1"), "apiKey": "dummy" },
            "models": { "m": {} },
        });
        let config =
            json!({ "model": "mock/m", "autoupdate": false, "provider": { "mock": provider } });
        self.write(self.home().join(".config/opencode/opencode.json"), config.to_string());
    }

    fn configure_gemini(&mut self, url: &str) {
        self.set_env("GEMINI_API_KEY", "dummy");
        self.set_env("GOOGLE_GEMINI_BASE_URL", url);
        // With none chosen, it first asks another model which to use.
        self.set_env("GEMINI_MODEL", "gemini-2.5-flash");
        let settings = json!({
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false },
            "security": { "auth": { "selectedType": "gemini-api-key" } },
        });
        self.write(self.home().join(".gemini/settings.json"), settings.to_string());
    }

    fn configure_copilot(&mut self, url: &str) {
        self.set_env("COPILOT_OFFLINE", "true");
        self.set_env("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"));
        self.set_env("COPILOT_PROVIDER_API_KEY", "dummy");
        self.set_env("COPILOT_MODEL", "m");
    }

    fn configure_qwen(&mut self, url: &str) {
        self.set_env("OPENAI_BASE_URL", format!("{url}/v1"));
        self.set_env("OPENAI_API_KEY", "dummy");
        self.set_env("OPENAI_MODEL", "m");
        let settings = json!({
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false },
            // These make requests of their own, which the script would take for the soldier's.
            "memory": { "enableManagedAutoMemory": false, "enableManagedAutoDream": false },
            "ui": { "enableFollowupSuggestions": false },
        });
        self.write(self.home().join(".qwen/settings.json"), settings.to_string());
    }

    fn configure_codex(&mut self, url: &str) {
        self.set_env("MOCK_KEY", "dummy");
        let config = format!(
            r#"model = "m"
model_provider = "mock"
check_for_update_on_startup = false
disable_paste_burst = true
analytics.enabled = false
model_providers.mock = {{ name = "mock", base_url = "{url}/v1", wire_api = "responses", env_key = "MOCK_KEY" }}
projects."{}".trust_level = "trusted"
"#,
            self.repo.display()
        );
        self.write(self.home().join(".codex/config.toml"), config);
    }
}
