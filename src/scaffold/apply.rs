//! Writing a patch: all of it, or none.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::tree::{Content, File, follow_links, within_working_tree};
use super::{Change, Patch};
use crate::refusal::refusal;
use crate::store::atomic;

impl Patch {
    /// Writes exactly what was planned, provided that the files are still as they were then.
    pub fn apply(&self) -> Result<()> {
        let steps = self.all_steps()?;
        let changes: Vec<_> = steps.iter().flat_map(|step| &step.changes).collect();
        for change in &changes {
            ensure!(
                File::read(follow_links(change.path())).is_ok_and(|now| now == change.before),
                refusal!("{} has changed since the preview", change.path().display())
                    .hint("nothing was written; run the command again")
            );
        }
        for (done, change) in changes.iter().enumerate() {
            if let Err(error) = self.put(change.path(), change.after.as_ref()) {
                self.prune_above(change.path());
                return Err(error.context(self.roll_back(&changes[..done])));
            }
        }
        Ok(())
    }

    /// Undoes `written`, and says how that went.
    fn roll_back(&self, written: &[&Change]) -> String {
        let undo = |change: &&Change| self.put(change.path(), change.before.content.as_ref()).err();
        let errors = written.iter().rev().filter_map(undo).map(|error| format!("{error:#}"));
        let errors: Vec<_> = errors.collect();
        if errors.is_empty() {
            "the patch failed, and every file is as it was".into()
        } else {
            format!("the patch failed, and a part of it remains ({})", errors.join("; "))
        }
    }

    fn put(&self, path: &Path, content: Option<&Content>) -> Result<()> {
        if let Some(Content { bytes, mode }) = content {
            return atomic::write_with_mode(path, bytes, *mode);
        }
        atomic::remove(path)?;
        self.prune_above(path);
        Ok(())
    }

    /// Removes the folders that are left empty, as git does.
    fn prune_above(&self, path: &Path) {
        for folder in path.ancestors().skip(1) {
            let is_ours = folder != self.root && within_working_tree(&self.root, folder).is_some();
            if !is_ours || atomic::if_present(fs::remove_dir(folder)).is_err() {
                break;
            }
        }
    }
}
