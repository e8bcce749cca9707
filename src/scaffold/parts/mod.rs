//! The parts of the scaffold. Each knows how to be put in, brought up to date and taken out.

pub(super) mod block;
mod git_hook;
mod ignore_rules;
mod instructions;
mod mcp_server;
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

use super::CommanderName::{Claude, Codex, Gemini, Opencode, Pi};
use super::config::Setup;
use super::planner::Planner;
use super::tree::{Content, FileSet};
use super::{Choices, Owner, Purpose};
use crate::git::Repo;

static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");
const AWAITER: &str = include_str!("../assets/awaiter.ts");
const PI_EXTENSION: &str = include_str!("../assets/pi.ts");
const OPENCODE_PLUGIN: &str = include_str!("../assets/opencode.ts");

pub fn plan_all(
    planner: &mut Planner,
    repo: &Repo,
    wanted: &Setup,
    choices: &Choices,
) -> Result<()> {
    let (tree, is_installing) = (planner.tree, planner.purpose != Purpose::Uninstall);
    let [claude, pi, opencode, codex, gemini] = [Claude, Pi, Opencode, Codex, Gemini]
        .map(|commander| wanted.commanders.contains(&commander));

    instructions::plan(planner, choices.language);
    planner.plan_part(tree.claude_settings(), Owner::User, claude, settings::claude);
    planner.plan_part(tree.codex_config(), Owner::User, codex, mcp_server::codex);
    planner.plan_part(tree.gemini_settings(), Owner::User, gemini, mcp_server::gemini);
    planner.plan_part(tree.pi_settings(), Owner::User, pi && wanted.skills, |part| {
        settings::pi_skills(part)?;
        if pi { pi_exclusions::warn(part) } else { Ok(()) }
    });
    let hook = repo.git().hook_path("pre-commit")?;
    planner.plan_part(hook, Owner::GitHook, wanted.git_hook, |part| git_hook::plan(part, repo));

    for name in skill_names(planner) {
        let shipped = SKILLS.get_dir(&name).map(|skill| files_of(skill, skill.path()));
        let (is_wanted, backup) = (wanted.skills && shipped.is_some(), tree.skill_backup(&name));
        planner.plan_part(tree.skill(&name), Owner::Skill, is_wanted, |part| {
            owned::plan(part, "a skill for the commander", &shipped.unwrap_or_default(), &backup)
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
        planner.plan_part(path, Owner::Vexillum, is_wanted, |part| {
            part.is_needed_to_wake = !part.path.exists();
            owned::plan(part, what, &Content::new(standalone(text)).into_file_set(), &backup)
        });
    }

    if !matches!(planner.purpose, Purpose::Upgrade { .. }) {
        planner.plan_part(tree.models(), Owner::Vexillum, is_installing, owned::models);
    }
    if choices.detect || choices.sandbox || !is_installing {
        planner.plan_part(tree.settings(), Owner::User, is_installing, |part| {
            owned::settings(part, repo, choices)
        });
    }
    if !is_installing {
        planner.plan_part(tree.yolo(), Owner::Vexillum, false, owned::yolo);
    }
    planner.plan_part(tree.ignore_rules(), Owner::Vexillum, is_installing, ignore_rules::plan);
    prettier::plan(planner);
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

fn files_of(folder: &Dir, top: &Path) -> FileSet {
    let files = folder.files().filter_map(|file| {
        Some((file.path().strip_prefix(top).ok()?.to_owned(), Content::new(file.contents())))
    });
    files.chain(folder.dirs().flat_map(|inner| files_of(inner, top))).collect()
}
