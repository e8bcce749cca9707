//! What the outer and the inner process say to each other.
//!
//! The inner one inherits a listening socket whose path only the outside can see. Each caller names a
//! port: one to be forwarded to, or [`CONTROL`].

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

use crate::os::socket;

/// The inner process answers with its listeners, and at last with how the command has ended. Each byte
/// that it gets asks it to end the command.
pub const CONTROL: u16 = 0;

/// The number by which the next child knows `file`.
pub fn inheritable(file: &impl AsFd) -> io::Result<RawFd> {
    fcntl_setfd(file, FdFlags::empty())?;
    Ok(file.as_fd().as_raw_fd())
}

pub fn connect(path: &Path, port: u16) -> io::Result<UnixStream> {
    let mut stream = socket::connect(path)?;
    stream.write_all(&port.to_be_bytes()).map(|()| stream)
}

pub fn wanted_port(mut stream: &UnixStream) -> io::Result<u16> {
    let mut port = [0; 2];
    stream.read_exact(&mut port).map(|()| u16::from_be_bytes(port))
}

/// A socket stays in the network where it was made, whoever holds it.
pub fn send_listener(stream: &UnixStream, listener: &TcpListener) -> io::Result<()> {
    let (mut space, sockets) = ([MaybeUninit::uninit(); 64], [listener.as_fd()]);
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&sockets));
    sendmsg(stream, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
    Ok(())
}

pub fn receive_listener(stream: &UnixStream) -> io::Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); 64];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    recvmsg(stream, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty())?;
    let socket = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    let socket = socket.ok_or(io::ErrorKind::UnexpectedEof)?;
    fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    Ok(socket.into())
}
