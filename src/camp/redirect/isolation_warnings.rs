//! Warnings about what still leads out of a camp, where `vx` cannot redirect it.

use std::env;
use std::path::{Path, PathBuf};

use super::{Redirect, python};
use crate::git::WorktreeStatus;
use crate::project::Step;
use crate::store::atomic;
use crate::words::{listed, names};

impl Redirect {
    /// Each way by which one of `checks` in the camp may still judge other files than its commit's.
    pub fn isolation_warnings(&self, status: &WorktreeStatus, checks: &[Step]) -> Vec<String> {
        let mut warnings = self.isolation_warnings_in(&self.camp);
        let links = status.links.iter().chain(&status.ignored);
        let links = names(links.filter(|link| self.is_link_back(&self.camp.join(link))));
        if !links.is_empty() {
            warnings.push(warning(&format!(
                "a link in the camp leads into your checkout: {}",
                listed(&links)
            )));
        }
        let folders = status.ignored.iter().map(|folder| self.camp.join(folder));
        for environment in folders.filter(|folder| folder.join("pyvenv.cfg").exists()) {
            let install = python::installs_in_environment(self, &environment).next();
            warnings
                .extend(install.as_deref().map(python_doubt).filter(|it| !warnings.contains(it)));
            if let Some(copy) = python::copied_install(&environment, &self.camp)
                && !checks.iter().any(|check| check.run.contains("pip install"))
            {
                let cause =
                    "is a copy of the project as it was then; install it with `pip install -e`";
                warnings.push(warning(&format!("{} {cause}", copy.display())));
            }
        }
        warnings
    }

    /// Those that hold for any camp with the files of `folder`.
    pub fn isolation_warnings_in(&self, folder: &Path) -> Vec<String> {
        let installs = python::installs_of_interpreter(self, folder);
        let mut warnings = Vec::from_iter(installs.first().map(|install| python_doubt(install)));
        let programs = names(&self.linked_programs());
        if !programs.is_empty() {
            warnings.push(warning(&format!(
                "a program on your PATH is a link into your checkout: {}",
                listed(&programs)
            )));
        }
        let mut around = self.folders.iter().filter(|(from, to)| from != to).map(|(from, _)| from);
        if let Some(worktree) = &self.home_worktree {
            warnings.push(warning(&format!(
                "{} holds your home, so paths into it stay as they are",
                worktree.display()
            )));
        } else if let Some(worktree) = around.find(|worktree| self.camp.starts_with(worktree)) {
            warnings.push(warning(&format!(
                "the camps lie inside {}, where tools look for what a camp lacks; set VX_HOME to another folder",
                worktree.display()
            )));
        }
        warnings
    }

    fn is_link_back(&self, path: &Path) -> bool {
        path.is_symlink() && self.path(&atomic::resolve(path)).is_some()
    }

    /// As `npm link` makes them. The system's own folders are large, and hold none.
    fn linked_programs(&self) -> Vec<PathBuf> {
        let path = self.environment.get("PATH").unwrap_or_default();
        let folders =
            env::split_paths(path).filter(|it| it.is_absolute()).map(|it| atomic::resolve(&it));
        let is_system = |folder: &Path| {
            ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].iter().any(|it| folder == *it)
        };
        let folders = folders.filter(|folder| !is_system(folder) && self.path(folder).is_none());
        let programs = folders.flat_map(|folder| atomic::entries(&folder).unwrap_or_default());
        programs.filter(|program| self.is_link_back(program)).collect()
    }

    /// The warning about an environment that a soldier cannot be kept out of, as far as that is cheap to know.
    pub fn shared_environment(&self) -> Option<String> {
        let (environment, install) = python::installed_on_path(self)?;
        (!environment.join("pyvenv.cfg").exists()).then(|| python_doubt(&install))
    }

    /// Says what the caller's variables lead to in the checkout, and `is_missing` from the camp.
    pub fn missing_from_camp(&self, is_missing: impl Fn(&Path) -> bool) -> Option<String> {
        let variables = self.callers_variables();
        let (mut culprits, mut missing) = (Vec::new(), Vec::new());
        for (name, value) in self.rewritten(&variables) {
            let entries = env::split_paths(&value).zip(env::split_paths(&variables[name]));
            let first_missing = |(new, _): (PathBuf, _)| {
                let inner = new.strip_prefix(&self.camp).ok()?.ancestors();
                inner
                    .filter(|it| it.file_name().is_some() && is_missing(it))
                    .last()
                    .map(Path::to_owned)
            };
            let gone: Vec<_> =
                entries.filter(|(_, old)| old.exists()).filter_map(first_missing).collect();
            culprits.extend((!gone.is_empty()).then(|| name.display().to_string()));
            missing.extend(gone);
        }
        missing.sort();
        missing.dedup();
        (!missing.is_empty()).then(|| {
            format!(
                "a camp does not use your {} (in {}), and has none of its own; \
                 make that in `setup` in .vexillum/settings.json, or list it in .worktreeinclude",
                listed(&names(&missing)),
                listed(&culprits)
            )
        })
    }

    /// [`Self::missing_from_camp`], for the camp as it is now.
    pub fn missing_from_camp_now(&self) -> Option<String> {
        self.missing_from_camp(|path| !self.camp.join(path).exists())
    }
}

fn warning(cause: &str) -> String {
    format!("a check may judge other files than the camp's: {cause}")
}

fn python_doubt(install: &Path) -> String {
    warning(&format!(
        "{} installs the project from another checkout; give each camp a virtual environment of its own in `setup`",
        install.display()
    ))
}
