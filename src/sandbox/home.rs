//! The sandbox's own home, and what it gets of the user's.

use std::path::PathBuf;

use anyhow::Result;

use super::policy::Policy;
use super::tools::TOOLCHAINS;
use crate::store::UntrustedFolder;

impl Policy<'_> {
    /// Gives it the user's settings as they are now, whatever the last run has made of them.
    pub fn furnish_home(&self, git_config: &str) -> Result<()> {
        let home = UntrustedFolder::open(&self.dir.home())?;
        home.write(".gitconfig", git_config)?;
        for (name, settings) in self.registry_settings() {
            if let Some(settings) = settings {
                home.write(name, settings)?;
            }
        }
        for name in self.needs.settings {
            let source = self.source(name);
            if source.is_dir() {
                home.link(name, &source)?;
            } else {
                home.copy_from(&source, name)?;
            }
        }
        let users = self.setting.read.iter().chain(&self.setting.write);
        let mut shown: Vec<PathBuf> = users.map(|path| path.expanded(self.home)).collect();
        shown.extend(TOOLCHAINS.iter().map(|name| self.home.join(name)));
        shown.extend_from_slice(&self.named_by_git);
        shown.retain(|path| path.exists() && path != self.home);
        shown.sort();
        shown.dedup_by(|inner, outer| inner.starts_with(outer));
        // So that `~` leads to them.
        shown.iter().try_for_each(|path| {
            path.strip_prefix(self.home).map_or(Ok(()), |name| home.link(name, path))
        })
    }
}
