//! GitHub, GitLab and Gitea, behind one trait.
//!
//! A forge only reports and obeys. What to do about a pull request is decided in `landing` and
//! `follower`. All text in a reply is somebody else's, and is shown to a model only as data.

mod api;
mod contract;
#[cfg(test)]
mod fuzz;
mod gitea;
mod github;
mod gitlab;
mod http_client;
mod link;
mod model;
mod program;
mod replies;
mod site;

use std::collections::BTreeMap;

use anyhow::Result;

pub use api::{Trouble, has_status};
pub use contract::Forge;
pub use link::{Link, Topic};
pub use model::{
    Check, Ci, Comment, Inspection, Merge, Mergeability, NewPullRequest, PullRequest,
    PullRequestState, Repository, Review, Texts, User,
};
pub use site::{RepositoryAddress, Site};

use self::gitea::Gitea;
use self::github::GitHub;
use self::gitlab::GitLab;
use crate::context::Context;
use crate::project::ForgeKind;

pub use github::default_repository as default_of_gh;

/// This asks the forge nothing yet.
pub fn open<'a>(address: &RepositoryAddress, context: &Context<'a>) -> Result<Box<dyn Forge + 'a>> {
    let address = address.clone();
    Ok(match address.site.kind {
        ForgeKind::GitHub => Box::new(GitHub::new(address, context)?),
        ForgeKind::GitLab => Box::new(GitLab::new(address, context)?),
        ForgeKind::Gitea => Box::new(Gitea::new(address, context)?),
    })
}

/// As [`open`], unless `forge` is that repository already.
pub fn reopen<'a>(
    forge: Box<dyn Forge + 'a>,
    address: &RepositoryAddress,
    context: &Context<'a>,
) -> Result<Box<dyn Forge + 'a>> {
    if forge.address() == address { Ok(forge) } else { open(address, context) }
}

/// Whether each of `users` may write to the repository, by login. The forge is asked once for each.
pub fn writers<'a>(
    forge: &dyn Forge,
    users: impl Iterator<Item = &'a User>,
) -> Result<BTreeMap<String, Option<bool>>> {
    let mut writers = BTreeMap::new();
    for user in users {
        if !writers.contains_key(&user.login) {
            writers.insert(user.login.clone(), forge.may_write(user)?);
        }
    }
    Ok(writers)
}
