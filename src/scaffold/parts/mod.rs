//! The parts of the scaffold. Each knows how to be put in, brought up to date and taken out.

pub(super) mod block;
mod git_hook;
mod ignore_rules;
mod instructions;
mod owned;
mod pi_exclusions;
mod prettier;
mod settings;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, include_dir};

pub use block::Language;
pub use settings::FIND_VX;

use super::config::Setup;
use super::draft::Planner;
use super::tree::{Bundle, Content};
use super::{CommanderName, Owner, Purpose};
use crate::git::Repo;

static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");
const AWAITER: &str = include_str!("../assets/awaiter.ts");
const PI_EXTENSION: &str = include_str!("../assets/pi.ts");
const OPENCODE_PLUGIN: &str = include_str!("../assets/opencode.ts");

pub fn consider_all(
    planner: &mut Planner,
    repo: &Repo,
    wanted: &Setup,
    language: Option<Language>,
) -> Result<()> {
    let (tree, stays) = (planner.tree, planner.purpose != Purpose::Uninstall);
    let [claude, pi, opencode] =
        [CommanderName::Claude, CommanderName::Pi, CommanderName::Opencode]
            .map(|commander| wanted.commanders.contains(&commander));

    instructions::consider(planner, language);
    planner.consider(tree.claude_settings(), Owner::User, claude, settings::wake_hook);
    planner.consider(tree.pi_settings(), Owner::User, pi && wanted.skills, |draft| {
        settings::pi_skills(draft)?;
        if pi { pi_exclusions::warn(draft) } else { Ok(()) }
    });
    let hook = repo.git().hook_path("pre-commit")?;
    planner.consider(hook, Owner::GitHook, wanted.git_hook, |draft| git_hook::plan(draft, repo));

    for name in skill_names(planner) {
        let shipped = SKILLS.get_dir(&name).map(|skill| files_of(skill, skill.path()));
        let (is_wanted, backup) = (wanted.skills && shipped.is_some(), tree.skill_backup(&name));
        planner.consider(tree.skill(&name), Owner::Skill, is_wanted, |draft| {
            owned::plan(draft, "a skill for the commander", &shipped.unwrap_or_default(), &backup)
        });
    }
    let file = "vexillum-wake.ts";
    for (path, is_wanted, what, text, backup) in [
        (tree.pi_extension(), pi, "wakes Pi", PI_EXTENSION, tree.pi_backup(file)),
        (
            tree.opencode_plugin(),
            opencode,
            "wakes OpenCode",
            OPENCODE_PLUGIN,
            tree.opencode_backup(file),
        ),
    ] {
        planner.consider(path, Owner::Vexillum, is_wanted, |draft| {
            draft.is_vital = !draft.path.exists();
            owned::plan(draft, what, &Content::new(standalone(text)).alone(), &backup)
        });
    }

    if !matches!(planner.purpose, Purpose::Upgrade { .. }) {
        planner.consider(tree.models(), Owner::Vexillum, stays, owned::models);
    }
    if !stays {
        planner.consider(tree.settings(), Owner::User, false, owned::settings);
        planner.consider(tree.yolo(), Owner::Vexillum, false, owned::yolo);
    }
    planner.consider(tree.ignore_rules(), Owner::Vexillum, stays, ignore_rules::plan);
    prettier::consider(planner);
    Ok(())
}

/// `module` with the awaiter in place of its import, since a harness loads one file.
fn standalone(module: &str) -> String {
    let awaiter = AWAITER.replace("export class", "class");
    module.replace("import { Awaiter } from \"./awaiter.ts\";\n", &awaiter)
}

/// The skills that this build ships, and those that another one installed.
fn skill_names(planner: &Planner) -> BTreeSet<String> {
    let recorded = planner.patch.config.files.keys().map(|name| planner.tree.path().join(name));
    let installed = recorded.filter(|path| path.parent() == Some(&planner.tree.skills()));
    let shipped = SKILLS.dirs().map(|skill| skill.path().to_owned());
    shipped.chain(installed).filter_map(|path| Some(path.file_name()?.to_str()?.into())).collect()
}

fn files_of(folder: &Dir, top: &Path) -> Bundle {
    let files = folder.files().filter_map(|file| {
        Some((file.path().strip_prefix(top).ok()?.to_owned(), Content::new(file.contents())))
    });
    files.chain(folder.dirs().flat_map(|inner| files_of(inner, top))).collect()
}
