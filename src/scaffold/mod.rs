//! The files that vx puts into a project, as a patch.
//!
//! [`plan`] reads the project and writes nothing. It gives a [`Patch`], which can be shown, thinned
//! out and applied, and nothing else writes a scaffolded file. Taking the scaffold out is the same
//! plan with nothing wanted. Every edit of a user's file is an insertion that can be cut out again,
//! so that the bytes around it never move.

mod apply;
pub mod check;
mod config;
mod diff;
mod digest;
mod draft;
#[cfg(test)]
mod fuzz;
mod parts;
mod patch;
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
use draft::Planner;
use tree::Tree;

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
}

/// What would have to change in this worktree.
pub fn plan(repo: &Repo, purpose: Purpose, choices: &Choices) -> Result<Patch> {
    let root = repo.working_tree().with_context(|| {
        refusal!("{} is a bare repository", repo.common_dir().display())
            .hint("run this in one of its worktrees")
    })?;
    let tree = Tree::at(root);
    let stored = tree.read(&tree.config()).context("cannot use .vexillum/config.json")?;
    let recorded = Config::load(&stored.path)?;
    ensure!(
        recorded.is_some() || !matches!(purpose, Purpose::Upgrade { .. }),
        refusal!("vexillum is not set up in {}", root.display()).hint("run `vx init`")
    );

    let mut config = recorded.clone().unwrap_or_default();
    config.setup.choose(choices);
    let wanted = if purpose == Purpose::Uninstall { Setup::NOTHING } else { config.setup.clone() };
    let patch = Patch::new(root, purpose, stored, recorded, config);
    let mut planner = Planner { tree: &tree, purpose, patch };
    parts::consider_all(&mut planner, repo, &wanted, choices.language)?;
    Ok(planner.patch)
}

/// The commanders that a checkout is set up for. With no config that can be read, there are none.
pub fn commanders(checkout: &Checkout) -> BTreeSet<CommanderName> {
    let config = Config::load(&checkout.config()).ok().flatten();
    config.map(|config| config.setup.commanders).unwrap_or_default()
}
