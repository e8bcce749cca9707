//! The sandbox's one way to the network: an HTTP proxy that goes only to listed hosts.

mod request;
mod upstream;

use std::io::{self, BufReader, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result};

use self::request::Request;
use self::upstream::Upstream;
use super::addresses::Destination;
use super::hosts::Hosts;
use super::relay;
use crate::os::environment::Environment;

/// For each read of a request's head, and for each try to connect.
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Proxy {
    pub hosts: Hosts,
    /// It may name a proxy of the user's own.
    pub caller: Environment,
    pub on_refusal: Box<dyn Fn(Destination) + Send + Sync>,
}

impl Proxy {
    pub fn serve(&self, mut client: TcpStream) {
        let _ = client.set_read_timeout(Some(TIMEOUT));
        let mut reader = BufReader::new(&client);
        let (status, why) = match Request::read(&mut reader) {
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
        let upstream = Upstream::for_request(request, &self.caller)?;
        let mut server = match &upstream {
            Some(proxy) => {
                connect(&proxy.address, true).context("your own proxy does not answer")?
            }
            None => connect(&request.to, self.hosts.allow_by_name(&request.to))?,
        };
        match (upstream, &request.plain) {
            (Some(proxy), _) => server.write_all(&request.head_for_proxy(&proxy.login_header))?,
            (None, Some(plain)) => server.write_all(&plain.head_for_server())?,
            (None, None) => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
        }
        server.write_all(early)?;
        client.set_read_timeout(None)?;
        Ok(server)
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
    let addresses = (to.bare_name(), to.port).to_socket_addrs()?;
    let mut connected =
        Err(io::Error::other("it leads to this machine, so it must be listed by name"));
    for address in addresses.filter(|it| is_named || !is_near(it)) {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT));
    }
    connected
}
