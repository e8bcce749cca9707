//! Which project a repository is.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Project;
use crate::git::Repo;
use crate::refusal::refusal;
use crate::store::{Document, Home, ProjectKey, Unknown, short_hash};

/// `project.json`: the way back from the home to the repository.
#[derive(Serialize, Deserialize)]
struct Location {
    root: PathBuf,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for Location {}

/// The key and the root of the project that `repo` belongs to.
pub fn identify(_home: &Home, repo: &Repo) -> Result<(ProjectKey, PathBuf)> {
    let root = repo.root()?;
    let name = root.file_name().map_or("root".into(), |name| name.to_string_lossy());
    let key = format!("{name}-{}", short_hash(root.as_os_str().as_bytes())).try_into()?;
    Ok((key, root))
}

/// Where the repository of the project `key` is.
pub fn locate(home: &Home, key: &ProjectKey) -> Result<PathBuf> {
    let location = Location::load(&home.project(key).location())?.with_context(|| {
        refusal!("the repository of {key} is not known").mend("run `vx status` in it")
    })?;
    Ok(location.root)
}

pub fn record(project: &Project) -> Result<()> {
    let path = project.store.location();
    if Location::load(&path)?.is_none() {
        Location { root: project.root.clone(), unknown: Unknown::new() }.save(&path)?;
    }
    Ok(())
}
