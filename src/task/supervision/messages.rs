//! What other processes say to a supervisor, on its socket.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::exec::pane_host::Report;
use crate::os::environment::Environment;
use crate::os::socket;
use crate::store::TaskId;
use crate::task::{Order, Records};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The record has changed. With the order that is new in it, and the environment for its turn.
    #[serde(rename = "Ring")]
    Notify(Option<(Order, Environment)>),
    /// An event of the harness. The caller waits for a reply, or for the socket to close.
    Hook(Value),
    /// From here on, each line is an event of the harness, and each line back an order for it.
    Link,
    #[serde(untagged)]
    Host(Report),
}

/// Has the task's supervisor read its record again. One that cannot be reached is either about to
/// read it anyway or dead, which the sentinel sees to.
pub fn notify(records: &Records, id: TaskId, order: Option<(Order, Environment)>) {
    if let Ok(stream) = socket::connect(&records.store.run(id).socket()) {
        let _ = stream.set_write_timeout(Some(Duration::from_secs(5)));
        let _ = socket::send(&stream, &Message::Notify(order));
    }
}

/// Hands one event of a harness to the supervisor at `path`, and waits for any reply.
pub fn forward(path: &Path, event: Value) -> Result<Option<Value>> {
    let stream = socket::connect(path)?;
    socket::send(&stream, &Message::Hook(event))?;
    Ok(socket::receive(&stream).next())
}

/// Opens a [link](Message::Link) to the supervisor at `path`.
pub fn link(path: &Path) -> Result<UnixStream> {
    let stream = socket::connect(path).context("the task's supervisor has gone")?;
    socket::send(&stream, &Message::Link)?;
    Ok(stream)
}
