//! Whether a pull request could be opened. It asks no forge, so that it works offline.

use anyhow::Result;

use super::{Finding, Level};
use crate::context::Context;
use crate::forge::{self, Site};
use crate::project::{Project, Settings};

/// Says nothing of a host that may be no forge at all.
pub fn check(context: &Context, project: &Project) -> Result<Vec<Finding>> {
    // Another check tells of settings that cannot be read.
    let forges = Settings::forges(&context.home).unwrap_or_default();
    let remotes = project.repo.remotes()?;
    let mut sites: Vec<_> =
        remotes.iter().filter_map(|it| Site::of(&it.address()?, &forges, context)).collect();
    sites.dedup();
    let finding = |site: Site| match forge::open(&site.repository(""), context) {
        Ok(_) => Level::Ok.says(format!("{} is a {}", site.url, site.kind)),
        Err(error) => Level::Note.for_error(&error),
    };
    Ok(sites.into_iter().map(finding).collect())
}
