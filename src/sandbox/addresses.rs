//! Hosts and ports, and finding them in the settings of other programs, whatever their format.

use std::fmt;
use std::net::IpAddr;

use http::Uri;

use crate::project::HostPattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    /// In lower case, and an IPv6 address in brackets.
    pub name: String,
    pub port: u16,
}

impl Destination {
    pub fn of(uri: &Uri) -> Option<Self> {
        let HostPattern { name, .. } = uri.host()?.trim_end_matches('.').parse().ok()?;
        let usual = if uri.scheme_str() == Some("http") { 80 } else { 443 };
        (!name.contains('*') && name.len() < 256)
            .then(|| Self { name, port: uri.port_u16().unwrap_or(usual) })
    }

    pub fn bare_name(&self) -> &str {
        self.name.trim_matches(['[', ']'])
    }

    pub fn is_loopback(&self) -> bool {
        self.name == "localhost"
            || self.bare_name().parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }
}

/// As the setting `sandbox.hosts` takes it.
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            80 | 443 => f.write_str(&self.name),
            port => write!(f, "{}:{port}", self.name),
        }
    }
}

/// The host of each web address in `text`, with the [key before it](key_before).
pub fn addresses_in(text: &str) -> impl Iterator<Item = (String, Destination)> {
    text.match_indices("http").filter_map(|(at, _)| {
        let mut words = text[at..].split(|it: char| "\"',|<".contains(it) || it.is_whitespace());
        let address =
            words.next().filter(|it| it.starts_with("http://") || it.starts_with("https://"));
        Some((key_before(&text[..at]), Destination::of(&address?.parse().ok()?)?))
    })
}

/// The last letters of `text`, in lower case. So `"base_url": "` and `baseURL = '` both end in `baseurl`.
pub fn key_before(text: &str) -> String {
    let letters: Vec<_> = text.bytes().rev().take(40).filter(u8::is_ascii_alphabetic).collect();
    letters.iter().rev().map(|it| char::from(it.to_ascii_lowercase())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_found_in_any_format() {
        let text = "{\"baseURL\": \"http://127.0.0.1:9/v1\"}\nindex='sparse+https://me:pw@A.example/x'\n\
                    https://b.example,direct http://[::1] httpd https://${HOST}/";
        let found: Vec<_> = addresses_in(text).collect();
        let hosts: Vec<_> = found.iter().map(|(_, host)| host.to_string()).collect();
        assert_eq!(hosts, ["127.0.0.1:9", "a.example", "b.example", "[::1]"]);
        assert_eq!(found[0].0, "baseurl");
    }
}
