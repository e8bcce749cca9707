//! One open tab: a thread that applies its edits, and sends it whatever has changed.
//!
//! Edits and updates pass through that one thread in order. So the state that comes with an edit's
//! receipt always holds that edit.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use axum::extract::ws::{Message, WebSocket};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::{Sender, channel};

use super::state::Server;
use super::view::View;
use crate::forum::ids::Uid;
use crate::forum::orders::Order;
use crate::forum::pages::Look;
use crate::forum::review::Review;
use crate::os::watch::Watch;

/// For changes that raise no file event, such as a commander's death or a soldier's output.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Limits how often the state is read while a watched folder is busy. An edit is not delayed.
const MIN_UPDATE_INTERVAL: Duration = Duration::from_millis(20);

pub async fn handle_socket(server: Arc<Server>, review: Review, mut socket: WebSocket) {
    let (requests, requests_to_answer) = mpsc::channel();
    let (updates, mut updates_to_send) = channel(1);
    let watch = Watch::new();
    let nudge = watch.nudger();
    let number = fastrand::u64(..);
    server.clients().tabs.insert(number, nudge.clone());
    let tab = Tab { server: server.clone(), review, requests: requests_to_answer, updates };
    thread::spawn(move || tab.serve(watch));
    loop {
        let is_open = tokio::select! {
            received = socket.recv() => match received {
                Some(Ok(Message::Text(text))) => requests.send(text.to_string()).map(|()| nudge.send()).is_ok(),
                Some(Ok(Message::Close(_)) | Err(_)) | None => false,
                Some(Ok(_)) => true,
            },
            update = updates_to_send.recv() => match update {
                Some(update) => socket.send(Message::text(update)).await.is_ok(),
                None => false,
            },
        };
        if !is_open {
            break;
        }
    }
    drop(requests);
    nudge.send();
    let mut clients = server.clients();
    clients.tabs.remove(&number);
    clients.last_seen = Instant::now();
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Request {
    Edits(Vec<Value>),
    Look {
        look: Look,
    },
    /// Unlike an edit, it is never sent again.
    Order {
        uid: Uid,
        order: Order,
    },
}

struct Tab {
    server: Arc<Server>,
    review: Review,
    /// Each is a [`Request`].
    requests: mpsc::Receiver<String>,
    updates: Sender<String>,
}

impl Tab {
    fn serve(self, mut watch: Watch) {
        let mut view = View::new(&self.server, &self.review);
        let mut next = None;
        loop {
            let mut update =
                next.map_or_else(|| json!({}), |it: String| self.answer(&it, &mut view));
            let (state, parts) = view.changes(&mut watch);
            for (key, changes) in [("state", state), ("parts", parts)] {
                if !changes.is_empty() {
                    update[key] = changes.into();
                }
            }
            if update != json!({}) && self.updates.blocking_send(update.to_string()).is_err() {
                return;
            }
            next = match self.requests.recv_timeout(MIN_UPDATE_INTERVAL) {
                Ok(request) => Some(request),
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    watch.wait(POLL_INTERVAL);
                    self.requests.try_recv().ok()
                }
            };
        }
    }

    fn answer(&self, request: &str, view: &mut View) -> Value {
        let outcome = match serde_json::from_str(request) {
            Ok(Request::Edits(batch)) => return self.apply_edits(batch),
            Ok(Request::Look { look }) => {
                view.look = Some(look);
                Ok(())
            }
            Ok(Request::Order { uid, order }) => self.server.orders.take(&self.review, uid, order),
            Err(_) => Err(anyhow!("that is no request of a panel; reload this tab")),
        };
        outcome.map_or_else(|error| json!({ "refused": format!("{error:#}") }), |()| json!({}))
    }

    /// Applies a batch of edits. Unless it is `saved`, the panel keeps it and tries again.
    fn apply_edits(&self, batch: Vec<Value>) -> Value {
        let (mut edits, mut refused) = (Vec::new(), Vec::new());
        for edit in batch {
            match serde_json::from_value(edit) {
                Ok(edit) => edits.push(edit),
                Err(error) => refused.push(error.into()),
            }
        }
        let outcome = self.review.edit(edits);
        let saved = outcome.is_ok();
        refused.extend(outcome.unwrap_or_else(|error| vec![error]));
        let refused: Vec<_> = refused.iter().map(|error| format!("{error:#}")).collect();
        json!({ "receipt": { "saved": saved, "refused": refused } })
    }
}
