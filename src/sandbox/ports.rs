//! The camp's ports: what serves on one inside a sandbox can be opened outside.
//!
//! Each command has a network of its own. Whichever holds a port outside tries them all.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use super::{inner_socket, relay};
use crate::store::{SandboxDir, atomic};

/// How soon it takes a port over from a command that has ended.
const RETRY: Duration = Duration::from_millis(500);

pub fn open(ports: Range<u16>, dir: &SandboxDir) {
    let (mut wanted, dir): (Vec<_>, _) = (ports.collect(), dir.clone());
    let mut take_free = move || {
        wanted.retain(|&port| {
            let (listener, dir) = (TcpListener::bind((Ipv4Addr::LOCALHOST, port)), dir.clone());
            let serve = move |client| forward(&client, port, &dir);
            listener.map(|listener| relay::serve_each(listener, serve)).is_err()
        });
        wanted.is_empty()
    };
    thread::spawn(move || {
        while !take_free() {
            thread::sleep(RETRY);
        }
    });
}

fn forward(client: &TcpStream, port: u16, dir: &SandboxDir) {
    let answers = |path: PathBuf| {
        let mut stream = inner_socket::connect(&path, port).ok()?;
        stream.read_exact(&mut [0]).ok().map(|()| stream)
    };
    if let Some(stream) = atomic::entries(&dir.sockets()).into_iter().flatten().find_map(answers) {
        relay::join(client, &stream);
    }
}
