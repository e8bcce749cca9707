//! The server's own process.

use std::fs::File;
use std::io;
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use axum::serve::ListenerExt;

use super::state::Server;
use super::{remove_server_files, routes};
use crate::context::Context;
use crate::forum::review::Review;
use crate::store::Lock;

/// Serves on the socket that came as stdout, under the lock that came as stdin, until idle.
pub fn run(context: &Context) -> Result<()> {
    let (home, progress) = (&context.home, context.progress);
    let socket = TcpListener::from(io::stdout().as_fd().try_clone_to_owned()?);
    socket.local_addr().context("`vx forum FILE` starts the server; it cannot be run by hand")?;
    socket.set_nonblocking(true)?;
    nix::unistd::dup2_stdout(File::create("/dev/null")?)?;
    let mut locks = [Lock::inherit()?, Lock::acquire(&home.forum_listener_lock())?];
    locks.iter_mut().try_for_each(Lock::write_pid)?;
    let server = Arc::new(Server::load(context)?);
    progress.step(&format!("serving on 127.0.0.1:{}", server.info.port));
    for (review, _) in Review::all(&server.home)?.iter().filter(|(_, it)| !it.outbox.is_empty()) {
        // The failure is in `listener.log`, and the review's next tab tries again.
        let _ = server.forward(review);
    }

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let why = runtime.block_on(async {
        let socket = tokio::net::TcpListener::from_std(socket)?;
        let socket = socket.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::select! {
            ended = axum::serve(socket, routes::all(server.clone())) => ended.map(|()| "closed"),
            () = server.shutdown.notified() => Ok("replaced by another server"),
            () = server.until_idle() => Ok("idle"),
        }
    })?;
    runtime.shutdown_background();
    progress.step(&format!("leaving: {why}"));
    // If the home was deleted meanwhile, these files may be another server's.
    if server.holds_lock() { remove_server_files(&server.home) } else { Ok(()) }
}
