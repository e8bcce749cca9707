//! Unix sockets at paths of any length, carrying one JSON value a line.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    by_short_path(path, UnixListener::bind_addr)
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, UnixStream::connect_addr)
}

/// A socket's address holds about 100 bytes. A longer path is reached through a temporary link.
fn by_short_path<T>(path: &Path, open: impl FnOnce(&SocketAddr) -> io::Result<T>) -> io::Result<T> {
    if let Ok(address) = SocketAddr::from_pathname(path) {
        return open(&address);
    }
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let scratch = tempfile::tempdir_in("/tmp")?;
    let link = scratch.path().join("l");
    symlink(folder, &link)?;
    open(&SocketAddr::from_pathname(link.join(name))?)
}

pub fn send(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    stream.write_all(&line)
}

/// What the other end sends, until it closes or sends something else.
pub fn receive<T: DeserializeOwned>(stream: &UnixStream) -> impl Iterator<Item = T> {
    receive_from(BufReader::new(stream))
}

/// As [`receive`], and leaves in `reader` what comes after the last value that is taken.
pub fn receive_from<T: DeserializeOwned>(reader: impl Read) -> impl Iterator<Item = T> {
    serde_json::Deserializer::from_reader(reader).into_iter().map_while(Result::ok)
}
