//! The sandbox's one way to the network: an HTTP proxy that goes only to listed hosts.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Uri;
use percent_encoding::percent_decode_str;

use super::addresses::Destination;
use super::hosts::Hosts;
use super::relay;
use crate::os::environment::Environment;

const LONGEST_HEAD: u64 = 64 << 10;
const MOST_HEADERS: usize = 200;
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Proxy {
    pub hosts: Hosts,
    /// It may name a proxy of the user's own.
    pub caller: Environment,
    pub on_refusal: Box<dyn Fn(Destination) + Send + Sync>,
}

#[derive(Debug, PartialEq)]
struct Request {
    to: Destination,
    /// None for a tunnel.
    plain: Option<PlainRequest>,
}

#[derive(Debug, PartialEq)]
struct PlainRequest {
    method: String,
    path: String,
    headers: Vec<u8>,
}

impl Proxy {
    pub fn serve(&self, mut client: TcpStream) {
        let _ = client.set_read_timeout(Some(PATIENCE));
        let mut reader = BufReader::new(&client);
        let request = read_head(&mut reader).and_then(|head| Request::parse(&head));
        let (status, why) = match request {
            Err(error) => ("400 Bad Request", format!("{error:#}")),
            Ok(Request { to, .. }) if !self.hosts.allow(&to) => {
                let why = format!("it is not in `sandbox.hosts`: {to}");
                (self.on_refusal)(to);
                ("403 Forbidden", why)
            }
            Ok(request) => match self.open(&request, reader.buffer(), &client) {
                Ok(server) => return relay::join(&client, &server),
                Err(error) => {
                    ("502 Bad Gateway", format!("cannot reach {}: {error:#}", request.to))
                }
            },
        };
        let body = format!("The sandbox of vx has refused this request, as {why}\n");
        let head =
            format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}", body.len());
        let _ = client.write_all(format!("{head}\r\n\r\n{body}").as_bytes());
    }

    /// Connects, and sends what the client has said so far, of which `early` came after the head.
    fn open(&self, request: &Request, early: &[u8], mut client: &TcpStream) -> Result<TcpStream> {
        let Request { to, plain } = request;
        let upstream = self.upstream(request)?;
        let mut server = match &upstream {
            Some((proxy, _)) => connect(proxy, true).context("your own proxy does not answer")?,
            None => connect(to, self.hosts.name(to))?,
        };
        let place = format!("{}:{}", to.name, to.port);
        match (plain, upstream) {
            (None, None) => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
            (None, Some((_, login))) => {
                write!(server, "CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n{login}\r\n")?
            }
            (Some(PlainRequest { method, path, headers }), upstream) => {
                let (origin, login) = upstream
                    .map(|(_, login)| (format!("http://{place}"), login))
                    .unwrap_or_default();
                // A second request on this connection might be meant for another host.
                let start =
                    format!("{method} {origin}{path} HTTP/1.1\r\n{login}Connection: close\r\n");
                server.write_all(&[start.as_bytes(), headers, b"\r\n"].concat())?;
            }
        }
        server.write_all(early)?;
        client.set_read_timeout(None)?;
        Ok(server)
    }

    /// The user's own proxy for `request`, if they have one, with the header that logs in there.
    fn upstream(&self, Request { to, plain }: &Request) -> Result<Option<(Destination, String)>> {
        let get =
            |name: &str| self.caller.text(name).or_else(|| self.caller.text(&name.to_uppercase()));
        let is_exempt = |name: &str| {
            let name = name.trim().trim_start_matches(['*', '.']);
            to.name
                .strip_suffix(name)
                .is_some_and(|it| name.is_empty() || it.is_empty() || it.ends_with('.'))
        };
        let mut exempt =
            get("no_proxy").unwrap_or_default().split(',').filter(|it| !it.trim().is_empty());
        let address = get(if plain.is_some() { "http_proxy" } else { "https_proxy" });
        let Some(address) = address.filter(|_| !to.is_loopback() && !exempt.any(is_exempt)) else {
            return Ok(None);
        };
        let uri =
            address.parse::<Uri>().ok().filter(|it| it.scheme_str().is_none_or(|it| it == "http"));
        let proxy =
            uri.as_ref().and_then(Destination::of).context("your own proxy is no http:// one")?;
        let login = uri.as_ref().and_then(|uri| uri.authority()?.as_str().rsplit_once('@'));
        let login = login.map(|(login, _)| {
            let login = BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<_>>());
            format!("Proxy-Authorization: Basic {login}\r\n")
        });
        Ok(Some((proxy, login.unwrap_or_default())))
    }
}

/// Whoever owns a name can point it at this machine or its cloud's metadata. So only one that `is_named`
/// in the list may lead there.
pub fn connect(to: &Destination, is_named: bool) -> io::Result<TcpStream> {
    let is_near = |address: &SocketAddr| {
        let ip = address.ip().to_canonical();
        let is_link_local = match ip {
            IpAddr::V4(it) => it.is_link_local(),
            IpAddr::V6(it) => it.is_unicast_link_local(),
        };
        // Only an address of this machine can be bound.
        is_link_local || ip.is_loopback() || UdpSocket::bind((ip, 0)).is_ok()
    };
    let mut connected =
        Err(io::Error::other("it leads to this machine, so it must be listed by name"));
    for address in
        (to.bare_name(), to.port).to_socket_addrs()?.filter(|it| is_named || !is_near(it))
    {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    connected
}

fn read_head(client: impl BufRead) -> Result<Vec<u8>> {
    let (mut client, mut head) = (client.take(LONGEST_HEAD), Vec::new());
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        ensure!(client.read_until(b'\n', &mut head)? > 0, "its head is cut off, or over 64 KiB");
    }
    Ok(head)
}

impl Request {
    fn parse(head: &[u8]) -> Result<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).context("it is no HTTP")?;
        let (method, target) = request.method.zip(request.path).context("it is no HTTP")?;
        let uri: Uri = target.parse().context("its address is none")?;
        let to = Destination::of(&uri).context("it names no host")?;
        if method == "CONNECT" {
            return Ok(Self { to, plain: None });
        }
        ensure!(uri.scheme_str() == Some("http"), "all but http:// needs CONNECT");
        let is_ours = |name: &str| name == "connection" || name.starts_with("proxy-");
        let headers = request.headers.iter().filter(|it| !is_ours(&it.name.to_ascii_lowercase()));
        let headers =
            headers.flat_map(|it| [it.name.as_bytes(), b": ", it.value, b"\r\n"].concat());
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let (method, path) = (method.to_owned(), format!("{}{query}", uri.path()));
        Ok(Self { to, plain: Some(PlainRequest { method, path, headers: headers.collect() }) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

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
            let to = Request::parse(head.as_bytes()).ok().map(|it| it.to.to_string());
            assert_eq!(to.as_deref(), host, "{line}");
        }
    }

    #[test]
    fn an_endless_head_is_refused() {
        assert!(read_head(BufReader::new(io::repeat(b'a'))).is_err());
    }

    proptest! {
        #![proptest_config(crate::fuzz::config())]

        #[test]
        fn any_host_that_is_taken_is_plain_text(target in "(http://)?[ -~]{0,24}", method in "GET|CONNECT") {
            if let Ok(request) = Request::parse(format!("{method} {target} HTTP/1.1\r\n\r\n").as_bytes()) {
                let is_plain = |it: char| it.is_ascii_alphanumeric() || ".-_:[]".contains(it);
                prop_assert!(request.to.to_string().chars().all(is_plain));
            }
        }
    }
}
