//! The objects that another repository lacks, as a pack.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use anyhow::{Context, Result, ensure};

use super::WorkState;
use crate::git::program::Run;
use crate::git::{CommitId, Repo};
use crate::os::streams;
use crate::store::input::Limit;

/// The size of a pack with no object.
const EMPTY: u64 = 32;

impl Repo {
    /// What can be reached from the `wanted` ids, and not from those of the `known` that are here too.
    pub fn pack_beyond(
        &self,
        wanted: impl IntoIterator<Item = String>,
        known: impl IntoIterator<Item = String>,
    ) -> Result<File> {
        let has_tree = |id: &String| self.raw.revparse_single(&format!("{id}^{{tree}}")).is_ok();
        let known: Vec<_> =
            known.into_iter().filter(|id| self.has_object(id) && has_tree(id)).collect();
        let wanted: Vec<_> = wanted.into_iter().filter(|id| !known.contains(id)).collect();
        let pack = tempfile::tempfile_in(self.common_dir()).context("cannot write a pack")?;
        if wanted.is_empty() {
            return Ok(pack);
        }
        // With a commit's tree named too, git need not send what a loose tree shares with that.
        let known = known.iter().map(|id| format!("^{id}\n^{id}^{{tree}}\n"));
        let lines: String = wanted.into_iter().map(|id| id + "\n").chain(known).collect();
        let mut command =
            self.git().command(["pack-objects", "--revs", "--thin", "--stdout", "-q"]);
        command.arg("--delta-base-offset").stdin(streams::input(lines.as_bytes())?);
        command.stdout(pack.try_clone()?).run().map(|()| pack)
    }

    /// Whether every object of `state` beyond `base` is here. A prune may have taken some, and left the rest.
    pub fn has_all_of(&self, state: &WorkState, base: Option<CommitId>) -> bool {
        let mut list = self.git().command(["rev-list"]);
        list.args([state.index, state.files].map(|tree| tree.to_string()));
        let commits: Vec<_> = state.commits().collect();
        self.has_roots_of(state) && matches!(self.missing_object(list, &commits, base), Ok(None))
    }

    fn has_roots_of(&self, state: &WorkState) -> bool {
        state.commits().all(|commit| self.has_commit(commit))
            && [state.index, state.files].iter().all(|tree| self.raw.find_tree(tree.0).is_ok())
    }

    /// Takes in a pack of the user's own history, which may be long.
    pub fn add_pack(&self, mut pack: File) -> Result<()> {
        if is_empty(&mut pack)? {
            return Ok(());
        }
        self.git().command(["index-pack", "--stdin", "--fix-thin"]).stdin(pack).run()
    }

    /// Takes in a pack that is checked like a stranger's push: no path in it can lead out of a worktree,
    /// or into its `.git`.
    pub fn add_strangers_pack(&self, pack: File) -> Result<()> {
        let limit = format!("--max-input-size={}", Limit::PACK.bytes());
        self.git().command(["unpack-objects", "-q", "--strict", &limit]).stdin(pack).run()
    }

    /// The same, and sees that nothing of `state` is then missing.
    pub fn add_strangers_work(&self, state: &WorkState, mut pack: File) -> Result<()> {
        if !is_empty(&mut pack)? {
            self.add_strangers_pack(pack)?;
        }
        // `--strict` has refused any object that names one which is missing.
        ensure!(self.has_roots_of(state), "some of its objects are missing");
        Ok(())
    }
}

fn is_empty(pack: &mut File) -> Result<bool> {
    let size = pack.seek(SeekFrom::End(0))?;
    pack.rewind()?;
    Ok(size <= EMPTY)
}
