//! The state of a running server.

use std::collections::{BTreeSet, HashMap};
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use jiff::ZonedDateTime;
use tokio::sync::Notify;

use super::ServerInfo;
use crate::context::Context;
use crate::forum::ids::{Secret, SessionId};
use crate::forum::orders::OrderRunner;
use crate::forum::review::Review;
use crate::os::environment::Environment;
use crate::os::watch::Nudge;
use crate::store::{Document, Home, Lock};

/// How long the server stays with no tab open.
const IDLE_TIMEOUT: Duration = Duration::from_mins(30);
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// Long enough for a browser to start.
const TICKET_LIFE: Duration = Duration::from_mins(2);

/// What all requests share.
pub struct Server {
    pub home: Home,
    /// That of the command which started it.
    pub environment: Environment,
    pub(super) info: ServerInfo,
    pub orders: Arc<OrderRunner>,
    clients: Arc<Mutex<Clients>>,
    /// Each leads to a panel's path, once.
    tickets: Mutex<Vec<(Secret, String, Instant)>>,
    /// The files that each review's page has asked for.
    assets: Mutex<HashMap<SessionId, BTreeSet<PathBuf>>>,
    pub shutdown: Notify,
}

/// Who uses the server.
pub struct Clients {
    /// What wakes each open tab, by a number of its own.
    pub tabs: HashMap<u64, Nudge>,
    pub last_seen: Instant,
}

impl Server {
    pub fn load(Context { home, environment, .. }: &Context) -> Result<Self> {
        let clients =
            Arc::new(Mutex::new(Clients { tabs: HashMap::new(), last_seen: Instant::now() }));
        let watching = clients.clone();
        Ok(Self {
            info: ServerInfo::load(&home.forum_server())?.context("the server has no address")?,
            home: home.clone(),
            environment: environment.clone(),
            orders: OrderRunner::new(move || locked(&watching).tabs.values().for_each(Nudge::send)),
            clients,
            tickets: Mutex::default(),
            assets: Mutex::default(),
            shutdown: Notify::new(),
        })
    }

    pub fn clients(&self) -> MutexGuard<'_, Clients> {
        locked(&self.clients)
    }

    pub fn is_in_use(&self) -> bool {
        self.orders.is_busy() || !self.clients().tabs.is_empty()
    }

    pub fn issue_ticket(&self, path: String) -> Secret {
        let (ticket, mut tickets) = (Secret::random(), locked(&self.tickets));
        tickets.retain(|(.., issued)| issued.elapsed() < TICKET_LIFE);
        tickets.push((ticket.clone(), path, Instant::now()));
        ticket
    }

    pub fn redeem_ticket(&self, offered: &str) -> Option<String> {
        let (_, path, issued) =
            locked(&self.tickets).extract_if(.., |(it, ..)| it.matches(offered)).next()?;
        (issued.elapsed() < TICKET_LIFE).then_some(path)
    }

    pub fn with_assets<T>(
        &self,
        review: &Review,
        work: impl FnOnce(&mut BTreeSet<PathBuf>) -> T,
    ) -> T {
        work(locked(&self.assets).entry(review.id.clone()).or_default())
    }

    pub fn holds_lock(&self) -> bool {
        Lock::holder(&self.home.forum_server_lock()) == Some(std::process::id())
    }

    pub async fn until_idle(&self) {
        let is_wanted = || self.is_in_use() || self.clients().last_seen.elapsed() < IDLE_TIMEOUT;
        while self.holds_lock() && is_wanted() {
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

fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}
