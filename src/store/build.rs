//! Which of two builds of `vx` is newer, and the link by which hooks find one.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::{Document, Home, atomic};
use crate::os::daemon;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub version: Version,
    /// When the binary was written, which orders the builds of one version.
    pub built_at: Timestamp,
    pub binary: PathBuf,
}

impl Document for Build {}

impl Build {
    pub fn own() -> Result<Self> {
        Self::at(daemon::own_binary()?.canonicalize()?, env!("CARGO_PKG_VERSION"))
    }

    fn at(binary: PathBuf, version: &str) -> Result<Self> {
        let built_at = fs::metadata(&binary)?.modified()?.try_into()?;
        Ok(Self { version: version.parse()?, built_at, binary })
    }

    /// Asks another binary for its version.
    fn of(binary: &Path) -> Option<Self> {
        let said = Command::new(binary).arg("--version").stdin(Stdio::null()).output().ok()?.stdout;
        Self::at(binary.to_owned(), str::from_utf8(&said).ok()?.trim().strip_prefix("vx ")?).ok()
    }

    /// Whether it is to replace a process of the build `other`. One that was built in a camp is
    /// somebody's experiment, however new.
    pub fn supersedes(&self, other: &Self, home: &Home) -> bool {
        self.is_newer_than(other) && !home.holds_camp(&self.binary)
    }

    fn is_newer_than(&self, other: &Self) -> bool {
        (&self.version, self.built_at) > (&other.version, other.built_at)
    }
}

/// Points `bin/vx` at this binary, unless it leads to a newer one, or this one was built in a camp.
pub fn repair_link(home: &Home) -> Result<()> {
    let (link, own) = (home.binary_link(), Build::own()?);
    let good_enough = |target: PathBuf| {
        target == own.binary || Build::of(&target).is_some_and(|other| other.is_newer_than(&own))
    };
    if home.holds_camp(&own.binary) || link.canonicalize().is_ok_and(good_enough) {
        return Ok(());
    }
    atomic::make_parent(&link)?;
    let folder = link.parent().expect("the link lies in the home");
    let replace = || -> Result<()> {
        let mut temporary = tempfile::Builder::new();
        temporary
            .suffix(".tmp")
            .make_in(folder, |path| symlink(&own.binary, path))?
            .persist(&link)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", link.display()))
}
