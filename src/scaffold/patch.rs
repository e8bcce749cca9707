//! A plan as data: what would change, why, and what is left alone.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use strum::Display;

use super::Purpose;
use super::config::{Config, Receipt};
use super::tree::{Content, File, within_working_tree};
use crate::git::Repo;
use crate::store::{Checkout, Document};

pub struct Patch {
    pub root: PathBuf,
    /// In the order in which they are applied. The config's own step is not among them.
    pub steps: Vec<Step>,
    pub notices: Vec<Notice>,
    /// The names of the parts that are as they should be.
    pub up_to_date: Vec<String>,
    purpose: Purpose,
    config_file: File,
    saved_config: Option<Config>,
    /// The config as it would be if no step were taken.
    pub(super) config: Config,
    /// Whether something was left undone that a later run could do.
    pub(super) unfinished: bool,
}

/// What is accepted or declined as one: a file or a skill, with its backup.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub owner: Owner,
    pub action: Action,
    pub reason: String,
    pub changes: Vec<Change>,
    /// Whether a commander cannot be woken until this step is taken.
    pub is_needed_to_wake: bool,
    pub(super) receipt: Receipt,
}

/// Whose file a step changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    /// The user's git hook, which belongs to this clone and is not committed.
    GitHook,
    Vexillum,
    Skill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Create,
    Change,
    Remove,
}

/// One file, before and after.
#[derive(Clone, Debug)]
pub struct Change {
    pub(super) before: File,
    pub(super) after: Option<Content>,
}

#[derive(Serialize)]
pub struct Notice {
    #[serde(rename = "path")]
    pub name: String,
    pub kind: NoticeKind,
    pub message: String,
    #[serde(rename = "mend")]
    pub hint: Option<String>,
    /// What `--force` would do about it.
    #[serde(skip)]
    pub forced_change: Option<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NoticeKind {
    /// It could not be patched, which fails the command.
    Failed,
    /// It is the user's, or they edited it.
    Kept,
    /// Only the user can do what is needed.
    Advice,
}

impl Patch {
    pub(super) fn new(
        root: &Path,
        purpose: Purpose,
        config_file: File,
        saved_config: Option<Config>,
        config: Config,
    ) -> Self {
        Self {
            root: root.to_owned(),
            steps: Vec::new(),
            notices: Vec::new(),
            up_to_date: Vec::new(),
            purpose,
            config_file,
            saved_config,
            config,
            unfinished: false,
        }
    }

    pub fn has_failures(&self) -> bool {
        self.notices.iter().any(|notice| notice.kind == NoticeKind::Failed)
    }

    /// Declines every step but those at these positions.
    pub fn keep(&mut self, accepted: &[usize]) {
        let steps = std::mem::take(&mut self.steps).into_iter().enumerate();
        let (kept, declined): (Vec<_>, Vec<_>) = steps.partition(|(at, _)| accepted.contains(at));
        self.steps = kept.into_iter().map(|(_, step)| step).collect();
        self.unfinished |= !declined.is_empty();

        // A "no" to the git hook or to all of the skills is a choice, and is not asked for again.
        if self.saved_config.is_none() {
            let is_refused = |owner| {
                declined.iter().any(|(_, step)| step.owner == owner)
                    && self.steps.iter().all(|step| step.owner != owner)
            };
            self.config.setup.git_hook &= !is_refused(Owner::GitHook);
            self.config.setup.skills &= !is_refused(Owner::Skill);
        }
    }

    /// The steps, and last the one that records them in the config.
    pub fn all_steps(&self) -> Result<Vec<Step>> {
        let mut config = self.config.clone();
        for step in self.steps.iter().filter(|step| step.owner != Owner::GitHook) {
            config.record(&step.name, step.receipt.clone());
        }
        let is_needed = match self.purpose {
            Purpose::Uninstall => self.unfinished && self.saved_config.is_some(),
            _ => true,
        };
        let config = is_needed.then_some(config);
        let mut steps = self.steps.clone();
        if config != self.saved_config {
            let bytes = config.map(|config| config.to_bytes()).transpose()?;
            let change = Change::to(self.config_file.clone(), bytes);
            steps.push(Step {
                name: Checkout::at("").config().display().to_string(),
                owner: Owner::Vexillum,
                action: change.action(),
                reason: "your choices, and what vx added".into(),
                changes: vec![change],
                is_needed_to_wake: false,
                receipt: Receipt::default(),
            });
        }
        Ok(steps)
    }

    /// What to hand to `git add` after `steps`: no more than they wrote, and nothing ignored.
    pub fn committable(&self, repo: &Repo, steps: &[Step]) -> Vec<PathBuf> {
        let changes = steps.iter().flat_map(|step| &step.changes);
        let paths: Vec<_> = changes.filter_map(|change| change.path_in(&self.root)).collect();
        let paths = repo.git().unstaged(&paths).unwrap_or_default();
        // A folder of vexillum's own stands for all that is in it.
        let shorten = |path: &Path| {
            let is_ours = |folder: &&Path| {
                folder.ends_with(".vexillum")
                    || folder.parent().is_some_and(|parent| parent == Checkout::at("").skills())
            };
            path.ancestors().find(is_ours).unwrap_or(path).to_owned()
        };
        let mut paths: Vec<_> = paths.iter().map(|path| shorten(path)).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

impl Step {
    pub fn touches_working_tree(&self, root: &Path) -> bool {
        self.changes.iter().any(|change| change.path_in(root).is_some())
    }
}

impl Change {
    /// Gives the file these bytes and leaves it its mode, or removes it.
    pub(super) fn to(before: File, bytes: Option<Vec<u8>>) -> Self {
        let mode = before.content.as_ref().and_then(|content| content.mode);
        Self { after: bytes.map(|bytes| Content { bytes, mode }), before }
    }

    pub(super) fn path(&self) -> &Path {
        &self.before.path
    }

    /// Its path from `root`, or the whole of it if it lies elsewhere.
    pub fn name(&self, root: &Path) -> &Path {
        self.path().strip_prefix(root).unwrap_or(self.path())
    }

    /// Its path from `root`, if it lies in that working tree.
    fn path_in(&self, root: &Path) -> Option<&Path> {
        within_working_tree(root, self.path())
    }

    pub fn action(&self) -> Action {
        match (&self.before.content, &self.after) {
            (None, _) => Action::Create,
            (_, None) => Action::Remove,
            _ => Action::Change,
        }
    }
}
