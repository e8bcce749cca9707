//! Which steps have succeeded in a camp, and on which inputs.
//!
//! A success counts while git has the same contents for its inputs, and nobody has written to them.
//! A soldier that changes a lockfile, installs, and changes it back has left other dependencies.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Pool;
use crate::git::{CommitId, Repo};
use crate::project::{Settings, Step};
use crate::store::{Document, Unknown, short_hash};

/// A step with `inputs`, as it is at one commit.
pub struct Fingerprint {
    step: String,
    contents: String,
    files: Vec<String>,
}

impl Fingerprint {
    pub fn of(repo: &Repo, settings: &Settings, step: &Step, at: CommitId) -> Result<Option<Self>> {
        if step.inputs.is_none() {
            return Ok(None);
        }
        let files = repo.files_in(repo.tree_of(at)?, |path| step.has_input(path))?;
        let (files, versions): (Vec<_>, Vec<_>) =
            files.into_iter().map(|(path, it)| (path.display().to_string(), it)).unzip();
        let contents = short_hash([files.join("\0"), versions.concat()].concat());
        Ok(Some(Self { step: settings.step_digest(step), contents, files }))
    }

    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Successes {
    steps: Vec<Success>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Successes {}

#[derive(Serialize, Deserialize)]
struct Success {
    step: String,
    contents: String,
    files: Vec<String>,
    /// A digest of when each of the files was last written.
    written: String,
}

/// Only the process that has locked or leased the camp may write this.
pub struct StepHistory {
    camp: PathBuf,
    file: PathBuf,
}

impl Pool<'_> {
    pub fn step_history(self, slot: u32) -> StepHistory {
        StepHistory { camp: self.path(slot), file: self.project.store.step_history(slot) }
    }
}

impl StepHistory {
    pub fn has(&self, fingerprint: &Fingerprint) -> bool {
        self.read().steps.iter().any(|success| {
            (&success.step, &success.contents) == (&fingerprint.step, &fingerprint.contents)
                && self.is_untouched(success)
        })
    }

    /// Forgets each of `steps`.
    pub fn forget<'s>(
        &self,
        settings: &Settings,
        steps: impl IntoIterator<Item = &'s Step>,
    ) -> Result<()> {
        let steps: Vec<_> = steps.into_iter().map(|step| settings.step_digest(step)).collect();
        self.forget_if(|step| steps.contains(step))
    }

    fn forget_if(&self, is_void: impl Fn(&String) -> bool) -> Result<()> {
        let mut all = self.read();
        let has_changed = all.steps.extract_if(.., |it| is_void(&it.step)).count() > 0;
        if has_changed { all.save(&self.file) } else { Ok(()) }
    }

    pub fn add(&self, Fingerprint { step, contents, files }: Fingerprint) -> Result<()> {
        let mut all = self.read();
        all.steps.push(Success { step, contents, written: self.written(&files), files });
        all.save(&self.file)
    }

    /// Forgets the steps that `settings` no longer has. What runs in their place may undo them.
    pub fn forget_other_than(&self, settings: &Settings) -> Result<()> {
        let steps = settings.setup.iter().chain(&settings.checks);
        let known: Vec<_> = steps.map(|step| settings.step_digest(step)).collect();
        self.forget_if(|step| !known.contains(step))
    }

    /// Runs `work`, in which `vx` itself has git write files, and notes their new timestamps.
    pub fn keep_valid_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut all = self.read();
        all.steps.retain(|success| self.is_untouched(success));
        let outcome = work();
        if !all.steps.iter().all(|success| self.is_untouched(success)) {
            for success in &mut all.steps {
                success.written = self.written(&success.files);
            }
            // Without it, those steps run again.
            let _ = all.save(&self.file);
        }
        outcome
    }

    /// One that cannot be read only makes steps run again.
    fn read(&self) -> Successes {
        Successes::load(&self.file).ok().flatten().unwrap_or_default()
    }

    fn is_untouched(&self, success: &Success) -> bool {
        success.written == self.written(&success.files)
    }

    fn written(&self, files: &[String]) -> String {
        let line = |name: &String| {
            // A submodule's folder changes with whatever is built in it.
            let file = self.camp.join(Path::new(name)).metadata().ok().filter(|it| !it.is_dir());
            format!("{:?}", file.map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec())))
        };
        short_hash(files.iter().map(line).collect::<String>())
    }
}
