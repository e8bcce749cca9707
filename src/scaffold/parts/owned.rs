//! Files and folders that vx writes whole, and that are its own until the user edits them.
//! To format them is not to edit them.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use crate::scaffold::NoticeKind;
use crate::scaffold::digest::{self, Syntax};
use crate::scaffold::draft::Draft;
use crate::scaffold::text::with_line_feeds;
use crate::scaffold::tree::{Bundle, Content};
use crate::store::short_hash;

/// It names no model, since the project's word would hide that of the user's own `models.json`.
const MODELS: &str = "{\n  \"default\": {},\n  \"profiles\": {}\n}\n";

/// A skill, an extension or a plugin.
pub fn plan(draft: &mut Draft, what: &str, shipped: &Bundle, backup: &Path) -> Result<()> {
    let found = draft.tree.bundle(&draft.path)?;
    if !draft.is_wanted {
        return withdraw(draft, what, &found);
    }
    // A file that says what it should stays as it is, or vx and a formatter would take turns at it.
    let mut wanted = shipped.clone();
    for (name, ours) in &mut wanted {
        let digest = |content| digest_file(draft, name, content);
        if let Some(theirs) = found.get(name).filter(|theirs| digest(theirs) == digest(ours)) {
            *ours = theirs.clone();
        }
    }
    // A part of what is shipped holds nothing of the user's, whoever put it there.
    if found.iter().all(|(name, content)| wanted.get(name) == Some(content)) {
        draft.because(what);
    } else if draft.receipt.hash.is_none() {
        let hint = "to get the one that vx ships, move yours aside and run `vx upgrade`";
        draft.notice(NoticeKind::Kept, "left alone: vx did not install it", Some(hint));
        return Ok(());
    } else if is_as_installed(draft, &found) {
        draft.because("brought up to date");
    } else if draft.may_overwrite_edits() {
        draft.because("your edits replaced");
        draft.back_up(backup, &found)?;
    } else {
        let hint = "`vx upgrade --force` backs it up and replaces it";
        draft.notice(NoticeKind::Kept, "left alone: it was edited", Some(hint));
        return Ok(());
    }
    record(draft, shipped);
    draft.replace(&found, &wanted)
}

/// `models.json`, which is written once and is the user's from then on.
pub fn models(draft: &mut Draft) -> Result<()> {
    let (what, found) = ("the project's model profiles", draft.tree.bundle(&draft.path)?);
    if !draft.is_wanted {
        return withdraw(draft, what, &found);
    }
    if found.is_empty() {
        let shipped = Content::new(MODELS).alone();
        draft.because(what);
        record(draft, &shipped);
        draft.replace(&found, &shipped)?;
    }
    Ok(())
}

/// `settings.json`, when all else goes.
pub fn settings(draft: &mut Draft) -> Result<()> {
    if draft.tree.read(&draft.path)?.content.is_some() {
        draft.notice(NoticeKind::Kept, "kept: you wrote it", None);
    }
    Ok(())
}

/// `yolo.json`, when all else goes.
pub fn yolo(draft: &mut Draft) -> Result<()> {
    draft.because("the yolo switch");
    draft.replace(&draft.tree.bundle(&draft.path)?, &Bundle::new())
}

/// Removes what vx installed, unless it was edited.
fn withdraw(draft: &mut Draft, what: &str, found: &Bundle) -> Result<()> {
    if is_as_installed(draft, found) {
        draft.because(what);
        draft.replace(found, &Bundle::new())?;
    } else if draft.receipt.hash.is_some() && !found.is_empty() {
        draft.notice(NoticeKind::Kept, "kept: it was edited", None);
    }
    (draft.receipt.hash, draft.receipt.digest) = (None, None);
    Ok(())
}

fn record(draft: &mut Draft, installed: &Bundle) {
    draft.receipt.hash = Some(hash(installed));
    draft.receipt.digest = Some(digest(draft, installed));
}

fn is_as_installed(draft: &Draft, found: &Bundle) -> bool {
    draft.receipt.hash.as_ref().is_some_and(|installed| {
        let digests = [draft.receipt.digest.as_deref(), digest::of_released(installed)];
        *installed == hash(found) || digests.contains(&Some(&digest(draft, found)))
    })
}

/// Of every name and text, line ends aside.
fn hash(bundle: &Bundle) -> String {
    hash_by(bundle, |_, content| with_line_feeds(&content.bytes))
}

/// The same with all formatting aside.
fn digest(draft: &Draft, bundle: &Bundle) -> String {
    hash_by(bundle, |name, content| digest_file(draft, name, content).into())
}

fn digest_file(draft: &Draft, name: &Path, content: &Content) -> String {
    Syntax::of(&draft.path.join(name)).digest(&content.bytes)
}

fn hash_by(bundle: &Bundle, text: impl Fn(&Path, &Content) -> Vec<u8>) -> String {
    let files = bundle
        .iter()
        .flat_map(|(name, content)| [name.as_os_str().as_bytes().to_vec(), text(name, content)]);
    short_hash(files.collect::<Vec<_>>().join(&0))
}
