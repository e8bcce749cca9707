//! Files and folders that vx writes whole, and that are its own until the user edits them.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use crate::scaffold::NoticeKind;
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
    let is_as_shipped = |(name, content): (_, &Content)| {
        shipped.get::<Path>(name).is_some_and(|ours| ours.bytes == with_line_feeds(&content.bytes))
    };
    // A part of what is shipped holds nothing of the user's, whoever put it there.
    if found.iter().map(|(name, content)| (&**name, content)).all(is_as_shipped) {
        draft.because(what);
        let missing = shipped.iter().filter(|(name, _)| !found.contains_key(*name));
        let mut whole = found.clone();
        whole.extend(missing.map(|(name, content)| (name.clone(), content.clone())));
        draft.replace(&found, &whole)?;
    } else if draft.receipt.hash.is_none() {
        let mend = "to get the one that vx ships, move yours aside and run `vx upgrade`";
        draft.notice(NoticeKind::Kept, "left alone: vx did not install it", Some(mend));
        return Ok(());
    } else if draft.receipt.hash == Some(hash(&found)) {
        draft.because("brought up to date");
        draft.replace(&found, shipped)?;
    } else if draft.may_overwrite_edits() {
        draft.because("your edits replaced");
        draft.back_up(backup, &found)?;
        draft.replace(&found, shipped)?;
    } else {
        let mend = "`vx upgrade --force` backs it up and replaces it";
        draft.notice(NoticeKind::Kept, "left alone: it was edited", Some(mend));
        return Ok(());
    }
    draft.receipt.hash = Some(hash(shipped));
    Ok(())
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
        draft.receipt.hash = Some(hash(&shipped));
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
    let Some(installed) = draft.receipt.hash.take() else { return Ok(()) };
    if installed == hash(found) {
        draft.because(what);
        draft.replace(found, &Bundle::new())?;
    } else if !found.is_empty() {
        draft.notice(NoticeKind::Kept, "kept: it was edited", None);
    }
    Ok(())
}

/// Of every name and text, line ends aside.
fn hash(bundle: &Bundle) -> String {
    let files = bundle.iter().flat_map(|(name, content)| {
        [name.as_os_str().as_bytes().to_vec(), with_line_feeds(&content.bytes)]
    });
    short_hash(files.collect::<Vec<_>>().join(&0))
}
