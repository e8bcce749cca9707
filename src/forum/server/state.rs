//! The state of a running server.

use std::collections::{BTreeSet, HashMap};
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use jiff::ZonedDateTime;
use tokio::sync::Notify;

use super::ServerInfo;
use crate::context::Context;
use crate::forum::ids::SessionId;
use crate::forum::review::Review;
use crate::os::environment::Environment;
use crate::store::{Document, Home, Lock};

/// How long the server stays with no tab open.
const IDLE_TIMEOUT: Duration = Duration::from_mins(30);
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// What all requests share.
pub struct Server {
    pub home: Home,
    /// That of the command which started it.
    pub environment: Environment,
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

impl Server {
    pub fn load(Context { home, environment, .. }: &Context) -> Result<Self> {
        Ok(Self {
            info: ServerInfo::load(&home.forum_server())?.context("the server has no address")?,
            home: home.clone(),
            environment: environment.clone(),
            clients: Mutex::new(Clients { tabs: 0, last_seen: Instant::now() }),
            assets: Mutex::default(),
            shutdown: Notify::new(),
        })
    }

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

    pub fn holds_lock(&self) -> bool {
        Lock::holder(&self.home.forum_server_lock()) == Some(std::process::id())
    }

    pub async fn until_idle(&self) {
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
