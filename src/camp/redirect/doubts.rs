//! What `vx` cannot keep inside a camp, and so has to say.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::variables::Variables;
use super::{Redirect, python};
use crate::git::Survey;
use crate::store::atomic;
use crate::words::{listed, names};

impl Redirect {
    /// Each way by which a check in the camp may still reach another worktree.
    pub fn doubts(&self, survey: &Survey) -> Vec<String> {
        let mut doubts = self.doubts_in(&self.camp);
        let leads_back = |link: &&PathBuf| {
            let link = self.camp.join(link);
            link.is_symlink() && self.path(&atomic::resolve(&link)).is_some()
        };
        let links = names(survey.links.iter().chain(&survey.ignored).filter(leads_back));
        if !links.is_empty() {
            doubts.push(doubt(&format!(
                "a link in the camp leads into another worktree: {}",
                listed(&links)
            )));
        }
        let environments = survey.ignored.iter().map(|folder| self.camp.join(folder));
        let mut environments = environments.filter(|folder| folder.join("pyvenv.cfg").exists());
        let install = environments.find_map(|it| python::installs_in_environment(self, &it).next());
        doubts.extend(install.as_deref().map(python_doubt).filter(|it| !doubts.contains(it)));
        doubts
    }

    /// Those that hold for any camp with the files of `folder`.
    pub fn doubts_in(&self, folder: &Path) -> Vec<String> {
        let installs = python::installs_on_path(self, folder, &self.variables(env::vars_os()));
        let mut doubts = Vec::from_iter(installs.first().map(|install| python_doubt(install)));
        let mut around = self.folders.iter().filter(|(from, to)| from != to).map(|(from, _)| from);
        if let Some(worktree) = &self.home_worktree {
            doubts.push(doubt(&format!(
                "{} holds your home, so paths into it stay as they are",
                worktree.display()
            )));
        } else if let Some(worktree) = around.find(|worktree| self.camp.starts_with(worktree)) {
            doubts.push(doubt(&format!(
                "the camps lie inside {}, where tools look for what a camp lacks; set VX_HOME to another folder",
                worktree.display()
            )));
        }
        doubts
    }

    /// Says which of this process's variables now lead to something that the camp does not have.
    pub fn lacking(&self) -> Option<String> {
        let variables: Variables = env::vars_os().collect();
        let (mut culprits, mut missing) = (Vec::new(), Vec::<PathBuf>::new());
        for (name, value) in self.rewritten(&variables) {
            let entries = env::split_paths(&value).zip(env::split_paths(&variables[name]));
            let gone = entries.filter(|(new, old)| old.exists() && !new.exists());
            let gone: Vec<_> = gone.filter_map(|(new, _)| self.first_missing(&new)).collect();
            culprits.extend(
                (!gone.is_empty()).then(|| String::from_utf8_lossy(name.as_bytes()).into_owned()),
            );
            missing.extend(gone);
        }
        missing.sort();
        missing.dedup();
        (!missing.is_empty()).then(|| {
            format!(
                "a camp has no {} of its own, and yours is kept out of {} there; \
                 make one in `setup` in .vexillum/settings.json, or list yours in .worktreeinclude",
                listed(&names(&missing)),
                listed(&culprits)
            )
        })
    }

    /// The shortest start of `path` that does not exist, from the top of the camp.
    fn first_missing(&self, path: &Path) -> Option<PathBuf> {
        let inner = path.strip_prefix(&self.camp).ok()?.ancestors();
        let missing = inner.filter(|it| it.file_name().is_some() && !self.camp.join(it).exists());
        missing.last().map(Path::to_owned)
    }
}

fn doubt(cause: &str) -> String {
    format!("a check may judge other files than the camp's: {cause}")
}

fn python_doubt(install: &Path) -> String {
    doubt(&format!(
        "{} installs the project from another worktree; give each camp a virtual environment of its own in `setup`",
        install.display()
    ))
}
