//! The user's own proxy, through which ours goes on.

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Uri;
use percent_encoding::percent_decode_str;

use super::request::Request;
use crate::os::environment::Environment;
use crate::sandbox::addresses::Destination;

pub struct Upstream {
    pub address: Destination,
    /// With its line end. It is empty if the address has no login.
    pub login_header: String,
}

impl Upstream {
    /// The one that the caller's variables name for `request`, if any.
    pub fn for_request(
        Request { to, plain }: &Request,
        caller: &Environment,
    ) -> Result<Option<Self>> {
        let get = |name: &str| caller.text(name).or_else(|| caller.text(&name.to_uppercase()));
        if to.is_loopback() || is_exempt(&to.name, get("no_proxy").unwrap_or_default()) {
            return Ok(None);
        }
        let address = get(if plain.is_some() { "http_proxy" } else { "https_proxy" });
        address.map(|it| Self::parse(it).context("your own proxy is no http:// one")).transpose()
    }

    fn parse(address: &str) -> Option<Self> {
        let uri = address
            .parse::<Uri>()
            .ok()
            .filter(|it| matches!(it.scheme_str(), None | Some("http")))?;
        let login_header = uri.authority()?.as_str().rsplit_once('@').map(|(login, _)| {
            let login = BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<_>>());
            format!("Proxy-Authorization: Basic {login}\r\n")
        });
        Some(Self {
            address: Destination::of(&uri)?,
            login_header: login_header.unwrap_or_default(),
        })
    }
}

/// An entry of `no_proxy` stands for its subdomains too, and `*` for every host.
fn is_exempt(host: &str, no_proxy: &str) -> bool {
    no_proxy.split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']);
        let is_whole = |before: &str| before.is_empty() || before.ends_with('.');
        domain.is_empty() || host.strip_suffix(domain).is_some_and(is_whole)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_names_whole_domains() {
        for (no_proxy, expected) in [
            ("a.example", true),
            ("other, .example", true),
            ("*", true),
            ("ample", false),
            (" , ", false),
        ] {
            assert_eq!(is_exempt("a.example", no_proxy), expected, "{no_proxy}");
        }
    }
}
