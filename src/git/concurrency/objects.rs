//! Making sure that a commit's objects all exist, and go on existing.
//!
//! `git prune` and `git gc --prune=now` delete what no ref held when they began, even if one holds it
//! by now. They leave a pack alone that is newer than that, or has a `.keep` file.

use std::fmt::Write;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Error, Result, anyhow};
use git2::{ObjectType, Odb, Oid};

use super::running;
use crate::git::program::{Run, failure, is_transient};
use crate::git::{CommitId, Repo, TreeId};
use crate::os::streams;
use crate::store::atomic;

const ATTEMPTS: usize = 3;

/// A pack that no `git gc` deletes until this is dropped.
struct KeptPack(PathBuf);

impl Repo {
    /// Makes the ref `name` for a commit that nothing holds yet, and only if all its objects beyond
    /// `base` are there to stay.
    pub fn keep(&self, name: &str, commit: CommitId, base: Option<CommitId>) -> Result<()> {
        let _pack = self.pack(commit, base)?;
        self.create_ref(name, commit)
    }

    /// Whether all objects of `tip` beyond `base` are there to stay. A ref must hold it already.
    pub fn protect_from_prune(&self, tip: CommitId, base: CommitId) -> Result<bool> {
        // One that starts after this look sees the ref.
        if running::all()?.iter().any(|git| git.is_one_of(&["prune", "repack"]))
            && let Err(error) = self.pack(tip, Some(base))
        {
            return if self.is_whole(&[tip], Some(base))? { Err(error) } else { Ok(false) };
        }
        Ok(self.is_plainly_whole(tip, base).unwrap_or(false)
            || self.is_whole(&[tip], Some(base))?)
    }

