//! `.worktreeinclude`: the ignored files, such as `.env`, that each camp gets a copy of.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::git::Git;
use crate::store::atomic;

pub fn copy(checkout: &Path, camp: &Path) -> Result<()> {
    let list = checkout.join(".worktreeinclude");
    if !list.exists() {
        return Ok(());
    }
    for path in Git::at(checkout).untracked_matching(&list)? {
        atomic::make_parent(&camp.join(&path))?;
        fs::copy(checkout.join(&path), camp.join(&path))?;
    }
    Ok(())
}
