//! One open tab: a thread that makes its edits, and tells it whatever has changed.
//!
//! Edits and news pass through that one thread in order. So the state that comes with an edit's
//! receipt always holds that edit.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use axum::extract::ws::{Message, WebSocket};
use serde_json::{Value, json};
use tokio::sync::mpsc::{Sender, channel};

use super::run::Server;
use super::view::View;
use crate::forum::review::Review;
use crate::os::watch::Watch;

/// For what no file event tells: that a commander has died, or a soldier has spoken.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The least time between two looks that no edit asked for, should a watched folder be busy.
const BREATH: Duration = Duration::from_millis(40);

pub async fn attend(server: Arc<Server>, review: Review, mut socket: WebSocket) {
    let (edits, edits_to_make) = mpsc::channel();
    let (news, mut news_to_send) = channel(1);
    let watch = Watch::new();
    let nudge = watch.nudger();
    server.clients().tabs += 1;
    let tab = Tab { server: server.clone(), review, edits: edits_to_make, news };
    thread::spawn(move || tab.serve(watch));
    loop {
        let goes_on = tokio::select! {
            heard = socket.recv() => match heard {
                Some(Ok(Message::Text(batch))) => edits.send(batch.to_string()).map(|()| nudge.send()).is_ok(),
                Some(Ok(Message::Close(_)) | Err(_)) | None => false,
                Some(Ok(_)) => true,
            },
            news = news_to_send.recv() => match news {
                Some(news) => socket.send(Message::text(news)).await.is_ok(),
                None => false,
            },
        };
        if !goes_on {
            break;
        }
    }
    drop(edits);
    nudge.send();
    let mut clients = server.clients();
    clients.tabs -= 1;
    clients.last_seen = Instant::now();
}

struct Tab {
    server: Arc<Server>,
    review: Review,
    /// Each is a JSON list of edits.
    edits: mpsc::Receiver<String>,
    news: Sender<String>,
}

impl Tab {
    fn serve(self, mut watch: Watch) {
        let mut view = View::new(&self.server, &self.review);
        let mut next = None;
        loop {
            let mut news = next.map_or_else(|| json!({}), |batch: String| self.make(&batch));
            let changes = view.changes(&mut watch);
            if !changes.is_empty() {
                news["state"] = changes.into();
            }
            if news != json!({}) && self.news.blocking_send(news.to_string()).is_err() {
                return;
            }
            next = match self.edits.recv_timeout(BREATH) {
                Ok(batch) => Some(batch),
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    watch.wait(POLL_INTERVAL);
                    self.edits.try_recv().ok()
                }
            };
        }
    }

    /// Makes a batch of edits. Unless it is `saved`, the panel keeps it and tries again.
    fn make(&self, batch: &str) -> Value {
        let read = |edit| serde_json::from_value(edit).map_err(anyhow::Error::from);
        let batch: Vec<Value> = serde_json::from_str(batch).unwrap_or_default();
        let (mut edits, mut refused) = (Vec::new(), Vec::new());
        for edit in batch.into_iter().map(read) {
            match edit {
                Ok(edit) => edits.push(edit),
                Err(error) => refused.push(error),
            }
        }
        let outcome = self.review.edit(edits);
        let saved = outcome.is_ok();
        refused.extend(outcome.unwrap_or_else(|error| vec![error]));
        let refused: Vec<_> = refused.iter().map(|error| format!("{error:#}")).collect();
        json!({ "receipt": { "saved": saved, "refused": refused } })
    }
}
