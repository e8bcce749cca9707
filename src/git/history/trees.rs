//! Reading the files of one tree.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::program::path_of;
use crate::git::{Repo, TreeId};

impl Repo {
    /// Each wanted file of `tree`, with a text that changes when its contents or its mode do.
    pub fn files_in(
        &self,
        tree: TreeId,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Vec<(PathBuf, String)>> {
        let (mut files, mut folders) = (Vec::new(), vec![(PathBuf::new(), tree.0)]);
        while let Some((folder, tree)) = folders.pop() {
            for entry in &self.raw.find_tree(tree)? {
                let path = folder.join(path_of(entry.name_bytes()));
                if entry.kind() == Some(git2::ObjectType::Tree) {
                    folders.push((path, entry.id()));
                } else if is_wanted(&path) {
                    files.push((path, format!("{:o} {}", entry.filemode(), entry.id())));
                }
            }
        }
        Ok(files)
    }

    /// The names in the folder at `path`, if `tree` has one there.
    pub fn names_below(&self, tree: TreeId, path: &str) -> Option<Vec<String>> {
        let entry = self.raw.find_tree(tree.0).ok()?.get_path(path.as_ref()).ok()?;
        self.names_in(TreeId(entry.id())).ok()
    }

    /// The names of the files and folders at the top of `tree`.
    pub fn names_in(&self, tree: TreeId) -> Result<Vec<String>> {
        let tree = self.raw.find_tree(tree.0)?;
        Ok(tree.iter().map(|entry| String::from_utf8_lossy(entry.name_bytes()).into()).collect())
    }

    pub fn has_path(&self, tree: TreeId, path: &Path) -> bool {
        self.raw.find_tree(tree.0).is_ok_and(|tree| tree.get_path(path).is_ok())
    }

    /// The contents of the file at `path`, if `tree` has one there.
    pub fn file_in(&self, tree: TreeId, path: &str) -> Option<Vec<u8>> {
        let entry = self.raw.find_tree(tree.0).ok()?.get_path(path.as_ref()).ok()?;
        Some(self.raw.find_blob(entry.id()).ok()?.content().to_vec())
    }
}
