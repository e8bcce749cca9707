//! `settings.json`: the user's, and over it the project's, key by key.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::branch_pattern::BranchPattern;
use super::budget::DailyBudget;
use super::env_setting::EnvSetting;
use super::step::{Written, WrittenCheck, WrittenSetup, WrittenTeardown};
use super::{
    Agents, Backend, Budget, Forges, MachineName, Machines, NotifyEvent, Permissions,
    SandboxSetting, Step,
};
use crate::git::Repo;
use crate::refusal::refusal;
use crate::store::{Checkout, Home, input, short_hash};

pub type JsonObject = serde_json::Map<String, serde_json::Value>;

#[derive(Debug)]
pub struct Settings {
    /// These run in a camp before its soldier starts.
    pub setup: Vec<Step>,
    /// These must pass before a mission lands or ships.
    pub checks: Vec<Step>,
    /// These run before a camp is cleared.
    pub teardown: Vec<Step>,
    pub env: EnvSetting,
    /// Whether the checks run before a mission is done. With none, that depends on its harness.
    pub verify: Option<bool>,
    pub verify_rounds: u8,
    max_checks: Option<NonZeroUsize>,
    pub max_soldiers: usize,
    pub keep_camps: usize,
    pub backend: Backend,
    pub permissions: Permissions,
    pub sandbox: SandboxSetting,
    /// For each task.
    pub budget: Budget,
    pub daily_budget: Budget,
    pub auto_resume: bool,
    /// The name under which a mission is pushed.
    pub branch: Option<BranchPattern>,
    pub machines: Machines,
    /// Where a soldier works, unless its dispatch or its profile says.
    pub machine: Option<MachineName>,
    /// For a task that was dispatched `--with` another. No file sets it.
    pub other_camp: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "The settings of vexillum"))]
#[serde(deny_unknown_fields, expecting = "an object of settings")]
struct SettingsFile {
    /// For an editor.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    setup: Option<Vec<WrittenSetup>>,
    checks: Option<Vec<WrittenCheck>>,
    teardown: Option<Vec<WrittenTeardown>>,
    env: Option<EnvSetting>,
    verify: Option<bool>,
    verify_rounds: Option<u8>,
    max_checks: Option<NonZeroUsize>,
    max_soldiers: Option<NonZeroUsize>,
    keep_camps: Option<usize>,
    backend: Option<Backend>,
    permissions: Option<Permissions>,
    sandbox: Option<SandboxSetting>,
    budget: Option<Budget>,
    auto_resume: Option<bool>,
    branch: Option<BranchPattern>,
    agents: Option<Agents>,
    forges: Option<Forges>,
    machines: Option<Machines>,
    machine: Option<MachineName>,
    daily_budget: Option<DailyBudget>,
    notify: Option<Vec<String>>,
    notify_on: Option<Vec<NotifyEvent>>,
}

