//! The `forges` setting: which forge a host runs.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::git::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(extend("enum" = ["github", "gitlab", "gitea", "forgejo"])))]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    #[serde(alias = "forgejo")]
    Gitea,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(
    test,
    derive(schemars::JsonSchema),
    schemars(with = "BTreeMap<String, ForgeKind>", inline)
)]
#[serde(try_from = "BTreeMap<String, ForgeKind>")]
pub struct Forges(Vec<(Address, ForgeKind)>);

impl Forges {
    /// The closest entry for `address`. It has a scheme only if the user wrote one.
    pub fn entry_for(&self, address: &Address) -> Option<&(Address, ForgeKind)> {
        let fits = |(named, _): &&(Address, ForgeKind)| {
            let fits_on_web = named.port.is_none_or(|port| address.port == Some(port))
                && address.below(&named.path).is_some();
            named.host == address.host && (address.scheme.is_none() || fits_on_web)
        };
        self.0.iter().filter(fits).max_by_key(|(named, _)| (named.port, named.path.len()))
    }

    /// Whether `address` is named as a forge of this kind, and no other host is.
    pub fn is_the_only(&self, kind: ForgeKind, address: &Address) -> bool {
        let mut of_kind = self.0.iter().filter(|(_, its)| *its == kind);
        self.entry_for(address).is_some_and(|(_, its)| *its == kind)
            && of_kind.all(|(named, _)| named.host == address.host)
    }
}

impl TryFrom<BTreeMap<String, ForgeKind>> for Forges {
    type Error = Error;

    fn try_from(written: BTreeMap<String, ForgeKind>) -> Result<Self> {
        let read = |(key, kind): (String, ForgeKind)| {
            let address = if key.contains("://") {
                key.parse().ok().filter(|address: &Address| address.scheme.is_some())
            } else {
                format!("https://{key}").parse().ok().map(|it| Address { scheme: None, ..it })
            };
            let expected = || format!("{key:?} is neither a host nor a web address");
            Ok((address.with_context(expected)?, kind))
        };
        written.into_iter().map(read).collect::<Result<_>>().map(Self)
    }
}
