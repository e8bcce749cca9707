//! Which repository takes a pull request and which its branch, however the project was forked or moved.

use anyhow::{Context as _, Result};

use super::github::GitHub;
use crate::git::{Remote, Repo};
use crate::progress::Progress;
use crate::task::Task;

/// The repository for the task's pull request.
pub fn destination(repo: &Repo, task: &Task, progress: &dyn Progress) -> Result<GitHub> {
    let own = GitHub::of(&task.checkout)?;
    if let Some(Ok((github, pull))) = task.open_pull_request().map(GitHub::with_pull)
        && pull.is_open()
    {
        return Ok(github);
    }
    if repo.has_default_for_gh()? {
        return Ok(own);
    }
    let repository = own.repository()?;
    // An upstream that is itself a fork was chosen by its remote's name.
    let is_only_remote = repo.remotes()?.len() == 1;
    let Some(parent) = repository.parent().filter(|_| is_only_remote) else { return Ok(own) };
    progress.warn(&format!(
        "{0} is a fork, so the pull request goes to {parent}; `gh repo set-default {0}` keeps them in the fork",
        own.slug
    ));
    Ok(own.beside(parent))
}

/// Where the branch goes, and the owner of that today: `usual`, unless the user may push only to a fork of it.
pub fn source(repo: &Repo, github: &GitHub, usual: Remote) -> Result<(Remote, String)> {
    // A remote need not be on GitHub at all.
    let look_up =
        |remote: Remote| (github.beside(&remote.slug()).repository().unwrap_or_default(), remote);
    let usual = look_up(usual);
    let mut fork = None;
    if usual.0.is_read_only() {
        let mut remotes = repo.remotes()?;
        remotes.sort_by_key(|remote| remote.name != "origin");
        fork = remotes.into_iter().map(look_up).find(|(repository, _)| {
            !repository.is_read_only() && repository.parent() == usual.0.full_name.as_deref()
        });
    }
    let (repository, remote) = fork.unwrap_or(usual);
    let slug = repository.full_name.unwrap_or_else(|| remote.slug());
    Ok((remote, slug.split('/').next().unwrap_or_default().to_owned()))
}

/// The remote that is `github`'s repository, which in the clone of a fork has no name.
pub fn remote_of(repo: &Repo, github: &GitHub, task: &Task) -> Result<Remote> {
    let is_it = |slug: &str| slug.eq_ignore_ascii_case(&github.slug);
    let remotes: Vec<_> =
        repo.push_remote(&task.camp_base)?.into_iter().chain(repo.remotes()?).collect();
    if let Some(remote) = remotes.iter().find(|remote| is_it(&remote.slug())) {
        return Ok(remote.clone());
    }
    let mut through_fork = None;
    for remote in &remotes {
        let repository = github.beside(&remote.slug()).repository().unwrap_or_default();
        if repository.full_name.as_deref().is_some_and(is_it) {
            return Ok(remote.clone());
        }
        if repository.parent().is_some_and(is_it) {
            through_fork.get_or_insert_with(|| remote.beside(&github.slug));
        }
    }
    let found = through_fork.or_else(|| remotes.into_iter().next());
    found.with_context(|| format!("no remote leads to {}", github.slug))
}
