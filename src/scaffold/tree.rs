//! Reading the project's files as they are, through any links.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use derive_more::{Display, Error};
use walkdir::WalkDir;

use crate::store::{Checkout, input};

pub struct WorkingTree(Checkout);

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub bytes: Vec<u8>,
    /// With none, the umask decides.
    pub mode: Option<u32>,
}

/// A path with its links resolved, and what it held when it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: PathBuf,
    pub content: Option<Content>,
}

/// The files of a folder by their paths in it. A single file has the empty path.
pub type FileSet = BTreeMap<PathBuf, Content>;

impl WorkingTree {
    pub fn at(root: &Path) -> Self {
        Self(Checkout::at(root))
    }

    /// `path` as people and the config name it: from the top, if it lies below that.
    pub fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(self.path()).unwrap_or(path).display().to_string()
    }

    /// Where `path` leads, which must be within the working tree.
    fn follow(&self, path: &Path) -> Result<PathBuf> {
        let target = follow_links(path);
        let is_within = within_working_tree(self.path(), &target).is_some();
        ensure!(is_within, LinkOutside { of: "the working tree", target });
        Ok(target)
    }

    pub fn read(&self, path: &Path) -> Result<File> {
        File::read(self.follow(path)?)
    }

    pub fn file_set(&self, path: &Path) -> Result<FileSet> {
        let top = self.follow(path)?;
        let mut files = FileSet::new();
        for entry in top.exists().then(|| WalkDir::new(&top)).into_iter().flatten() {
            let entry = entry.with_context(|| format!("cannot list {}", top.display()))?;
            let is_junk = entry.file_name() == ".DS_Store"
                || entry.path().extension().is_some_and(|extension| extension == "tmp");
            if !entry.file_type().is_dir() && !is_junk {
                let name = entry.path().strip_prefix(&top)?.to_owned();
                files.extend(self.read(entry.path())?.content.map(|content| (name, content)));
            }
        }
        Ok(files)
    }
}

impl Deref for WorkingTree {
    type Target = Checkout;

    fn deref(&self) -> &Checkout {
        &self.0
    }
}

impl File {
    pub fn read(path: PathBuf) -> Result<Self> {
        let metadata = fs::metadata(&path).ok();
        ensure!(metadata.as_ref().is_none_or(fs::Metadata::is_file), "it is not a file");
        let mode = metadata.map(|metadata| metadata.permissions().mode() & 0o7777);
        Ok(Self { content: input::bytes(&path)?.map(|bytes| Content { bytes, mode }), path })
    }

    /// What it holds, which is nothing if it is absent.
    pub fn bytes(&self) -> &[u8] {
        self.content.as_ref().map_or(&[], |content| &content.bytes)
    }
}

impl Content {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), mode: None }
    }

    pub fn is_executable(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o100 != 0)
    }

    pub fn into_file_set(self) -> FileSet {
        [(PathBuf::new(), self)].into()
    }
}

/// `path` from `root`, unless it lies outside that or in a git directory.
pub fn within_working_tree<'path>(root: &Path, path: &'path Path) -> Option<&'path Path> {
    path.strip_prefix(root).ok().filter(|path| path.iter().all(|part| part != ".git"))
}

/// As `canonicalize`, but the end of the path, or of a link in it, need not exist yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let missing = match path.canonicalize() {
        Ok(target) => return target,
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    };
    let Some((parent, name)) = path.parent().zip(path.file_name()) else { return path.to_owned() };
    let parent = follow_links(parent);
    match fs::read_link(parent.join(name)) {
        // Not for a loop of links, which is another error than "not found".
        Ok(target) if missing => follow_links(&parent.join(target)),
        _ => parent.join(name),
    }
}

/// A link that vx does not write through.
#[derive(Debug, Display, Error)]
#[display("a link leads out of {of}, to {}", target.display())]
pub struct LinkOutside {
    pub of: &'static str,
    pub target: PathBuf,
}
