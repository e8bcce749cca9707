//! Joining two connections.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustix::net::{Shutdown, shutdown};

/// Hands each connection to `serve`, on a thread of its own, and returns at once.
pub fn serve_each(listener: TcpListener, serve: impl Fn(TcpStream) + Send + Sync + 'static) {
    let serve = Arc::new(serve);
    thread::spawn(move || {
        for client in listener.incoming() {
            let serve = serve.clone();
            let spawn = |client| thread::Builder::new().spawn(move || serve(client));
            if client.and_then(spawn).is_err() {
                // It is out of descriptors or threads, until some connection ends.
                thread::sleep(Duration::from_millis(100));
            }
        }
    });
}

/// Passes bytes both ways, until both sides have finished or one has failed.
pub fn join(one: &impl AsFd, other: &impl AsFd) {
    let pass = |from: BorrowedFd, to: BorrowedFd| {
        // On a Unix socket there is no such delay to turn off.
        let _ = rustix::net::sockopt::set_tcp_nodelay(to, true);
        let _ = shutdown(to, if copy(from, to).is_ok() { Shutdown::Write } else { Shutdown::Both });
    };
    let (one, other) = (one.as_fd(), other.as_fd());
    thread::scope(|scope| {
        if thread::Builder::new().spawn_scoped(scope, || pass(one, other)).is_ok() {
            pass(other, one);
        }
    });
}

/// By way of a pipe, the bytes never leave the kernel.
#[cfg(target_os = "linux")]
fn copy(from: BorrowedFd, to: BorrowedFd) -> io::Result<()> {
    use rustix::io::retry_on_intr;
    use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

    const PIECE: usize = 256 << 10;
    let (outlet, inlet) = io::pipe()?;
    // A smaller pipe is only slower.
    let _ = fcntl_setpipe_size(&inlet, PIECE);
    let shift =
        |from, to, most| retry_on_intr(|| splice(from, None, to, None, most, SpliceFlags::MOVE));
    while let mut left @ 1.. = shift(from, inlet.as_fd(), PIECE)? {
        while left > 0 {
            left -= shift(outlet.as_fd(), to, left)?;
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn copy(from: BorrowedFd, to: BorrowedFd) -> io::Result<()> {
    let file = |socket: BorrowedFd| socket.try_clone_to_owned().map(std::fs::File::from);
    io::copy(&mut file(from)?, &mut file(to)?).map(drop)
}
