//! The one server of a user's reviews, and how a command starts, finds and stops it.
//!
//! The command that wants a server takes its lock and binds its port, and hands both to the new
//! process. So a port that is taken is that command's error, and no two servers ever race.

mod agent_routes;
mod auth;
mod page_routes;
mod panel_routes;
mod responses;
mod routes;
mod run;
mod state;
mod tab;
mod view;

use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use run::run;

use super::ids::Secret;
use super::orders::Caller;
use super::review::Subject;
use crate::context::Context;
use crate::os::daemon;
use crate::os::processes::{self, Signal};
use crate::os::variable;
use crate::refusal::refusal;
use crate::store::build::Build;
use crate::store::{Document, Home, Lock, Unknown, atomic};

const TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// `server.json`.
#[derive(Serialize, Deserialize)]
pub(super) struct ServerInfo {
    port: u16,
    token: Secret,
    build: Build,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for ServerInfo {}

impl ServerInfo {
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    fn post(&self, request: &str, body: &[u8]) -> Result<String, ureq::Error> {
        let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT));
        let mut answer = ureq::Agent::from(config.build())
            .post(self.url(&format!("/agent/{request}")))
            .header("authorization", format!("Bearer {}", self.token))
            .send(body)?;
        answer.body_mut().read_to_string()
    }

    /// Whether the server accepts `request`, or `None` while it starts or shuts down.
    fn ask(&self, request: &str) -> Option<bool> {
        match self.post(request, b"") {
            Ok(_) => Some(true),
            Err(ureq::Error::StatusCode(409)) => Some(false),
            Err(_) => None,
        }
    }

    /// Has the server carry out the orders from the pages of the caller's project.
    pub fn hand_over(&self, caller: &Caller) -> Result<()> {
        self.post("caller", &serde_json::to_vec(caller)?).map(drop).with_context(|| {
            refusal!("the forum's server is of another version")
                .hint("run `vx forum stop`, and try again")
        })
    }

    /// A path that leads to `path` once. A server of version 0.1.0 gives none.
    pub fn ticket_to(&self, path: &str) -> Option<String> {
        self.post("tickets", path.as_bytes()).ok()
    }
}

/// Starts a server unless one runs, on `port` if one is given.
pub(super) fn ensure(context: &Context, port: Option<u16>, subject: Subject) -> Result<ServerInfo> {
    let home = &context.home;
    let (start, own) = (Instant::now(), Build::own()?);
    let mut launches = 0;
    while start.elapsed() < TIMEOUT && launches < 3 {
        if let Some(lock) = Lock::try_acquire(&home.forum_server_lock())? {
            launches += 1;
            launch(context, lock, port, own.clone())?;
        }
        if let Ok(Some(info)) = ServerInfo::load(&home.forum_server()) {
            let is_elsewhere = port.is_some_and(|port| port != info.port);
            let is_older = own.supersedes(&info.build, home);
            // The server draws these pages itself, so an older one goes even if tabs are open.
            if is_older && subject != Subject::Page {
                stop(home)?;
                continue;
            }
            let stays = !(is_elsewhere || is_older) || info.ask("leave") == Some(false);
            ensure!(
                !(stays && is_elsewhere),
                refusal!("the forum is in use on port {}", info.port)
                    .hint("leave out --port, or run `vx forum stop` first")
            );
            if stays && info.ask("stay") == Some(true) {
                return Ok(info);
            }
        }
        thread::sleep(RETRY_INTERVAL);
    }
    bail!(
        refusal!("the forum's server does not answer")
            .hint(format!("see {}", home.forum_server_log().display()))
            .hint("`vx forum stop` ends one that hangs")
    )
}

fn launch(context: &Context, lock: Lock, port: Option<u16>, build: Build) -> Result<()> {
    let home = &context.home;
    // Clear the pid of a killed server, which may be another process's by now.
    fs::write(home.forum_server_lock(), "")?;
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let socket = if let Some(port) = port {
        bind(port).with_context(|| {
            refusal!("cannot listen on port {port}").hint("choose another, or leave out --port")
        })?
    } else {
        let last = fs::read_to_string(home.forum_last_port()).unwrap_or_default();
        let last = last.trim().parse().unwrap_or(0);
        let elsewhere = |_| {
            context.progress.warn(&format!(
                "port {last} is taken, so the forum has a new address; a tab on the old one offers to \
                 copy its unsent words"
            ));
            bind(0)
        };
        bind(last).or_else(elsewhere).context("cannot listen on 127.0.0.1")?
    };
    let port = socket.local_addr()?.port();
    atomic::write(&home.forum_last_port(), format!("{port}\n").as_bytes())?;
    let info = ServerInfo { port, token: Secret::random(), build, unknown: Unknown::new() };
    atomic::write_with_mode(&home.forum_server(), &info.to_bytes()?, Some(0o600))?;
    lock.hand_over(|lock| {
        let mut command = daemon::service(&home.forum_server_log())?;
        command.args(["forum", "serve"]).env(variable::HOME, home.path());
        daemon::start(command.stdin(lock).stdout(OwnedFd::from(socket)))
    })
}

/// Stops the server and its listener, and gives their process id if they ran.
pub fn stop(home: &Home) -> Result<Option<u32>> {
    let (start, path, mut stopped) = (Instant::now(), home.forum_server_lock(), None);
    while Lock::is_held(&path) {
        ensure!(start.elapsed() < TIMEOUT, "the forum's server does not stop");
        if let Some(pid) = Lock::holder(&path) {
            // It holds nothing that a kill could lose.
            processes::signal(pid, Signal::SIGKILL);
            stopped = Some(pid);
        }
        thread::sleep(RETRY_INTERVAL);
    }
    if path.exists()
        && let Some(_lock) = Lock::try_existing(&path)?
    {
        remove_server_files(home)?;
    }
    Ok(stopped)
}

/// Call it with the server's lock held.
fn remove_server_files(home: &Home) -> Result<()> {
    let files = [home.forum_server(), home.forum_listener_lock(), home.forum_server_lock()];
    files.iter().try_for_each(|path| atomic::remove(path))
}
