//! Which forge a remote is on, and what its repository is called there.

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::git::{Address, Remote};
use crate::project::{ForgeKind, Forges};

/// One installation of a forge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub kind: ForgeKind,
    /// Its front page, with no slash at the end.
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepositoryAddress {
    pub site: Site,
    /// `owner/repository`. On GitLab the owner may be a group in a group.
    pub slug: String,
}

impl Site {
    /// None, if nothing tells which forge that host runs.
    pub fn of(address: &Address, forges: &Forges, context: &Context) -> Option<Self> {
        let entry = forges.entry_for(address);
        let kind = entry.map(|&(_, kind)| kind).or_else(|| guess(address, context))?;
        let named = entry.map(|(named, _)| named);
        let server =
            named.filter(|it| it.scheme.is_some() || address.scheme.is_none()).unwrap_or(address);
        let folder = match named {
            Some(named) if !named.path.is_empty() => &named.path,
            // With no subgroups, all before the owner is the site's.
            _ if kind == ForgeKind::Gitea && address.scheme.is_some() => {
                address.path.rsplitn(3, '/').nth(2).unwrap_or_default()
            }
            _ => "",
        };
        let url = format!("{}/{folder}", server.origin());
        Some(Self { kind, url: url.trim_end_matches('/').to_owned() })
    }

    pub(super) fn address(&self) -> Result<Address> {
        self.url.parse().with_context(|| format!("{:?} is no forge's address", self.url))
    }

    /// What the repository of `remote` would be called here.
    pub fn slug_of(&self, remote: &Remote) -> String {
        let with_subgroups = || {
            let (site, address) = (self.address().ok()?, remote.address()?);
            let below_site = address.below(&site.path).filter(|_| address.scheme.is_some());
            Some(below_site.unwrap_or(&address.path).to_owned())
        };
        let slug = (self.kind == ForgeKind::GitLab).then(with_subgroups).flatten();
        slug.unwrap_or_else(|| remote.owner_and_name())
    }

    pub fn repository(&self, slug: &str) -> RepositoryAddress {
        RepositoryAddress { site: self.clone(), slug: slug.to_owned() }
    }
}

impl RepositoryAddress {
    /// From the address of a repository on GitHub, or of one of its pages.
    pub fn on_github(url: &str) -> Result<Self> {
        let read = || {
            let address: Address = url.parse().ok()?;
            let mut parts = address.path.split('/');
            let slug = format!("{}/{}", parts.next()?, parts.next()?);
            Some(Self { site: Site { kind: ForgeKind::GitHub, url: address.origin() }, slug })
        };
        read().with_context(|| format!("{url:?} names no repository"))
    }
}

/// A guess is safe, since no token goes to a host for its name alone.
fn guess(address: &Address, context: &Context) -> Option<ForgeKind> {
    match address.host.split('.').next()? {
        "github" => Some(ForgeKind::GitHub),
        "gitlab" => Some(ForgeKind::GitLab),
        "gitea" | "forgejo" | "codeberg" => Some(ForgeKind::Gitea),
        _ => (glabs_own_host(context)? == address.host).then_some(ForgeKind::GitLab),
    }
}

/// The host that the caller's variables give `glab`.
pub(super) fn glabs_own_host(context: &Context) -> Option<String> {
    let mut named = ["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "GITLAB_API_HOST"].into_iter();
    let named = named.find_map(|name| context.environment.text(name))?;
    Some(named.rsplit("://").next()?.split([':', '/']).next()?.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::environment::Environment;
    use crate::progress::Unheard;

    #[test]
    fn the_setting_and_then_the_hosts_name_decide() {
        let forges = r#"{"git.test": "gitlab", "git.test:3000": "forgejo", "http://tea.test:8080/git": "gitea",
            "corp.test/lab": "gitlab", "gitlab.test": "github"}"#;
        let forges: Forges = serde_json::from_str(forges).unwrap();
        let mut environment = Environment::default();
        environment.set("HOME", "/home/me").set("GITLAB_HOST", "https://code.test:8443");
        let context = Context::new(environment, None, &Unheard).unwrap();
        let site = |remote: &str| {
            let site = Site::of(&remote.parse().unwrap(), &forges, &context);
            site.map(|it| format!("{} {}", it.kind, it.url)).unwrap_or_default()
        };
        for (remote, expected) in [
            ("https://git.test/a/b/c.git", "GitLab https://git.test"),
            ("http://git.test:3000/sub/a/b", "Gitea http://git.test:3000/sub"),
            ("git@tea.test:a/b.git", "Gitea http://tea.test:8080/git"),
            ("https://corp.test/lab/a/b/c", "GitLab https://corp.test/lab"),
            ("https://corp.test/label/a", ""),
            ("git@gitlab.test:a/b", "GitHub https://gitlab.test"),
            ("git@codeberg.org:a/b", "Gitea https://codeberg.org"),
            ("git@code.test:a/b", "GitLab https://code.test"),
            ("git@elsewhere.test:a/b", ""),
        ] {
            assert_eq!(site(remote), expected, "{remote}");
        }
    }
}
