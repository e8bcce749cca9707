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
    (checkout, base): (&Path, &BranchName),
    context: &Context<'a>,
) -> Result<Box<dyn Forge + 'a>> {
    let (own, is_chosen) = own_repository(repo, checkout, &push_remote(repo, base)?, context)?;
    let repository = forge::open(&own, context)?.repository(&own.slug);
    let repository =
        repository.with_context(|| format!("cannot find {} on {}", own.slug, own.site.url))?;
    // An upstream that is itself a fork was chosen by its remote's name.
    let remotes = repo.remotes()?;
    let (Some(parent), [only], false) = (&repository.parent, &remotes[..], is_chosen) else {
        return forge::open(&own.site.repository(&repository.slug), context);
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

pub fn push_remote(repo: &Repo, base: &BranchName) -> Result<Remote> {
    repo.push_remote(base)?.with_context(|| {
        refusal!("the project has no remote to push to")
            .hint("add one with `git remote add origin URL`, or choose one as `remote.pushDefault`")
    })
}

/// The one that the checkout means, and whether the user has chosen that.
fn own_repository(
    repo: &Repo,
    checkout: &Path,
    usual: &Remote,
    context: &Context,
) -> Result<(RepositoryAddress, bool)> {
    let forges = Settings::forges(&context.home)?;
    let site_of = |remote: &Remote| Site::of(&remote.address()?, &forges, context);
    let site = match site_of(usual) {
        Some(site) if site.kind != ForgeKind::GitHub => site,
        known => {
            let found = forge::default_of_gh(checkout, context);
            let found =
                found.map_err(|error| not_on_github(error, usual, known.is_some(), context))?;
            return Ok((found, repo.remote_marked("gh-resolved")?.is_some()));
        }
    };
    let chosen = repo.remote_marked(CHOSEN)?.or(repo.remote_marked("glab-resolved")?);
    let upstream = repo.remotes()?.into_iter().filter(|remote| remote.name == "upstream");
    let is_chosen = chosen.is_some();
    let remote = chosen.into_iter().chain(upstream).find(|it| site_of(it).as_ref() == Some(&site));
    Ok((site.repository(&site.slug_of(remote.as_ref().unwrap_or(usual))), is_chosen))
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

/// Where the branch goes, and the slug of that today: `usual`, unless the user may push only to a fork of it.
pub fn source(repo: &Repo, forge: &dyn Forge, usual: Remote) -> Result<(Remote, String)> {
    let repository = look_up(forge, &usual)?;
    if repository.may_push == Some(false) {
        let mut remotes = repo.remotes()?;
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
    let remotes: Vec<_> = repo.push_remote(base)?.into_iter().chain(repo.remotes()?).collect();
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
