//! Who asks for an operation, from where, and who hears how it goes.
//!
//! Nothing below a front end reads the process's own folder or variables. So one process can serve
//! several callers.

mod agent_sandbox;
mod commander;
pub mod outliving;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

pub use commander::Commander;

use crate::os::environment::Environment;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::Home;

#[derive(Clone)]
pub struct Context<'a> {
    pub home: Home,
    /// The caller's variables, which its soldiers and checks get too.
    pub environment: Environment,
    /// Hears of steps and warnings, and can cancel.
    pub progress: &'a dyn Progress,
    /// The caller's folder, unless that has been deleted.
    folder: Option<PathBuf>,
}

impl<'a> Context<'a> {
    /// For a caller that is this process itself.
    pub fn of_process(progress: &'a dyn Progress) -> Result<Self> {
        Self::new(Environment::of_process(), env::current_dir().ok(), progress)
    }

    pub fn new(
        environment: Environment,
        folder: Option<PathBuf>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        Ok(Self { home: Home::locate(&environment)?, environment, progress, folder })
    }

    /// The same caller, with another listener.
    pub fn reporting_to<'b>(&self, progress: &'b dyn Progress) -> Context<'b> {
        let Self { home, environment, folder, .. } = self.clone();
        Context { home, environment, progress, folder }
    }

    pub fn folder(&self) -> Result<&Path> {
        let gone = || refusal!("the current folder is gone").hint("`cd` to your project");
        self.folder.as_deref().with_context(gone)
    }

    /// What the caller means by `path`, which may be relative.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        Ok(if path.is_absolute() { path.to_owned() } else { self.folder()?.join(path) })
    }

    /// The project of the caller's folder.
    pub fn project(&self) -> Result<Project> {
        Project::discover(self.home.clone(), self.folder()?)
    }

    /// The project of the caller's folder, if that lies in a repository.
    pub fn try_project(&self) -> Result<Option<Project>> {
        Project::try_discover(&self.home, self.folder()?)
    }

    /// Where `program` is on the caller's `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        self.environment.which(program, self.folder().unwrap_or(Path::new("/")))
    }

    pub fn warn_of_each(&self, errors: &[anyhow::Error]) {
        for error in errors {
            self.progress.warn_of(error);
        }
    }
}