impl Settings {
    pub fn load(home: &Home, checkout: &Checkout) -> Result<Self> {
        let user: SettingsFile = input::json(&home.settings())?;
        let project: SettingsFile = input::json(&checkout.settings())?;
        // The project's file comes with a clone, so it is somebody else's word.
        ensure!(
            project.permissions != Some(Permissions::Bypass),
            refusal!("{} may not set `permissions` to `bypass`", checkout.settings().display())
                .hint(format!("set it in your own {}", home.settings().display()))
                .hint("or pass `--permissions bypass` to `vx dispatch`")
        );
        for (key, is_set) in [
            ("agents", project.agents.is_some()),
            ("daily_budget", project.daily_budget.is_some()),
            ("forges", project.forges.is_some()),
            ("machine", project.machine.is_some()),
            ("machines", project.machines.is_some()),
            ("notify", project.notify.is_some()),
            ("notify_on", project.notify_on.is_some()),
            ("sandbox", project.sandbox.is_some()),
        ] {
            ensure!(
                !is_set,
                refusal!("{} may not set `{key}`", checkout.settings().display())
                    .hint(format!("set it in your own {}", home.settings().display()))
            );
        }
        Ok(Self {
            setup: steps(project.setup.or(user.setup)),
            checks: steps(project.checks.or(user.checks)),
            teardown: steps(project.teardown.or(user.teardown)),
            env: user.env.unwrap_or_default().overridden_by(project.env.unwrap_or_default()),
            verify: project.verify.or(user.verify),
            verify_rounds: project.verify_rounds.or(user.verify_rounds).unwrap_or(2),
            max_checks: project.max_checks.into_iter().chain(user.max_checks).min(),
            max_soldiers: project.max_soldiers.or(user.max_soldiers).map_or(8, usize::from),
            keep_camps: project.keep_camps.or(user.keep_camps).unwrap_or(4),
            backend: project.backend.or(user.backend).unwrap_or_default(),
            permissions: match user.permissions {
                Some(Permissions::Sandboxed) => Permissions::Sandboxed,
                users => project.permissions.or(users).unwrap_or_default(),
            },
            sandbox: user.sandbox.unwrap_or_default(),
            budget: project.budget.unwrap_or_default().lower(user.budget.unwrap_or_default()),
            daily_budget: user.daily_budget.unwrap_or_default().into(),
            auto_resume: ![project.auto_resume, user.auto_resume].contains(&Some(false)),
            branch: project.branch.or(user.branch),
            machines: user.machines.unwrap_or_default(),
            machine: user.machine,
            other_camp: None,
        })
    }

    /// The user's own agents, which are the same for every project.
    pub fn agents(home: &Home) -> Result<Agents> {
        Ok(input::json::<SettingsFile>(&home.settings())?.agents.unwrap_or_default())
    }

    /// The user's own, since a token goes to the hosts that they name.
    pub fn forges(home: &Home) -> Result<Forges> {
        Ok(input::json::<SettingsFile>(&home.settings())?.forges.unwrap_or_default())
    }

    /// The user's own, since keys and code go to them.
    pub fn machines(home: &Home) -> Result<Machines> {
        Ok(input::json::<SettingsFile>(&home.settings())?.machines.unwrap_or_default())
    }

    /// The user's file and the project's, less what means something only on this machine.
    pub fn for_other_machine(home: &Home, checkout: &Checkout) -> Result<[JsonObject; 2]> {
        let mut user: JsonObject = input::json(&home.settings())?;
        for key in ["daily_budget", "forges", "machine", "machines", "notify", "notify_on"] {
            user.remove(key);
        }
        Ok([user, input::json(&checkout.settings())?])
    }

    /// How many missions may be in their checks at once, on this machine.
    pub fn max_checks(&self) -> usize {
        let half_the_cores = || thread::available_parallelism().map_or(0, |it| it.get() / 2);
        self.max_checks.map_or_else(half_the_cores, usize::from).max(1)
    }

    /// Whether the user has set `max_checks`, perhaps because checks share a database.
    pub fn has_own_max_checks(&self) -> bool {
        self.max_checks.is_some()
    }

    /// A digest of all that has a say in whether a tree passes.
    pub fn checks_digest(&self) -> String {
        self.digest_with_env((&self.setup, &self.checks))
    }

    /// A digest of what a step does, whatever its limits.
    pub fn step_digest(&self, step: &Step) -> String {
        self.digest_with_env((&step.run, &step.inputs))
    }

    /// A digest of where the other camp is, and of the files that it has at this moment.
    pub fn other_camp_digest(&self) -> Option<String> {
        let camp = self.other_camp.as_ref()?;
        let files = || {
            let repo = Repo::open(camp).ok()?;
            repo.worktree_tree(repo.head().ok()??).ok()
        };
        Some(short_hash(serde_json::json!([camp.to_string_lossy(), files()]).to_string()))
    }

    fn digest_with_env(&self, steps: impl Serialize) -> String {
        let own = serde_json::json!([steps, self.env]).to_string();
        short_hash(own + &self.other_camp_digest().unwrap_or_default())
    }
}

