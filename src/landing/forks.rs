//! Which repository takes a pull request and which its branch, however the project was forked or moved.

use std::path::Path;

use anyhow::{Context as _, Result};

use crate::context::Context;
use crate::forge::{self, Forge, Repository, RepositoryAddress, Site, Trouble};
use crate::git::{BranchName, Remote, Repo};
use crate::project::{ForgeKind, Settings};
use crate::refusal::refusal;

/// `remote.NAME.<this>` chooses that remote's repository for pull requests, as `gh` does with its own key.
const CHOSEN: &str = "vx-resolved";

/// The repository that takes the project's pull requests. This proves the login.
pub fn destination<'a>(
    repo: &Repo,
    checkout: &Path,
    base: &BranchName,
    context: &Context<'a>,
) -> Result<Box<dyn Forge + 'a>> {
    let remotes = repo.remotes()?;
    let (own, is_chosen) = own_repository(repo, &remotes, checkout, base, context)?;
    let forge = forge::open(&own, context)?;
    let repository = forge
        .repository(&own.slug)
        .with_context(|| format!("cannot find {} on {}", own.slug, own.site.url))?;
    // An upstream that is itself a fork was chosen by its remote's name.
    let (Some(parent), [only], false) = (&repository.parent, &remotes[..], is_chosen) else {
        return forge::reopen(forge, &own.site.repository(&repository.slug), context);
    };
    let choosing = match own.site.kind {
        ForgeKind::GitHub => format!("gh repo set-default {}", own.slug),
        _ => format!("git config remote.{}.{CHOSEN} base", only.name),
    };
    context.progress.warn(&format!(
        "{} is a fork, so the pull request goes to {parent}; `{choosing}` keeps them in the fork",
        own.slug
    ));
    forge::open(&own.site.repository(parent), context)
}

fn push_remote(repo: &Repo, remotes: &[Remote], base: &BranchName) -> Result<Remote> {
    repo.push_remote(remotes, base)?.with_context(|| {
        refusal!("the project has no remote to push to")
            .hint("add one with `git remote add origin URL`, or choose one as `remote.pushDefault`")
    })
}

/// The repository that the checkout stands for, and whether the user has chosen that.
fn own_repository(
    repo: &Repo,
    remotes: &[Remote],
    checkout: &Path,
    base: &BranchName,
    context: &Context,
) -> Result<(RepositoryAddress, bool)> {
    let usual = &push_remote(repo, remotes, base)?;
    let forges = Settings::forges(&context.home)?;
    let site_of = |remote: &Remote| Site::of(&remote.address()?, &forges, context);
    let site = match site_of(usual) {
        Some(site) if site.kind != ForgeKind::GitHub => site,
        known => {
            let found = forge::default_of_gh(checkout, context);
            let found =
                found.map_err(|error| not_on_github(error, usual, known.is_some(), context))?;
            return Ok((found, repo.remote_marked(remotes, "gh-resolved")?.is_some()));
        }
    };
    let chosen =
        repo.remote_marked(remotes, CHOSEN)?.or(repo.remote_marked(remotes, "glab-resolved")?);
    let upstream = remotes.iter().filter(|remote| remote.name == "upstream");

    let remote = chosen.into_iter().chain(upstream).find(|it| site_of(it).as_ref() == Some(&site));
    Ok((site.repository(&site.slug_of(remote.unwrap_or(usual))), chosen.is_some()))
}

/// A host that nothing tells of may be a GitHub Enterprise, which only `gh` knows.
fn not_on_github(
    error: anyhow::Error,
    remote: &Remote,
    is_github: bool,
    context: &Context,
) -> anyhow::Error {
    let login = "`gh auth status` tells whether you are logged in, and `gh auth login` logs in";
    match remote.address().filter(|_| !is_github) {
        Some(address) => error.context(
            refusal!("cannot tell which forge {} is", address.host)
                .hint(format!(
                    r#"name it in {}: `"forges": {{ "{}": "gitea" }}`, or "gitlab""#,
                    context.home.settings().display(),
                    address.host
                ))
                .hint(format!("if it is a GitHub, {login}")),
        ),
        None if context.which("gh").is_none() => error,
        None => error.context(refusal!("`gh` cannot find this project on GitHub").hint(login)),
    }
}

/// The remote that gets the branch, and its slug today. That is the one which `base` is pushed to,
/// unless the user may push only to a fork of it.
pub fn source(repo: &Repo, forge: &dyn Forge, base: &BranchName) -> Result<(Remote, String)> {
    let mut remotes = repo.remotes()?;
    let usual = push_remote(repo, &remotes, base)?;
    let repository = look_up(forge, &usual)?;
    if repository.may_push == Some(false) {
        remotes.sort_by_key(|remote| remote.name != "origin");
        for remote in remotes {
            let fork = look_up(forge, &remote)?;
            if fork.may_push != Some(false) && fork.parent.as_ref() == Some(&repository.slug) {
                return Ok((remote, fork.slug));
            }
        }
    }
    Ok((usual, repository.slug))
}

/// The remote that is the repository `slug`. In the clone of a fork, its parent has none with a name.
pub fn remote_of(repo: &Repo, forge: &dyn Forge, slug: &str, base: &BranchName) -> Result<Remote> {
    let site = &forge.address().site;
    let is_it = |other: &str| other.eq_ignore_ascii_case(slug);
    let mut remotes = repo.remotes()?;
    if let Some(usual) = repo.push_remote(&remotes, base)? {
        remotes.sort_by_key(|remote| remote.name != usual.name);
    }
    if let Some(remote) = remotes.iter().find(|remote| is_it(&site.slug_of(remote))) {
        return Ok(remote.clone());
    }
    let mut on_site = None;
    for remote in &remotes {
        let repository = look_up(forge, remote)?;
        if is_it(&repository.slug) {
            return Ok(remote.clone());
        }
        if repository.parent.is_some() || repository.may_push.is_some() {
            on_site.get_or_insert_with(|| remote.beside(&site.slug_of(remote), slug));
        }
    }
    let only_way = remotes.into_iter().next().filter(|_| is_it(&forge.address().slug));
    on_site.or(only_way).with_context(|| format!("no remote leads to {slug}"))
}

/// A remote need not be on the forge at all.
fn look_up(forge: &dyn Forge, remote: &Remote) -> Result<Repository> {
    let slug = forge.address().site.slug_of(remote);
    match forge.repository(&slug) {
        Err(error) if !error.is::<Trouble>() => {
            Ok(Repository { slug, parent: None, may_push: None, is_own: false })
        }
        found => found,
    }
}
