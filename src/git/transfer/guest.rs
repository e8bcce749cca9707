//! The repository that a project has on another machine.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::program::Run;
use crate::git::repo::config::quoted;
use crate::git::repo::rules_in;
use crate::git::{BranchName, CommitId, Git, Repo};
use crate::store::atomic;

/// The keys that say who commits, and how files are stored. No other travels.
const KEYS: [&str; 10] = [
    "user.name",
    "user.email",
    "author.name",
    "author.email",
    "committer.name",
    "committer.email",
    "core.autocrlf",
    "core.eol",
    "i18n.commitencoding",
    "merge.conflictstyle",
];

/// That repository has no key to sign with, and no server to ask for large files.
const FIXED: [(&str, &str); 4] = [
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    ("lfs.fetchexclude", "*"),
    ("include.path", OWN_CONFIG),
];
const OWN_CONFIG: &str = "vexillum-config";

/// What a repository over there has to know of the one here.
#[derive(Serialize, Deserialize)]
pub struct GuestConfig {
    config: String,
    /// What is ignored by the user's own rules.
    excluded: String,
    shallow: String,
}

impl Repo {
    pub fn guest_config(&self, users_home: Option<&Path>) -> Result<GuestConfig> {
        let config = self.config()?;
        let entry = |key: &&str| {
            let ((section, name), value) = (key.split_once('.')?, config.get(key)?);
            Some(format!("[{section}]\n\t{name} = {}\n", quoted(value)))
        };
        let global = config.get("core.excludesfile").unwrap_or("~/.config/git/ignore");
        let global = match global.strip_prefix("~/").zip(users_home) {
            Some((rest, home)) => home.join(rest),
            None => global.into(),
        };
        let own = |name| rules_in(&self.common_dir().join(name));
        Ok(GuestConfig {
            config: KEYS.iter().filter_map(entry).collect(),
            excluded: [rules_in(&global), own("info/exclude")].join("\n"),
            shallow: own("shallow"),
        })
    }

    /// Opens the one at `path`, which is made if need be. It has no files, and no branch checked out.
    pub fn open_guest(path: &Path) -> Result<Self> {
        if !path.exists() {
            atomic::make_parent(path)?;
            let draft = tempfile::tempdir_in(path.parent().unwrap_or(path))?;
            let git = Git::at(draft.path());
            git.command(["init", "--quiet", "--template=", "--initial-branch=vexillum-none"])
                .run()?;
            FIXED.iter().try_for_each(|(key, value)| git.command(["config", key, value]).run())?;
            // Another task's may have been first.
            let _ = fs::rename(draft.path(), path);
        }
        Self::open(path)
    }

    pub fn set_guest_config(
        &self,
        GuestConfig { config, excluded, shallow }: &GuestConfig,
    ) -> Result<()> {
        let write = |name, text: &str| {
            atomic::write_if_other(&self.common_dir().join(name), text.as_bytes())
        };
        write(OWN_CONFIG, config)?;
        write("info/exclude", excluded)?;
        if shallow.is_empty() { Ok(()) } else { write("shallow", shallow) }
    }

    /// Puts a branch that is checked out nowhere at `commit`, wherever it was.
    pub fn set_guest_branch(&self, branch: &BranchName, commit: CommitId) -> Result<()> {
        let tip = self.tip(branch)?;
        if tip == Some(commit) {
            return Ok(());
        }
        // If another task has moved it meanwhile, it stays there.
        self.swap_ref(&branch.reference(), tip, Some(commit)).map(drop)
    }

    /// The commit of each branch.
    pub fn branch_tips(&self) -> Result<Vec<CommitId>> {
        let branches = self.raw.references_glob("refs/heads/*")?.flatten();
        Ok(branches.filter_map(|branch| branch.target().map(CommitId)).collect())
    }

    /// Whether it has the object with this full id.
    pub fn has_object(&self, id: &str) -> bool {
        id.parse().is_ok_and(|CommitId(id)| self.raw.odb().is_ok_and(|objects| objects.exists(id)))
    }

    /// The parts of this repository that do not go to another machine, in words.
    pub fn parts_that_stay(&self) -> Result<Vec<&'static str>> {
        let (top, config) = (self.working_tree().unwrap_or(self.common_dir()), self.config()?);
        let attributes = rules_in(&top.join(".gitattributes"));
        let has_filter =
            config.filters().any(|name| attributes.contains(&format!("filter={name}")));
        let parts = [
            top.join(".gitmodules").exists().then_some("submodules"),
            has_filter.then_some("the contents of files that go through a filter, such as Git LFS"),
        ];
        Ok(parts.into_iter().flatten().collect())
    }
}
