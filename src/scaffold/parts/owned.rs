//! Files and folders that vx writes whole, and that are its own until the user edits them.
//! To format them is not to edit them.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::git::Repo;
use crate::project::Permissions;
use crate::scaffold::digest::{self, Syntax};
use crate::scaffold::planner::PartPlan;
use crate::scaffold::proposal::{self, Proposal};
use crate::scaffold::text::{Json, with_line_feeds};
use crate::scaffold::tree::{Content, FileSet};
use crate::scaffold::{Choices, NoticeKind};
use crate::store::short_hash;

/// It names no model, since that would override the user's own `models.json`.
const MODELS: &str = "{\n  \"default\": {},\n  \"profiles\": {}\n}\n";

/// A skill, an extension or a plugin.
pub fn plan(part: &mut PartPlan, what: &str, shipped: &FileSet, backup: &Path) -> Result<()> {
    let found = part.tree.file_set(&part.path)?;
    if !part.is_wanted {
        return uninstall(part, what, &found);
    }
    // A file that differs only in formatting stays, or vx and a formatter would undo each other.
    let mut wanted = shipped.clone();
    for (name, ours) in &mut wanted {
        let digest = |content| digest_file(part, name, content);
        if let Some(theirs) = found.get(name).filter(|theirs| digest(theirs) == digest(ours)) {
            *ours = theirs.clone();
        }
    }
    // A subset of what is shipped holds nothing of the user's, whoever put it there.
    if found.iter().all(|(name, content)| wanted.get(name) == Some(content)) {
        part.add_reason(what);
    } else if part.receipt.hash.is_none() {
        let hint = "to get the one that vx ships, move yours aside and run `vx upgrade`";
        part.notice(NoticeKind::Kept, "left alone: vx did not install it", Some(hint));
        return Ok(());
    } else if is_as_installed(part, &found) {
        part.add_reason("brought up to date");
    } else if part.may_overwrite_edits() {
        part.add_reason("your edits replaced");
        part.back_up(backup, &found)?;
    } else {
        let hint = "`vx upgrade --force` backs it up and replaces it";
        part.notice(NoticeKind::Kept, "left alone: it was edited", Some(hint));
        return Ok(());
    }
    record(part, shipped);
    part.replace(&found, &wanted)
}

/// `models.json`, which is written once and is the user's from then on.
pub fn models(part: &mut PartPlan) -> Result<()> {
    let (what, found) = ("the project's model profiles", part.tree.file_set(&part.path)?);
    if !part.is_wanted {
        return uninstall(part, what, &found);
    }
    if found.is_empty() { create(part, what, MODELS) } else { Ok(()) }
}

/// `settings.json`, which is proposed where there is none, and is the user's from then on.
pub fn settings(part: &mut PartPlan, repo: &Repo, choices: &Choices) -> Result<()> {
    let found = part.tree.file_set(&part.path)?;
    if !part.is_wanted {
        if part.receipt.hash.is_some() {
            uninstall(part, "the proposed settings", &found)?;
        } else if !found.is_empty() {
            part.notice(NoticeKind::Kept, "kept: you wrote it", None);
        }
    } else if found.is_empty() {
        let proposal = Proposal::new(repo, part.tree.path(), choices)?;
        if let Some(what) = proposal.purpose() {
            create(part, &what, &(serde_json::to_string_pretty(&proposal)? + "\n"))?;
        }
    } else if choices.sandbox {
        part.add_reason(proposal::SANDBOX);
        part.edit(|part, source| {
            let mut json = Json::new(source, &mut part.receipt.added);
            json.make_parents("/permissions")?;
            json.set("/permissions", &json!(Permissions::Sandboxed))
        })?;
    }
    Ok(())
}

fn create(part: &mut PartPlan, what: &str, text: &str) -> Result<()> {
    let shipped = Content::new(text).into_file_set();
    part.add_reason(what);
    record(part, &shipped);
    part.replace(&FileSet::new(), &shipped)
}

/// `yolo.json`, on uninstalling.
pub fn yolo(part: &mut PartPlan) -> Result<()> {
    part.add_reason("the yolo switch");
    part.replace(&part.tree.file_set(&part.path)?, &FileSet::new())
}

/// Removes what vx installed, unless it was edited.
fn uninstall(part: &mut PartPlan, what: &str, found: &FileSet) -> Result<()> {
    if is_as_installed(part, found) {
        part.add_reason(what);
        part.replace(found, &FileSet::new())?;
    } else if part.receipt.hash.is_some() && !found.is_empty() {
        part.notice(NoticeKind::Kept, "kept: it was edited", None);
    }
    (part.receipt.hash, part.receipt.digest) = (None, None);
    Ok(())
}

fn record(part: &mut PartPlan, installed: &FileSet) {
    part.receipt.hash = Some(hash(installed));
    part.receipt.digest = Some(digest(part, installed));
}

fn is_as_installed(part: &PartPlan, found: &FileSet) -> bool {
    part.receipt.hash.as_ref().is_some_and(|installed| {
        let digests = [part.receipt.digest.as_deref(), digest::of_v0_1(installed)];
        *installed == hash(found) || digests.contains(&Some(&digest(part, found)))
    })
}

/// Of every name and text, line ends aside.
fn hash(files: &FileSet) -> String {
    hash_by(files, |_, content| with_line_feeds(&content.bytes))
}

/// The same with all formatting aside.
fn digest(part: &PartPlan, files: &FileSet) -> String {
    hash_by(files, |name, content| digest_file(part, name, content).into())
}

fn digest_file(part: &PartPlan, name: &Path, content: &Content) -> String {
    Syntax::of(&part.path.join(name)).digest(&content.bytes)
}

fn hash_by(files: &FileSet, text: impl Fn(&Path, &Content) -> Vec<u8>) -> String {
    let pieces = files
        .iter()
        .flat_map(|(name, content)| [name.as_os_str().as_bytes().to_vec(), text(name, content)]);
    short_hash(pieces.collect::<Vec<_>>().join(&0))
}