    /// As [`Self::is_whole`], with no process. What a partial clone may lack counts as missing here.
    fn is_plainly_whole(&self, tip: CommitId, base: CommitId) -> Result<bool> {
        // One of its own, since that of the repository remembers what it has read.
        let objects = Odb::new()?;
        objects
            .add_disk_alternate(self.common_dir().join("objects").to_str().context("not UTF-8")?)?;
        for commit in self.commits_beyond(tip, &[base])? {
            let commit = self.raw.find_commit(commit.0)?;
            let before = commit.parents().next().map(|parent| parent.tree_id());
            if !objects.exists(commit.id()) || !self.has_tree(&objects, commit.tree_id(), before)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What `tree` shares with `whole` is not read.
    fn has_tree(&self, objects: &Odb, tree: Oid, whole: Option<Oid>) -> Result<bool> {
        let whole = whole.and_then(|whole| self.raw.find_tree(whole).ok());
        for entry in &self.raw.find_tree(tree)? {
            let known = whole
                .as_ref()
                .and_then(|whole| Some(whole.get_name_bytes(entry.name_bytes())?.id()));
            let is_there = match entry.kind() {
                _ if known == Some(entry.id()) => true,
                Some(ObjectType::Tree) => self.has_tree(objects, entry.id(), known)?,
                Some(ObjectType::Blob) => objects.exists(entry.id()),
                _ => true,
            };
            if !is_there {
                return Ok(false);
            }
        }
        Ok(objects.exists(tree))
    }

    /// Whether the repository has every object of `tips` beyond `base`.
    pub fn is_whole(&self, tips: &[CommitId], base: Option<CommitId>) -> Result<bool> {
        Ok(tips.is_empty()
            || self.missing_object(self.git().command(["rev-list"]), tips, base)?.is_none())
    }

    /// Has `list`, a `git rev-list`, look at each object, and gives git's message if one is missing.
    pub(in crate::git) fn missing_object(
        &self,
        mut list: Command,
        tips: &[CommitId],
        base: Option<CommitId>,
    ) -> Result<Option<Error>> {
        // In a partial clone, git would pass over such a one.
        if let Some(tip) = tips.iter().find(|&&tip| !self.has_commit(tip)) {
            return Ok(Some(anyhow!("the commit {} is gone", tip.short())));
        }
        list.args(["--stdin", "--objects", "--quiet"]).args(self.promisor_flag()?);
        damage_in(list.stdin(revisions(tips, base)?).run())
    }

    /// A partial clone may lack objects that its remote has promised.
    fn promisor_flag(&self) -> Result<Option<&str>> {
        let is_promise =
            |(key, _): (&str, _)| key == "extensions.partialclone" || key.ends_with(".promisor");
        Ok(self.config()?.entries().any(is_promise).then_some("--missing=allow-promisor"))
    }

    /// `tree` less each file and folder whose object is gone. What it shares with `whole` is not read.
    pub(in crate::git) fn readable_part(
        &self,
        tree: TreeId,
        whole: Option<TreeId>,
    ) -> Result<Option<TreeId>> {
        let Ok(tree) = self.raw.find_tree(tree.0) else { return Ok(None) };
        let whole = whole.and_then(|whole| self.raw.find_tree(whole.0).ok());
        let (objects, mut part) = (self.raw.odb()?, self.raw.treebuilder(Some(&tree))?);
        for entry in &tree {
            let (name, id) = (entry.name_bytes(), entry.id());
            let known =
                whole.as_ref().and_then(|whole| Some(TreeId(whole.get_name_bytes(name)?.id())));
            match entry.kind() {
                _ if known == Some(TreeId(id)) => {}
                Some(ObjectType::Tree) => match self.readable_part(TreeId(id), known)? {
                    Some(inner) => drop(part.insert(name, inner.0, entry.filemode())?),
                    None => part.remove(name)?,
                },
                Some(ObjectType::Blob) if !objects.exists(id) => part.remove(name)?,
                _ => {}
            }
        }
        Ok(Some(TreeId(part.write()?)))
    }

    fn pack(&self, tip: CommitId, base: Option<CommitId>) -> Result<KeptPack> {
        let mut pack = tempfile::tempfile().context("cannot write a temporary file")?;
        let mut write = self.git().command(["pack-objects", "--revs", "--stdout", "-q"]);
        write
            .args(self.promisor_flag()?)
            .stdin(revisions(&[tip], base)?)
            .stdout(pack.try_clone()?)
            .run()?;
        std::io::Seek::rewind(&mut pack)?;
        let mut store = self.git().command(["index-pack", "--stdin", "--keep=vx"]);
        let output = store.stdin(pack).attempt()?;
        // `keep`, or `pack` if the same pack was there already, and then its hash.
        let said = String::from_utf8_lossy(&output.stdout);
        let hash = said.split_whitespace().nth(1).filter(|_| output.status.success());
        let hash = hash.ok_or_else(|| failure(&store, output.status, &output.stderr))?;
        Ok(KeptPack(self.common_dir().join(format!("objects/pack/pack-{hash}.keep"))))
    }
}

impl Drop for KeptPack {
    fn drop(&mut self) {
        let _ = atomic::remove(&self.0);
    }
}

/// Repeats `save`, which writes objects and [keeps](Repo::keep) them, if it fails. A prune may have
/// taken one in between.
pub fn retry<T>(mut save: impl FnMut() -> Result<T>) -> Result<T> {
    (1..ATTEMPTS).fold(save(), |saved, _| saved.or_else(|_| save()))
}

/// The error in `result`, if it means that git has found something wrong with the repository.
pub(in crate::git) fn damage_in<T>(result: Result<T>) -> Result<Option<Error>> {
    match result {
        Err(error) if is_transient(&error) => Err(error),
        result => Ok(result.err()),
    }
}

fn revisions(tips: &[CommitId], base: Option<CommitId>) -> Result<File> {
    let mut lines = base.map(|base| format!("^{base}\n")).unwrap_or_default();
    tips.iter().try_for_each(|tip| writeln!(lines, "{tip}"))?;
    streams::input(lines.as_bytes())
}
