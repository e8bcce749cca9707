//! The server's own process.

use std::collections::{BTreeSet, HashMap};
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use jiff::ZonedDateTime;
use tokio::sync::Notify;

use super::{ServerInfo, remove_server_files, routes};
use crate::forum::ids::SessionId;
use crate::forum::review::Review;
use crate::progress::Progress;
use crate::store::{Document, Home, Lock};

/// How long the server stays with no tab open.
const IDLE_TIMEOUT: Duration = Duration::from_mins(30);
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// What all requests share.
pub struct Server {
    pub home: Home,
    pub(super) info: ServerInfo,
    clients: Mutex<Clients>,
    /// The files that each review's page has asked for.
    assets: Mutex<HashMap<SessionId, BTreeSet<PathBuf>>>,
    pub shutdown: Notify,
}

/// Who uses the server.
pub struct Clients {
    pub tabs: usize,
    pub last_seen: Instant,
}

/// Serves on the socket that came as stdout, under the lock that came as stdin, until idle.
pub fn run(home: Home, progress: &dyn Progress) -> Result<()> {
    let socket = TcpListener::from(io::stdout().as_fd().try_clone_to_owned()?);
    socket.local_addr().context("`vx forum FILE` starts the server; it cannot be run by hand")?;
    socket.set_nonblocking(true)?;
    nix::unistd::dup2_stdout(File::create("/dev/null")?)?;
    let mut locks = [Lock::inherit()?, Lock::acquire(&home.forum_listener_lock())?];
    locks.iter_mut().try_for_each(Lock::write_pid)?;
    let server = Arc::new(Server {
        info: ServerInfo::load(&home.forum_server())?.context("the server has no address")?,
        home,
        clients: Mutex::new(Clients { tabs: 0, last_seen: Instant::now() }),
        assets: Mutex::default(),
        shutdown: Notify::new(),
    });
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

impl Server {
    pub fn clients(&self) -> MutexGuard<'_, Clients> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn with_assets<T>(
        &self,
        review: &Review,
        work: impl FnOnce(&mut BTreeSet<PathBuf>) -> T,
    ) -> T {
        let mut assets = self.assets.lock().unwrap_or_else(PoisonError::into_inner);
        work(assets.entry(review.id.clone()).or_default())
    }

    fn holds_lock(&self) -> bool {
        Lock::holder(&self.home.forum_server_lock()) == Some(std::process::id())
    }

    async fn until_idle(&self) {
        while self.holds_lock() && !self.clients().is_idle() {
            tokio::time::sleep(IDLE_CHECK_INTERVAL).await;
        }
    }

    /// Forwards a review's outbox, and logs the outcome in `listener.log`.
    pub fn forward(&self, review: &Review) -> Result<()> {
        let outcome = review.forward();
        let what = match &outcome {
            Ok(0) => return Ok(()),
            Ok(count) => format!("forwarded {count}"),
            Err(error) => format!("cannot forward: {error:#}"),
        };
        let line = format!("{} {}: {what}\n", ZonedDateTime::now().strftime("%F %T"), review.id);
        let log = OpenOptions::new().create(true).append(true).open(self.home.forum_listener_log());
        let _ = log.and_then(|mut log| log.write_all(line.as_bytes()));
        outcome.map(drop)
    }
}

impl Clients {
    fn is_idle(&self) -> bool {
        self.tabs == 0 && self.last_seen.elapsed() > IDLE_TIMEOUT
    }
}
