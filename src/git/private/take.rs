//! Taking a parcel into the repository, and bringing the worktree to where it says.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::parcel::{Parcel, Request};
use super::state::{Outside, PrivateGit};
use crate::git::BranchName;
use crate::git::program::precautions::in_sandbox;
use crate::git::program::{Run, is_transient};
use crate::os::{daemon, streams};
use crate::refusal::ToolMessage;
use crate::store::atomic;
use crate::store::input::Limit;

impl PrivateGit<'_> {
    /// Brings its objects into the repository, where the camp's reflog keeps them.
    pub(super) fn fetch(&self, branch: &BranchName, outside: &Outside) -> Result<Parcel> {
        let known = || outside.head.into_iter().chain(outside.tip).collect();
        let ask = |with_remembered| {
            self.receive(&Request { branch: branch.clone(), known: known(), with_remembered })
        };
        // Asking again without the reflog lets a soldier amend a commit that git refuses.
        let is_refused = |error: &Error| error.is::<ToolMessage>() && !is_transient(error);
        let parcel = ask(true).or_else(|it| if is_refused(&it) { ask(false) } else { Err(it) })?;
        self.worktree
            .remember(outside.head.into_iter().chain(outside.tip).chain(parcel.commits()))?;
        self.take_large_files()?;
        Ok(parcel)
    }

    fn receive(&self, request: &Request) -> Result<Parcel> {
        let mut file = tempfile::tempfile_in(self.sandbox.path()).context("cannot write a pack")?;
        let mut export = in_sandbox(self.worktree.path(), daemon::own_binary()?);
        export.arg("export-git").arg(self.sandbox.git()).stdout(file.try_clone()?);
        let ended = export.stdin(streams::input(&serde_json::to_vec(request)?)?).attempt()?;
        let said = String::from_utf8_lossy(&ended.stderr);
        let said = said.trim().trim_start_matches("error: ");
        ensure!(
            ended.status.success() || !said.is_empty(),
            "the process that packs them has ended with {}",
            ended.status
        );
        ensure!(ended.status.success(), "{said}");

        let mut line = Vec::new();
        file.rewind()?;
        BufReader::new((&file).take(Limit::MESSAGE.bytes())).read_until(b'\n', &mut line)?;
        let parcel: Parcel = serde_json::from_slice(&line).context("its answer is garbled")?;
        file.seek(SeekFrom::Start(line.len() as u64))?;
        self.repo.add_strangers_pack(file)?;

        let commits: Vec<_> = parcel.commits().collect();
        let has_index = parcel.index.is_none_or(|tree| self.repo.raw.find_tree(tree.0).is_ok());
        ensure!(
            has_index && self.repo.is_whole(&commits, request.known.first().copied())?,
            "some of their objects are missing"
        );
        Ok(parcel)
    }

    /// Moves the branch, HEAD and the index to where `parcel` has them. The files are there already.
    pub(super) fn follow(
        &self,
        parcel: &Parcel,
        branch: &BranchName,
        before: &Outside,
    ) -> Result<Outside> {
        let after = position_of(parcel, branch, before);
        let head = after.head.context("it has no commit")?;
        let is_same = after == *before && parcel.operation.as_deref() == self.worktree.operation();
        if is_same && parcel.index.is_none() {
            return Ok(after);
        }

        self.worktree.remove_dead_locks(branch)?;
        self.worktree.forget_operation()?;
        self.repo.mirror_branch(branch, before.tip, after.tip)?;
        match &after.on {
            Some(on) => self.worktree.attach(on)?,
            None => self.worktree.detach(head)?,
        }
        self.worktree.set_index(parcel.index.map_or_else(|| self.repo.tree_of(head), Ok)?)?;
        self.worktree.note_operation_elsewhere(parcel.operation.as_deref(), parcel.autostash)?;
        Ok(after)
    }

    /// Copies what Git LFS has stored inside. A file counts only if its name is its digest.
    fn take_large_files(&self) -> Result<()> {
        let (folder, root) = (self.folder()?, self.sandbox.git());
        let stored = WalkDir::new(root.join("lfs")).follow_root_links(false).max_depth(4);
        for entry in stored.into_iter().flatten().filter(|entry| entry.depth() == 4) {
            let digest = entry.file_name().to_str().filter(|it| it.len() == 64 && it.is_ascii());
            let Some(digest) = digest else { continue };
            let name = Path::new("lfs/objects").join(&digest[..2]).join(&digest[2..4]).join(digest);
            let ours = self.repo.common_dir().join(&name);
            if let Some(file) = folder.file(&name).filter(|_| !ours.exists()) {
                let mut copy = tempfile::NamedTempFile::new_in(self.sandbox.path())?;
                io::copy(&mut file.take(Limit::PACK.bytes()), &mut copy)?;
                if digest_of(copy.path())? == digest {
                    atomic::relocate(copy.path(), &ours)?;
                }
            }
        }
        Ok(())
    }
}

/// Where the worktree is once it has followed `parcel`. Any other answer would later look like a move
/// outside, which wins over the commits made inside.
fn position_of(parcel: &Parcel, branch: &BranchName, before: &Outside) -> Outside {
    // A branch that was deleted inside stays outside.
    let tip = parcel.tip.or(before.tip);
    let on = Some(branch.clone()).filter(|_| parcel.is_on_branch || parcel.head.is_none());
    let head = tip.filter(|_| on.is_some()).or(parcel.head).or(before.head);
    Outside { head, on, tip, last_move: before.last_move.clone() }
}

fn digest_of(path: &Path) -> io::Result<String> {
    let (mut file, mut digest) = (BufReader::new(File::open(path)?), Sha256::new());
    while let piece @ [_, ..] = file.fill_buf()? {
        digest.update(piece);
        let length = piece.len();
        file.consume(length);
    }
    Ok(hex::encode(digest.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn head_is_the_branchs_tip_though_a_commit_came_between_the_reading_of_the_two() {
        let [old, new] = ["1", "2"].map(|digit| digit.repeat(40).parse().ok());
        let before = Outside { head: old, on: None, tip: old, last_move: String::new() };
        let head = |is_on_branch| {
            let (index, operation, autostash, remembered) = Default::default();
            let parcel = Parcel {
                head: old,
                is_on_branch,
                tip: new,
                index,
                operation,
                autostash,
                remembered,
            };
            position_of(&parcel, &"work".parse().unwrap(), &before).head
        };
        assert!(old.is_some() && new.is_some());
        assert_eq!([head(true), head(false)], [new, old]);
    }
}
