//! What differs between two trees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use git2::AttrValue;
use serde::Serialize;

use crate::git::program::{Run, path_of};
use crate::git::{CommitId, Repo, TreeId};

/// A line of `git diff --stat`.
#[derive(Clone, Debug, Serialize)]
pub struct FileStat {
    pub path: String,
    pub renamed_from: Option<String>,
    /// A binary file has no count of lines.
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

/// The paths at which two trees differ. A rename is a deletion and an addition.
#[derive(Debug, Default)]
pub struct ChangedPaths {
    pub added: Vec<PathBuf>,
    pub modified: Vec<PathBuf>,
    pub deleted: Vec<PathBuf>,
}

impl ChangedPaths {
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.added.iter().chain(&self.modified).chain(&self.deleted)
    }
}

impl Repo {
    pub fn changed_paths(&self, from: TreeId, to: TreeId) -> Result<ChangedPaths> {
        let mut changed = ChangedPaths::default();
        self.compare(Path::new(""), Some(from.0), Some(to.0), &mut changed)?;
        Ok(changed)
    }

    pub fn changed_between(&self, from: CommitId, to: CommitId) -> Result<ChangedPaths> {
        self.changed_paths(self.tree_of(from)?, self.tree_of(to)?)
    }

    /// libgit2's own diff walks every folder of both trees, even those that are the same.
    fn compare(
        &self,
        folder: &Path,
        from: Option<git2::Oid>,
        to: Option<git2::Oid>,
        changed: &mut ChangedPaths,
    ) -> Result<()> {
        let mut entries = BTreeMap::<PathBuf, [Option<(git2::Oid, i32)>; 2]>::new();
        let trees = [from, to].map(|id| id.map(|id| self.raw.find_tree(id)).transpose());
        for (side, tree) in trees.into_iter().enumerate() {
            for entry in tree?.iter().flatten() {
                let sides = entries.entry(path_of(entry.name_bytes()).into()).or_default();
                sides[side] = Some((entry.id(), entry.filemode()));
            }
        }
        let is_folder = |&(_, mode): &(_, i32)| mode == i32::from(git2::FileMode::Tree);
        for (name, sides) in entries.into_iter().filter(|(_, [old, new])| old != new) {
            let path = folder.join(name);
            let [old, new] = sides.map(|side| side.filter(is_folder).map(|(id, _)| id));
            if old != new {
                self.compare(&path, old, new, changed)?;
            }
            match sides.map(|side| side.is_some_and(|entry| !is_folder(&entry))) {
                [false, true] => changed.added.push(path),
                [true, true] => changed.modified.push(path),
                [true, false] => changed.deleted.push(path),
                [false, false] => {}
            }
        }
        Ok(())
    }

    /// Whether the checkout's attributes call the file `linguist-generated`.
    pub fn is_marked_generated(&self, path: &str) -> bool {
        let value =
            self.raw.get_attr(path.as_ref(), "linguist-generated", git2::AttrCheckFlags::default());
        value.is_ok_and(|it| {
            matches!(AttrValue::from_string(it), AttrValue::True | AttrValue::String("true"))
        })
    }

    /// The unified diff, as `git diff` prints it with no config.
    pub fn patch(&self, from: TreeId, to: TreeId) -> Result<Vec<u8>> {
        self.diff(from, to).arg("--patch").bytes()
    }

    pub fn stat(&self, from: TreeId, to: TreeId) -> Result<Vec<FileStat>> {
        let listed = self.diff(from, to).args(["--numstat", "-z"]).text()?;
        let mut fields = listed.split_terminator('\0').map(str::to_owned);
        let mut next = || {
            // `<added>\t<removed>\t<path>`. For a rename the path is empty, and two fields follow.
            let line = fields.next()?;
            let (added, (removed, path)) = line
                .split_once('\t')
                .and_then(|(added, rest)| Some((added, rest.split_once('\t')?)))?;
            let (renamed_from, path) =
                if path.is_empty() { (fields.next(), fields.next()?) } else { (None, path.into()) };
            Some(FileStat {
                path,
                renamed_from,
                added: added.parse().ok(),
                removed: removed.parse().ok(),
            })
        };
        Ok(std::iter::from_fn(&mut next).collect())
    }

    /// As [`stat`](Self::stat). For a few files that cannot be renames, it spares the start of git.
    pub fn quick_stat(&self, from: TreeId, to: TreeId) -> Result<Vec<FileStat>> {
        let changed = self.changed_paths(from, to)?;
        let is_simple =
            changed.all().count() <= 32 && (changed.added.is_empty() || changed.deleted.is_empty());
        let trees = [self.raw.find_tree(from.0)?, self.raw.find_tree(to.0)?];
        let stat = |path: &PathBuf| {
            let [old, new] = trees.each_ref().map(|tree| match tree.get_path(path) {
                Ok(entry) => {
                    self.raw.find_blob(entry.id()).ok().map(|blob| blob.content().to_vec())
                }
                Err(_) => Some(Vec::new()),
            });
            let (old, new) = old.zip(new)?;
            let patch = git2::Patch::from_buffers(&old, None, &new, None, None).ok()?;
            let (_, added, removed) = patch.line_stats().ok()?;
            let count =
                |lines: usize| lines.try_into().ok().filter(|_| !patch.delta().flags().is_binary());
            Some(FileStat {
                path: path.display().to_string(),
                renamed_from: None,
                added: count(added),
                removed: count(removed),
            })
        };
        let stats = is_simple.then(|| changed.all().map(stat).collect()).flatten();
        stats.map_or_else(|| self.stat(from, to), Ok)
    }

    fn diff(&self, from: TreeId, to: TreeId) -> Command {
        let mut command =
            self.git().command(["-c", "core.quotePath=false", "diff-tree", "-r", "-M"]);
        command.arg("--ignore-submodules=none").args([from, to].map(|tree| tree.to_string()));
        command
    }
}
