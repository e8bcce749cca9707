//! Reading what a sandbox asks of the proxy, and wording it for the next hop.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use http::Uri;

use crate::sandbox::addresses::Destination;

const LONGEST_HEAD: u64 = 64 << 10;
const MOST_HEADERS: usize = 200;

pub struct Request {
    pub to: Destination,
    /// None for a tunnel.
    pub plain: Option<PlainRequest>,
}

pub struct PlainRequest {
    method: String,
    path: String,
    headers: Vec<u8>,
}

impl Request {
    /// Reads no further than the end of its head.
    pub fn read(client: impl BufRead) -> Result<Self> {
        let (mut client, mut head) = (client.take(LONGEST_HEAD), Vec::new());
        while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
            ensure!(
                client.read_until(b'\n', &mut head)? > 0,
                "its head is cut off, or over 64 KiB"
            );
        }
        Self::parse(&head)
    }

    fn parse(head: &[u8]) -> Result<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).context("it is not HTTP")?;
        let (method, target) = request.method.zip(request.path).context("it is not HTTP")?;
        let uri: Uri = target.parse().context("its address is not valid")?;
        let to = Destination::of(&uri).context("it names no host")?;
        if method == "CONNECT" {
            return Ok(Self { to, plain: None });
        }
        ensure!(uri.scheme_str() == Some("http"), "all but http:// needs CONNECT");
        let headers = request.headers.iter().filter(|it| !is_for_proxy(it.name));
        let headers =
            headers.flat_map(|it| [it.name.as_bytes(), b": ", it.value, b"\r\n"].concat());
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let (method, path) = (method.to_owned(), format!("{}{query}", uri.path()));
        Ok(Self { to, plain: Some(PlainRequest { method, path, headers: headers.collect() }) })
    }

    /// The same request to another proxy. `login` is a whole header, or empty.
    pub fn head_for_proxy(&self, login: &str) -> Vec<u8> {
        let host = format!("{}:{}", self.to.name, self.to.port);
        match &self.plain {
            Some(plain) => plain.head(&format!("http://{host}"), login),
            None => format!("CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n{login}\r\n").into(),
        }
    }
}

impl PlainRequest {
    pub fn head_for_server(&self) -> Vec<u8> {
        self.head("", "")
    }

    fn head(&self, origin: &str, login: &str) -> Vec<u8> {
        let Self { method, path, headers } = self;
        // A second request on this connection might be meant for another host.
        let start = format!("{method} {origin}{path} HTTP/1.1\r\n{login}Connection: close\r\n");
        [start.as_bytes(), headers, b"\r\n"].concat()
    }
}

fn is_for_proxy(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    header == "connection" || header.starts_with("proxy-")
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufReader};

    use proptest::prelude::*;

    use super::*;
    use crate::fuzz::{config, jumble, one_of};

    /// The head of a request, with odd pieces anywhere in it.
    fn head() -> impl Strategy<Value = String> {
        let odd = || {
            let pieces =
                jumble(&["a", ":", "/", "?", "@", "#", "%0a", " ", "\t", "\r", "\n", "\0", "é"]);
            prop_oneof![7 => Just(String::new()), 1 => pieces]
        };
        let end = || one_of(&["\r\n", "\n"]);
        let name = one_of(&["Host", "CONNECTION", "Proxy-Authorization", "proxy-connection", "X"]);
        let header = (name, odd(), odd(), end())
            .prop_map(|(name, a, b, end)| format!("{name}{a}: v{b}{end}"));
        let start =
            one_of(&["GET http://a.example", "POST http://me@[::1]:8/b?c", "CONNECT a.example:1"]);
        (start, odd(), prop::collection::vec(header, 0..4), end()).prop_map(
            |(start, odd, headers, end)| {
                format!("{start}{odd} HTTP/1.1{end}{}{end}", headers.concat())
            },
        )
    }

    #[test]
    fn the_host_that_is_judged_is_the_one_that_is_reached() {
        for (line, host) in [
            ("CONNECT Example.com.:443", Some("example.com")),
            ("CONNECT [::1]:8", Some("[::1]:8")),
            ("GET http://pypi.org@other.example:81/pypi.org", Some("other.example:81")),
            ("GET https://example.com/", None),
            ("GET /only/a/path", None),
            ("CONNECT *.example.com:443", None),
        ] {
            let head = format!("{line} HTTP/1.1\r\nHost: pypi.org\r\n\r\n");
            let to = Request::read(head.as_bytes()).ok().map(|it| it.to.to_string());
            assert_eq!(to.as_deref(), host, "{line}");
        }
    }

    #[test]
    fn an_endless_head_is_refused() {
        assert!(Request::read(BufReader::new(io::repeat(b'a'))).is_err());
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn any_host_that_is_taken_is_plain_text(target in "(http://)?[ -~]{0,24}", method in "GET|CONNECT") {
            if let Ok(request) = Request::read(format!("{method} {target} HTTP/1.1\r\n\r\n").as_bytes()) {
                let is_plain = |it: char| it.is_ascii_alphanumeric() || ".-_:[]".contains(it);
                prop_assert!(request.to.to_string().chars().all(is_plain));
            }
        }

        #[test]
        fn what_is_passed_on_is_one_request_for_the_same_host_without_our_headers(head in head()) {
            let Ok(request) = Request::read(head.as_bytes()) else { return Ok(()) };
            let passed_on = request.head_for_proxy("");
            let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut parsed = httparse::Request::new(&mut headers);
            prop_assert_eq!(parsed.parse(&passed_on)?, httparse::Status::Complete(passed_on.len()));
            let ours = parsed.headers.iter().filter(|it| is_for_proxy(it.name));
            prop_assert!(ours.map(|it| it.value).eq(request.plain.iter().map(|_| b"close")));
            prop_assert_eq!(Request::read(&*passed_on).unwrap().to, request.to);
        }
    }
}
