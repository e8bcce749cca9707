//! `.prettierignore`, since no one text passes `prettier --check` in every style.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::scaffold::config::Receipt;
use crate::scaffold::planner::Planner;
use crate::scaffold::tree::{WorkingTree, follow_links};
use crate::scaffold::{Owner, Purpose};
use crate::store::atomic;

/// It comes last, as it names what the other parts install.
pub fn plan(planner: &mut Planner) {
    let path = planner.tree.prettier_ignore();
    let is_wanted = match planner.purpose {
        Purpose::Uninstall => false,
        _ if planner.patch.config.files.contains_key(&planner.tree.name_of(&path)) => true,
        Purpose::Init => is_used(planner.tree).unwrap_or(false),
        // A set-up is not out of date because the project has taken up Prettier since.
        Purpose::Upgrade { .. } => false,
    };
    let rules = if is_wanted { rules(planner) } else { BTreeSet::new() };
    planner.plan_part(path, Owner::User, is_wanted, |part| {
        part.add_reason("keeps Prettier from the files of vx");
        part.keep_lines(&rules.iter().map(String::as_str).collect::<Vec<_>>())
    });
}

fn is_used(tree: &WorkingTree) -> Result<bool> {
    let mentions_it = |path: &Path| {
        tree.read(path).is_ok_and(|file| String::from_utf8_lossy(file.bytes()).contains("prettier"))
    };
    Ok(atomic::entries(tree.path())?.iter().any(|path| match tree.name_of(path).as_str() {
        "package.json" | ".pre-commit-config.yaml" => mentions_it(path),
        name => name.starts_with(".prettier") || name.starts_with("prettier.config."),
    }))
}

/// One for each file or folder that vx will have written whole.
fn rules(Planner { tree, patch, .. }: &Planner) -> BTreeSet<String> {
    let mut receipts = patch.config.files.clone();
    receipts.extend(patch.steps.iter().map(|step| (step.name.clone(), step.receipt.clone())));
    let settings = [tree.claude_settings(), tree.pi_settings(), tree.gemini_settings()];
    let own_folder = tree.config().parent().expect("the config lies in a folder").to_owned();

    let ours = receipts.iter().filter_map(|(name, Receipt { hash, created, .. })| {
        let path = tree.path().join(name);
        let is_ours = hash.is_some() || (*created && settings.contains(&path));
        (is_ours && !path.starts_with(&own_folder)).then_some(path)
    });
    // Prettier follows no links, and so meets each file under its real name.
    let rule = |path: &Path| format!("/{}", tree.name_of(&follow_links(path)));
    ours.map(|path| rule(&path)).chain([rule(&own_folder)]).collect()
}
