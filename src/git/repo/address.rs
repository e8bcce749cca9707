//! Where on the network a repository is.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

/// A URL, or git's `user@host:path`. It keeps no login.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// `http` or `https`. None for SSH, whose port says nothing of the web server's.
    pub scheme: Option<&'static str>,
    pub host: String,
    pub port: Option<u16>,
    /// With no slash at either end, and no `.git`.
    pub path: String,
}

impl Address {
    /// `https://host:port`.
    pub fn origin(&self) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{}{port}", self.scheme.unwrap_or("https"), self.host)
    }

    /// The rest of its path, if that begins with the folder `prefix`.
    pub fn below(&self, prefix: &str) -> Option<&str> {
        let rest = self.path.strip_prefix(prefix)?;
        if prefix.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (scheme, (authority, path)) = match text.split_once("://") {
            Some((scheme, rest)) => (
                ["http", "https"].into_iter().find(|web| web.eq_ignore_ascii_case(scheme)),
                rest.split_once('/').unwrap_or((rest, "")),
            ),
            None => (None, text.split_once(':').context("it names no host")?),
        };
        ensure!(!authority.contains('/'), "it names no host");
        let authority: http::uri::Authority = authority.parse().context("it names no host")?;
        let path = path.split(['?', '#']).next().unwrap_or_default().trim_matches('/');
        Ok(Self {
            scheme,
            host: authority.host().to_ascii_lowercase(),
            port: scheme.and(authority.port_u16()),
            path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_remote_gives_its_web_server_and_its_path() {
        let read = |text: &str| text.parse().ok().map(|it: Address| (it.origin(), it.path));
        for (text, origin, path) in [
            ("git@Example.com:a/b/c.git", "https://example.com", "a/b/c"),
            ("ssh://git@example.com:2222/a/b.git/", "https://example.com", "a/b"),
            ("http://me:secret@localhost:3000/a/b", "http://localhost:3000", "a/b"),
            ("https://example.com/a/b/issues/1#note", "https://example.com", "a/b/issues/1"),
        ] {
            assert_eq!(read(text), Some((origin.into(), path.into())), "{text}");
        }
        assert_eq!(["../a.git", "/srv/a:b", "file:///srv/a"].map(read), [None, None, None]);
    }
}