fn steps<const N: usize>(written: Option<Vec<Written<N>>>) -> Vec<Step> {
    written.into_iter().flatten().map(|Written(step)| step).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use expect_test::expect_file;
    use serde_json::{Value, json};

    use super::*;
    use crate::store::atomic;

    fn docs() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")
    }

    /// Each key is described by its row in the manual's table.
    fn schema() -> Value {
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        let mut schema = generator.into_root_schema_for::<SettingsFile>().to_value();
        let page = fs::read_to_string(docs().join("settings.md")).unwrap();
        let keys = schema["properties"].as_object_mut().unwrap();
        for (key, entry) in keys {
            let cells =
                page.lines().map(|line| line.trim_matches('|').split(" | ").collect::<Vec<_>>());
            let mut rows = cells.filter(|cells| cells.len() == 3);
            let row = rows.find(|cells| cells[0].contains(&format!("`{key}`")));
            let meaning = row.unwrap_or_else(|| panic!("docs/settings.md lacks `{key}`"))[2];
            let text = pulldown_cmark::Parser::new(meaning).filter_map(|event| match event {
                pulldown_cmark::Event::Text(text) => Some(text.to_string()),
                pulldown_cmark::Event::Code(code) => Some(format!("`{code}`")),
                _ => None,
            });
            entry["description"] = text.collect::<String>().into();
        }
        schema
    }

    #[test]
    fn a_project_can_lower_the_users_max_checks_and_not_raise_it() {
        let folder = tempfile::tempdir().unwrap();
        let (home, checkout) = (Home::at(folder.path()), Checkout::at(folder.path()));
        atomic::write(&home.settings(), br#"{"max_checks": 2}"#).unwrap();
        let with = |projects: usize| {
            let settings = json!({ "max_checks": projects }).to_string();
            atomic::write(&checkout.settings(), settings.as_bytes()).unwrap();
            Settings::load(&home, &checkout).unwrap().max_checks()
        };
        assert_eq!([with(1), with(3)], [1, 2]);
    }

    #[test]
    fn the_schema_is_that_of_the_types() {
        expect_file![docs().join("settings.schema.json")].assert_eq(&format!("{:#}\n", schema()));
    }

    #[test]
    fn the_schema_and_vx_agree_on_what_is_valid() {
        let validator = jsonschema::validator_for(&schema()).unwrap();
        let judge =
            |file: &Value| (validator.is_valid(file), SettingsFile::deserialize(file).is_ok());
        let every_key = json!({
            "$schema": "settings.schema.json",
            "setup": ["make", { "run": "npm ci", "inputs": ["*.json"], "timeout": "5m" }],
            "checks": [{ "run": "npm test", "retries": 1 }], "teardown": [{ "run": "x", "timeout": "1s" }],
            "env": { "PORT": "$VX_PORT" }, "verify": true, "verify_rounds": 0, "max_checks": 1, "max_soldiers": 1,
            "keep_camps": 0, "backend": "tmux", "permissions": "sandboxed", "auto_resume": false, "branch": "a/{name}",
            "sandbox": { "hosts": ["*.example.com"], "read": ["~/data"], "write": ["/cache"], "env": ["KEY"] },
            "budget": { "usd": 1.5, "tokens": 1, "time": "1h" }, "daily_budget": { "usd": 20 },
            "agents": { "goose": { "acp": ["goose", "acp"] } }, "forges": { "git.example.com": "forgejo" },
            "notify": ["desktop"], "notify_on": ["idle"], "machine": "big",
            "machines": { "big": { "ssh": "big" }, "farm": { "kubernetes": { "image": "dev", "pod": {} }, "env": ["KEY"] } },
        });
        assert_eq!(judge(&every_key), (true, true));
        for wrong in [
            json!({ "check": [] }),
            json!({ "max_soldiers": 0 }),
            json!({ "setup": [{ "run": "make", "retries": 1 }] }),
            json!({ "checks": [{ "timeout": "1m" }] }),
            json!({ "daily_budget": { "time": "1h" } }),
            json!({ "forges": { "git.example.com": "bitbucket" } }),
            json!({ "machines": { "farm": { "kubernetes": {} } } }),
        ] {
            assert_eq!(judge(&wrong), (false, false), "{wrong}");
        }
    }
}
