//! Taking half a fast-forward back out of the user's worktree.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::index::LockedIndex;
use crate::git::program::{Run, path_list};
use crate::git::status::scratch_index::ScratchIndex;
use crate::git::{CommitId, is_real_folder};
use crate::store::{Document, atomic};

/// The files of `worktree` are being brought from one commit to another.
#[derive(Serialize, Deserialize)]
pub struct Move {
    pub worktree: OsString,
    pub from: CommitId,
    pub to: CommitId,
}

impl Document for Move {}

/// Takes back only what is recognisably the move's own. The user may have worked there since.
pub struct Undo<'a> {
    pub index: &'a LockedIndex<'a>,
    pub noted: &'a Move,
    /// When the move began, in seconds and nanoseconds.
    pub since: (i64, i64),
}

impl Undo<'_> {
    /// Tells whether there was anything to undo.
    pub fn run(&self) -> Result<bool> {
        let (repo, Move { from, to, .. }) = (self.index.repo, self.noted);
        let Some(head) = repo.head()? else { return Ok(false) };
        let settled = repo.changed_between(*from, head)?;
        let settled: HashSet<_> = settled.all().collect();
        let moved = repo.changed_between(*from, *to)?;
        let paths: Vec<_> = moved.all().filter(|path| !settled.contains(path)).collect();

        let (written, staged) = (self.written(&paths)?, self.staged(&paths)?);
        if written.is_empty() && staged.is_empty() {
            return Ok(false);
        }
        if !staged.is_empty() {
            let reset = ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-"];
            let mut reset = self.index.command(reset)?;
            reset.args(["--pathspec-file-nul", "HEAD"]).stdin(path_list(&staged)?);
            self.index.edit(|| reset.run())?;
        }
        written.iter().try_for_each(|path| self.remove(path))?;
        self.index.edit(|| {
            let mut missing = self.index.command(["ls-files", "-z", "--deleted"])?.paths()?;
            // A file of the user's may stand where one of its folders was.
            missing.retain(|path| written.contains(path) && !self.is_blocked(path));
            let mut write = self.index.command(["checkout-index", "-uz", "--stdin"])?;
            write.stdin(path_list(missing)?).run()
        })?;
        Ok(true)
    }

    fn is_blocked(&self, path: &Path) -> bool {
        let git = self.index.repo.git();
        path.ancestors()
            .any(|it| git.folder().join(it).symlink_metadata().is_ok_and(|it| !it.is_dir()))
    }

    fn has_changed(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|file| (file.ctime(), file.ctime_nsec()) >= self.since)
    }

    /// Those of `paths` whose entry in the index the move has replaced.
    fn staged(&self, paths: &[&PathBuf]) -> Result<Vec<PathBuf>> {
        // Not by its ctime, which a draft's link to it changes.
        let is_old = |index: fs::Metadata| (index.mtime(), index.mtime_nsec()) < self.since;
        if self.index.path().metadata().is_ok_and(is_old) {
            return Ok(Vec::new());
        }
        let unlike = ["diff-index", "--cached", "--name-only", "--no-renames", "-z"];
        let unlike =
            self.index.repo.git().command(unlike).arg(self.noted.to.to_string()).paths()?;
        let unlike: HashSet<_> = unlike.iter().collect();
        Ok(paths
            .iter()
            .filter(|path| !unlike.contains(*path))
            .map(|path| (*path).clone())
            .collect())
    }

    /// Those of `paths` that have changed since the move began, to be gone, to be the new file, or to
    /// be the start of either file.
    fn written(&self, paths: &[&PathBuf]) -> Result<HashSet<PathBuf>> {
        let git = self.index.repo.git();
        let (top, mut written, mut present) = (git.folder(), HashSet::new(), Vec::new());
        for &path in paths {
            let file = top.join(path);
            let has_place = path.parent().is_some_and(|folder| is_real_folder(top, folder));
            if has_place && file.symlink_metadata().is_ok_and(|file| !file.is_dir()) {
                present.extend(self.has_changed(&file).then_some(path));
            } else if file.ancestors().find(|it| it.exists()).is_some_and(|it| self.has_changed(it))
            {
                written.insert(path.clone());
            }
        }
        if present.is_empty() {
            return Ok(written);
        }

        let new = ScratchIndex::of_commit(&git, self.noted.to)?;
        new.command(["update-index", "-q", "--refresh"]).attempt()?;
        let unlike = new.command(["diff-files", "-z", "--name-only"]).paths()?;
        let (unlike, tree): (HashSet<_>, _) =
            (unlike.iter().collect(), self.index.repo.tree_of(self.noted.to)?);
        for path in present {
            let is_new = self.index.repo.has_path(tree, path) && !unlike.contains(path);
            if is_new
                || [self.noted.to, self.noted.from].iter().any(|&it| git.is_cut_short(path, it))
            {
                written.insert(path.clone());
            }
        }
        Ok(written)
    }

    /// Removes a file, and the folders that this leaves empty.
    fn remove(&self, path: &Path) -> Result<()> {
        let git = self.index.repo.git();
        let (top, mut steps) =
            (git.folder(), path.ancestors().filter(|it| it.file_name().is_some()));
        if path.parent().is_some_and(|folder| is_real_folder(top, folder)) {
            if top.join(path).symlink_metadata().is_ok_and(|file| !file.is_dir()) {
                atomic::remove(&top.join(path))?;
            }
            let _ = fs::remove_dir(top.join(path));
            steps.next();
            let _ = steps.try_for_each(|folder| fs::remove_dir(top.join(folder)));
        }
        Ok(())
    }
}
