//! A project: one repository, with its place in the vexillum home and its settings.

mod agents;
mod branch_pattern;
mod budget;
mod choices;
mod env_setting;
mod forge_setting;
mod harness_name;
mod identity;
mod inputs;
mod machine_setting;
pub mod models;
mod notify_setting;
mod sandbox_setting;
pub mod settings;
mod step;
pub mod yolo;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use agents::{AgentCommand, Agents};
pub use budget::{Budget, Spent};
pub use choices::{Backend, Permissions};
pub use forge_setting::{ForgeKind, Forges};
pub use harness_name::HarnessName;
pub use identity::{Gone, Location};
pub use inputs::Input;
pub use machine_setting::{Access, ClusterSetting, MachineName, MachineSetting, Machines};
pub use notify_setting::{NotifyEvent, NotifySetting};
pub use sandbox_setting::{HostPattern, SandboxSetting, expand_home};
pub use settings::Settings;
pub use step::Step;

use crate::git::Repo;
use crate::store::{Checkout, Home, ProjectKey, ProjectStore};

pub struct Project {
    pub home: Home,
    pub key: ProjectKey,
    pub store: ProjectStore,
    /// The main working tree, or the git directory of a bare repository.
    pub root: PathBuf,
    /// The repository, as seen from the worktree in which the project was found.
    pub repo: Repo,
}

impl Project {
    pub fn discover(home: Home, folder: &Path) -> Result<Self> {
        Self::of(home, Repo::discover(folder)?)
    }

    /// The project of `folder`, if that lies in a repository.
    pub fn try_discover(home: &Home, folder: &Path) -> Result<Option<Self>> {
        Repo::try_discover(folder)?.map(|repo| Self::of(home.clone(), repo)).transpose()
    }

    fn of(home: Home, repo: Repo) -> Result<Self> {
        let (key, root) = identity::identify(&home, &repo)?;
        Ok(Self { store: home.project(&key), home, key, root, repo })
    }

    /// The project that has this key in `home`.
    pub fn open(home: &Home, key: &ProjectKey) -> Result<Self> {
        Self::of(home.clone(), identity::locate(home, key)?)
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::load(&self.home, &self.checkout())
    }

    /// Records who and where the project is. Call it before keeping any state for the project.
    pub fn register(&self) -> Result<()> {
        self.home.make()?;
        identity::record(self)
    }

    /// Whether the project was found from inside a camp.
    pub fn in_camp(&self) -> bool {
        self.repo.working_tree().is_some_and(|tree| self.home.holds_camp(tree))
    }

    /// The user's own worktree: the one that the project was found in, unless that is a camp.
    /// Settings are read from here, so that no soldier's branch can change them.
    pub fn checkout(&self) -> Checkout {
        Checkout::at(self.repo.working_tree().filter(|_| !self.in_camp()).unwrap_or(&self.root))
    }
}
