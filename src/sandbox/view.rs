//! The files as a sandbox sees them. Each has the same path as outside.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// More links in a row are a loop.
const MOST_LINKS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Hidden,
    Read,
    Write,
    /// An empty folder, which goes when the command ends.
    Scratch,
}

/// The rule for the deepest folder counts, and what has none is hidden.
#[derive(Default)]
pub struct View {
    rules: BTreeMap<PathBuf, Access>,
    /// The links on the way to what is shown, each with its target.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    /// What does not exist needs no rule.
    pub fn set(&mut self, path: impl AsRef<Path>, access: Access) {
        if let Some(real) = self.follow(path.as_ref()) {
            self.rules.insert(real, access);
        }
    }

    pub fn set_each(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>, access: Access) {
        for path in paths {
            self.set(path, access);
        }
    }

    /// Where `path` leads, which it then does inside too.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        self.follow_within(path, MOST_LINKS).filter(|_| path.is_absolute())
    }

    fn follow_within(&mut self, path: &Path, links_left: usize) -> Option<PathBuf> {
        let mut real = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(part);
            if real.symlink_metadata().ok()?.is_symlink() {
                let target = real.read_link().ok()?;
                let next = real.parent()?.join(&target);
                self.links.insert(real, target);
                real = self.follow_within(&next, links_left.checked_sub(1)?)?;
            }
        }
        Some(real)
    }

    pub fn access(&self, real: &Path) -> Access {
        real.ancestors().find_map(|it| self.rules.get(it).copied()).unwrap_or(Access::Hidden)
    }

    /// The rules that make a difference, each folder before what is in it.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        let rules = self.rules.iter().map(|(path, &access)| (path.as_path(), access));
        rules.filter(|&(path, access)| {
            match path.parent().map_or(Access::Hidden, |above| self.access(above)) {
                Access::Write if access == Access::Read => false,
                above => above != access,
            }
        })
    }

    /// The links that lie in no folder which is shown.
    pub fn links(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        let is_shown = |link| matches!(self.access(link), Access::Read | Access::Write);
        self.links.iter().filter(move |(link, _)| !is_shown(link))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_rule_is_for_where_a_path_leads_and_the_links_on_the_way_are_kept() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("node-22/bin")).unwrap();
        for (link, target) in [("latest", "node-22"), ("default", "./latest"), ("loop", "loop")] {
            symlink(target, root.join(link)).unwrap();
        }
        let mut view = View::default();
        for path in ["default", "default/bin", "missing"] {
            view.set(root.join(path), Access::Read);
        }
        assert_eq!(view.rules().collect::<Vec<_>>(), [(&*root.join("node-22"), Access::Read)]);
        let links: Vec<_> =
            view.links().filter_map(|(it, _)| it.strip_prefix(&root).ok()).collect();
        assert_eq!(links, ["default", "latest"].map(Path::new));
        assert_eq!(view.follow(&root.join("loop")), None);
    }
}
