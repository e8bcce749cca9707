//! The first process in a sandbox. It opens the ways in and out, and runs the command.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::{Context, Result};
use nix::sys::signal::SigSet;
use rustix::io::{FdFlags, fcntl_setfd};

use super::variables::meant_for_inside;
use super::{inner_socket, relay};
use crate::exec::{End, Invocation};
use crate::os::environment::Environment;
use crate::os::processes::{self, Signal};
use crate::os::socket;

/// Blocked on the way in, or they would end the sandbox before its command could tidy up.
pub(super) const COMMANDS_SIGNALS: [Signal; 3] = [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM];

/// `listener` is inherited. The outer process gets whatever connects to one of `ports`.
pub fn run(
    listener: RawFd,
    ports: &[u16],
    command: &[OsString],
    (folder, wrapped): (&Path, &Environment),
) -> Result<()> {
    // SAFETY: the outer process has opened it for this one, in which nothing else uses it.
    #[expect(unsafe_code)]
    let listener = unsafe { UnixListener::from_raw_fd(listener) };
    fcntl_setfd(&listener, FdFlags::CLOEXEC)?;
    let (sender, controls) = mpsc::channel();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            match inner_socket::wanted_port(&stream) {
                Ok(inner_socket::CONTROL) => drop(sender.send(stream)),
                Ok(port) => drop(thread::Builder::new().spawn(move || forward(&stream, port))),
                Err(_) => {}
            }
        }
    });
    let control = controls.recv()?;
    for &port in ports {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))?;
        inner_socket::send_listener(&control, &listener)?;
    }

    // Unlike a signal that is ignored, one that is caught reaches the command as usual.
    for signal in COMMANDS_SIGNALS {
        signal_hook::flag::register(signal as i32, Arc::default())?;
    }
    SigSet::from_iter(COMMANDS_SIGNALS).thread_unblock()?;
    let (program, args) = command.split_first().context("there is no command")?;
    let mut invocation = Invocation::new(program, args, folder, &Environment::default());
    invocation.environment = meant_for_inside(wrapped);
    let (sender, ended) = mpsc::channel();
    let pid = invocation.start_on_terminal(move |end| sender.send(end).unwrap_or_default())?;
    let mut orders = control.try_clone()?;
    thread::spawn(move || {
        while orders.read_exact(&mut [0]).is_ok() {
            processes::signal(pid, Signal::SIGTERM);
        }
        processes::signal(pid, Signal::SIGKILL);
    });
    let end: End = ended.recv()?;
    Ok(socket::send(&control, &end)?)
}

fn forward(mut stream: &UnixStream, port: u16) {
    let loopback: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    if let Some(server) = loopback.into_iter().find_map(|it| TcpStream::connect((it, port)).ok())
        && stream.write_all(&[0]).is_ok()
    {
        relay::join(stream, &server);
    }
}
