//! Remotes: which one a branch belongs to, and the three things that `vx` does over the network.

use anyhow::{Context, Result};

use super::address::Address;
use crate::git::program::Run;
use crate::git::{BranchName, CommitId, Repo};
use crate::os::shell;
use crate::secrets;

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    url: String,
    /// What git is to be given: its name, or its address if git has no name for it.
    argument: String,
}

impl Remote {
    fn named(name: &str, url: &str) -> Self {
        Self { name: name.into(), url: url.into(), argument: name.into() }
    }

    /// What a user would give git for it.
    pub fn as_argument(&self) -> String {
        shell::quote(secrets::without_logins(&self.argument))
    }

    /// None, for a folder.
    pub fn address(&self) -> Option<Address> {
        self.url.parse().ok()
    }

    /// The repository `slug` on the same host, reached in the same way. This one is `own_slug` there.
    pub fn beside(&self, own_slug: &str, slug: &str) -> Self {
        let host = self.url.rfind(own_slug).map_or("", |at| &self.url[..at]);
        let url = format!("{host}{slug}.git");
        Self { name: slug.into(), argument: url.clone(), url }
    }

    /// The end of its address: `owner/repository`.
    pub fn owner_and_name(&self) -> String {
        let path = self.url.trim_end_matches('/').trim_end_matches(".git");
        let mut parts = path.rsplit(['/', ':']);
        let (name, owner) = (parts.next().unwrap_or(""), parts.next().unwrap_or(""));
        format!("{owner}/{name}")
    }
}

impl Repo {
    pub fn remotes(&self) -> Result<Vec<Remote>> {
        let (names, config) = (self.git().command(["remote"]).text()?, self.config()?);
        let remote = |name: &str| {
            let url = config.get(&format!("remote.{name}.url"))?;
            Some(Remote::named(name, url))
        };
        Ok(names.lines().filter_map(remote).collect())
    }

    /// The one of `remotes` to which `git push` would send `branch`, or else the only one.
    pub fn push_remote(&self, remotes: &[Remote], branch: &BranchName) -> Result<Option<Remote>> {
        let config = self.config()?;
        let keys = [
            format!("branch.{branch}.pushremote"),
            "remote.pushdefault".to_owned(),
            format!("branch.{branch}.remote"),
        ];
        let mut names = keys.iter().filter_map(|key| config.get(key)).chain(["origin"]);
        let chosen = names.find_map(|name| remotes.iter().find(|remote| remote.name == name));
        Ok(chosen.or(remotes.first().filter(|_| remotes.len() == 1)).cloned())
    }

    /// The first of `remotes` for which `remote.NAME.<key>` is set.
    pub fn remote_marked<'r>(
        &self,
        remotes: &'r [Remote],
        key: &str,
    ) -> Result<Option<&'r Remote>> {
        let config = self.config()?;
        Ok(remotes.iter().find(|it| config.get(&format!("remote.{}.{key}", it.name)).is_some()))
    }

    /// The name on a remote of the branch that `branch` follows, or else its own.
    pub fn upstream_name(&self, branch: &BranchName) -> Result<BranchName> {
        let merge = self.config()?.get(&format!("branch.{branch}.merge"));
        let name = merge.and_then(|merge| merge.strip_prefix("refs/heads/")?.parse().ok());
        Ok(name.unwrap_or_else(|| branch.clone()))
    }

    /// The full name of the ref that `branch` follows.
    pub fn upstream_ref(&self, branch: &BranchName) -> Result<Option<String>> {
        if self.config()?.get(&format!("branch.{branch}.merge")).is_none() {
            return Ok(None);
        }
        let asked = ["for-each-ref", "--format=%(upstream)", &branch.reference()];
        Ok(Some(self.git().command(asked).text()?).filter(|name| !name.is_empty()))
    }

    /// Where the branch that `branch` follows is, as last fetched.
    pub fn upstream_tip(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        self.upstream_ref(branch)?.map_or(Ok(None), |name| self.resolve(&name))
    }

    /// For a name such as `origin/4.x` that has been fetched, the branch's name on that remote.
    pub fn name_on_remote(&self, fetched: &BranchName) -> Result<Option<BranchName>> {
        if self.fetched_tip(fetched)?.is_none() {
            return Ok(None);
        }
        let fetched = fetched.to_string();
        let rest = |remote: &Remote| fetched.strip_prefix(&remote.name)?.strip_prefix('/');
        Ok(self.remotes()?.iter().find_map(|remote| rest(remote)?.parse().ok()))
    }

    /// Where `origin/4.x` is, as last fetched.
    pub fn fetched_tip(&self, fetched: &BranchName) -> Result<Option<CommitId>> {
        self.resolve(&format!("refs/remotes/{fetched}"))
    }

    /// The name under which some remote's `branch` has been fetched.
    pub fn fetched_as(&self, branch: &BranchName) -> Result<Option<BranchName>> {
        let names = self.remotes()?.into_iter().map(|remote| format!("{}/{branch}", remote.name));
        let mut names = names.filter_map(|name| name.parse().ok());
        Ok(names.find(|name| self.fetched_tip(name).is_ok_and(|tip| tip.is_some())))
    }

    /// Makes the local `branch`, which follows `fetched`.
    pub fn track(&self, branch: &BranchName, fetched: &BranchName) -> Result<()> {
        let mut command = self.git().command(["branch", "--quiet", "--track", "--"]);
        command.args([branch.to_string(), format!("refs/remotes/{fetched}")]).run()
    }

    /// Asks `remote` where a ref is now.
    pub fn remote_tip(&self, remote: &Remote, reference: &str) -> Result<Option<CommitId>> {
        let listed = self.git().command(["ls-remote", "--", &remote.argument, reference]).text();
        let listed = listed.with_context(|| format!("cannot reach the remote {}", remote.name))?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        refs.find(|(_, name)| *name == reference).map(|(id, _)| id.parse()).transpose()
    }

    /// Fetches one ref, and gives its commit.
    pub fn fetch(&self, remote: &Remote, reference: &str) -> Result<Option<CommitId>> {
        let Some(tip) = self.remote_tip(remote, reference)? else { return Ok(None) };
        let mut fetch =
            self.git().command(["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"]);
        fetch.args(["--", &remote.argument, reference]).run()?;
        Ok(Some(tip))
    }

    /// Sets `branch` on `remote` to `commit`, but only if it is at `lease` there, or with no lease
    /// is not there at all.
    pub fn push(
        &self,
        remote: &Remote,
        (branch, commit): (&BranchName, CommitId),
        lease: Option<CommitId>,
    ) -> Result<()> {
        let (reference, lease) =
            (branch.reference(), lease.map(|commit| commit.to_string()).unwrap_or_default());
        let mut push = self.git().command(["push", "--quiet", "--no-follow-tags"]);
        push.arg(format!("--force-with-lease={reference}:{lease}"));
        push.args(["--", &remote.argument, &format!("{commit}:{reference}")]).run()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_gives_the_same_slug() {
        for url in ["git@host:acme/app.git", "https://host/acme/app/", "ssh://git@host:22/acme/app"]
        {
            let remote = Remote::named("origin", url);
            assert_eq!(remote.owner_and_name(), "acme/app");
            assert_eq!(
                remote.beside(&remote.owner_and_name(), "me/fork").url.split_once("me/fork.git"),
                url.split_once("acme").map(|(host, _)| (host, ""))
            );
        }
    }
}
