//! Copying the worktree's state into the private git directory.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::state::{BORROWED, Outside, PrivateGit};
use crate::git::program::Run;
use crate::git::worktree::head::{OPERATION_IN_SANDBOX, OPERATION_STATE, SIGNING_ORDER};
use crate::git::worktree::line;
use crate::store::{SandboxDir, UntrustedFolder, atomic};

impl PrivateGit<'_> {
    pub(super) fn create(&self, outside: &Outside) -> Result<()> {
        atomic::remove_all(&self.sandbox.git())?;
        let (folder, common) = (self.folder()?, self.repo.common_dir());
        folder.write("objects/info/alternates", line(b"", &common.join("objects")))?;
        // The soldier's own settings come after the user's, and so outrank them.
        let config = "[core]\n\trepositoryformatversion = 0\n[include]\n\tpath = ../config/git\n";
        folder.write("config", config)?;
        atomic::make_folder(&self.sandbox.git().join("refs"))?;
        for name in BORROWED.iter().filter(|name| common.join(name).exists()) {
            folder.link(name, &common.join(name))?;
        }
        for name in ["info/exclude", "info/attributes", "shallow"] {
            folder.copy_from(&common.join(name), name)?;
        }
        self.give(outside)
    }

    pub(super) fn give(&self, outside: &Outside) -> Result<()> {
        let (folder, own) = (self.folder()?, self.worktree.git_dir());
        let copy = |name: &Path| folder.copy_from(&own.join(name), name);
        let names_in = |inner: &str| {
            let paths = atomic::entries(&own.join(inner)).unwrap_or_default().into_iter();
            paths.filter_map(|path| Some(path.strip_prefix(own).ok()?.to_owned()))
        };
        self.give_refs_to(&folder)?;
        for name in OPERATION_STATE {
            folder.remove(name)?;
            if own.join(name).is_file() {
                copy(name.as_ref())?;
            }

            names_in(name)
                .filter(|it| !it.ends_with(SIGNING_ORDER))
                .try_for_each(|it| copy(&it))?;
        }
        atomic::remove(&own.join(OPERATION_IN_SANDBOX))?;
        let shared =
            names_in("").filter(|it| it.as_os_str().as_bytes().starts_with(b"sharedindex"));
        let index = ["info/sparse-checkout", "index"].map(Into::into);
        shared.chain(index).try_for_each(|name| copy(&name))?;

        if let Some((branch, tip)) = self.branch.as_ref().zip(outside.tip) {
            folder.write(branch.reference(), format!("{tip}\n"))?;
        }
        match self.branch.as_ref().filter(|_| outside.on == self.branch) {
            Some(branch) => folder.write("HEAD", format!("ref: {}\n", branch.reference())),
            None => {
                folder.write("HEAD", format!("{}\n", outside.head.context("it has no commit")?))
            }
        }
    }

    /// Shows it where the repository's branches and tags are now.
    pub fn give_refs(&self) -> Result<()> {
        self.give_refs_to(&self.folder()?)
    }

    /// They go in as packed refs, so one that the soldier has written itself stays as it is.
    fn give_refs_to(&self, folder: &UntrustedFolder) -> Result<()> {
        let mut list =
            self.repo.git().command(["for-each-ref", "--format=%(objectname) %(refname)"]);
        let ours = list.args(["refs/heads", "refs/remotes", "refs/tags"]).text()?;
        let its =
            String::from_utf8_lossy(&folder.read("packed-refs").unwrap_or_default()).into_owned();
        let lines = its.lines().filter(|line| !line.starts_with('#')).chain(ours.lines());
        let refs: BTreeMap<_, _> =
            lines.filter_map(|line| line.split_once(' ')).map(|(id, name)| (name, id)).collect();
        let packed = refs.iter().flat_map(|(name, id)| [id, " ", name, "\n"]);
        folder.write("packed-refs", packed.collect::<String>())
    }

    /// Writes the file that the sandbox sees as the camp's `.git`.
    pub fn write_link(sandbox: &SandboxDir) -> Result<()> {
        // To replace it would take it from the sandboxes that have it now.
        atomic::write_if_other(&sandbox.git_link(), &line(b"gitdir: ", &sandbox.git()))
    }
}
