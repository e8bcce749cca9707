//! The files that vx puts into a project, as a patch.
//!
//! [`plan`] reads the project and writes nothing. It gives a [`Patch`], which can be shown, accepted
//! in part and applied, and nothing else writes a scaffolded file. Uninstalling is the same plan
//! with nothing wanted. Every edit of a user's file is an insertion that can be cut out again, so
//! that the bytes around it never move.

mod apply;
pub mod check;
mod config;
mod diff;
mod digest;
#[cfg(test)]
mod fuzz;
mod parts;
mod patch;
mod planner;
mod proposal;
mod text;
mod tree;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

pub use config::CommanderName;
pub use parts::{FIND_VX, Language};
pub use patch::{Action, Change, Notice, NoticeKind, Owner, Patch, Step};

use crate::git::Repo;
use crate::refusal::refusal;
use crate::store::{Checkout, Document};
use config::{Config, Setup};
use planner::Planner;
use tree::WorkingTree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Init,
    /// With `force`, what the user edited is replaced too, after a backup.
    Upgrade {
        force: bool,
    },
    Uninstall,
}

/// What the command line asks for. What it leaves open stays as it was.
#[derive(Default)]
pub struct Choices {
    pub commanders: Vec<CommanderName>,
    pub language: Option<Language>,
    pub skills: Option<bool>,
    pub git_hook: Option<bool>,
    /// Propose `setup` and `checks`, if the project has no settings yet.
    pub detect: bool,
    /// Set `permissions` to `sandboxed` in them.
    pub sandbox: bool,
}

/// What would have to change in this worktree.
pub fn plan(repo: &Repo, purpose: Purpose, choices: &Choices) -> Result<Patch> {
    let root = repo.working_tree().with_context(|| {
        refusal!("{} is a bare repository", repo.common_dir().display())
            .hint("run this in one of its worktrees")
    })?;
    let tree = WorkingTree::at(root);
    let config_file = tree.read(&tree.config()).context("cannot use .vexillum/config.json")?;
    let saved_config = Config::load(&config_file.path)?;
    ensure!(
        saved_config.is_some() || !matches!(purpose, Purpose::Upgrade { .. }),
        refusal!("vexillum is not set up in {}", root.display()).hint("run `vx init`")
    );

    let mut config = saved_config.clone().unwrap_or_default();
    config.setup.choose(choices);
    let wanted = if purpose == Purpose::Uninstall { Setup::NOTHING } else { config.setup.clone() };
    let patch = Patch::new(root, purpose, config_file, saved_config, config);
    let mut planner = Planner { tree: &tree, purpose, patch };
    parts::plan_all(&mut planner, repo, &wanted, choices)?;
    Ok(planner.patch)
}

/// The commanders that a checkout is set up for. With no config that can be read, there are none.
pub fn commanders(checkout: &Checkout) -> BTreeSet<CommanderName> {
    let config = Config::load(&checkout.config()).ok().flatten();
    config.map(|config| config.setup.commanders).unwrap_or_default()
}
