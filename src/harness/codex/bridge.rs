//! What runs in Codex's pane: its app server, its interface, and the supervisor's link to the server.
//!
//! Only on a socket does the server take two clients, and there it speaks WebSocket.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use tungstenite::client::client_with_config;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Message, WebSocket};

use crate::excerpt::Tail;
use crate::exec::{ChildEvent, End, Invocation, Runner};
use crate::harness::{Channel, Event};
use crate::os::environment::Environment;
use crate::os::processes::{self, Signal};
use crate::os::socket;
use crate::store::atomic;
use crate::store::input::Limit;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The one line from the supervisor that is not for the server.
#[derive(Serialize, Deserialize)]
struct Show {
    show_thread: String,
}

enum News {
    Server(ChildEvent),
    /// The server has sent a message that is too long, or is no text.
    Unreadable(tungstenite::Error),
    Show(String),
    InterfaceEnded(End),
}

pub(super) fn order_to_show(thread: &str) -> Event {
    Event::Send(Channel::Link, serde_json::json!(Show { show_thread: thread.into() }))
}

/// Runs `program` in the current folder, until its server or its interface ends.
pub fn run(
    supervisor: UnixStream,
    server_socket: &Path,
    program: &OsStr,
    (folder, environment): (&Path, &Environment),
) -> Result<End> {
    let codex = |args: &[&OsStr]| Invocation::new(program, args, folder, environment);
    let address = |path: &Path| OsString::from_iter(["unix://".as_ref(), path.as_os_str()]);
    let ((sender, news), mut complaint) = (mpsc::channel(), Tail::default());

    atomic::remove(server_socket)?;
    let listen = codex(&["app-server".as_ref(), "--listen".as_ref(), &address(server_socket)]);
    let report = sender.clone();
    let server =
        Runner::Local.start(&listen, false, move |event| drop(report.send(News::Server(event))))?;
    let mut running = Running(server.pid.into_iter().collect());
    relay(connect(server_socket, &news, &mut complaint)?, supervisor, sender.clone())?;

    loop {
        match news.recv()? {
            News::Server(event) => note(event, &mut complaint)?,
            News::Unreadable(error) => bail!("cannot read what its server says: {error}"),
            News::Show(thread) => {
                // It is a link to a path that is short enough for a socket.
                let address = address(&server_socket.canonicalize()?);
                let args = ["resume".as_ref(), "--remote".as_ref(), &*address, thread.as_ref()];
                let report = sender.clone();
                running.0.push(codex(&args).start_on_terminal(move |end| {
                    drop(report.send(News::InterfaceEnded(end)));
                })?);
            }
            News::InterfaceEnded(end) => {
                running.0.pop();
                return Ok(end);
            }
        }
    }
}

/// The processes that end with the bridge.
struct Running(Vec<u32>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.iter().for_each(|pid| processes::signal(*pid, Signal::SIGTERM));
    }
}

/// The server's stderr would spoil the screen, so it is shown only if that ends.
fn note(event: ChildEvent, complaint: &mut Tail) -> Result<()> {
    match event {
        ChildEvent::Stdout(bytes) | ChildEvent::Stderr(bytes) => complaint.push(&bytes),
        ChildEvent::Ended(end) => {
            bail!("its server {end}: {}", complaint.last_line().unwrap_or_default())
        }
    }
    Ok(())
}

fn connect(
    path: &Path,
    news: &Receiver<News>,
    complaint: &mut Tail,
) -> Result<WebSocket<UnixStream>> {
    let stream = loop {
        if let Ok(stream) = socket::connect(path) {
            break stream;
        }
        if let Ok(News::Server(event)) = news.recv_timeout(POLL_INTERVAL) {
            note(event, complaint)?;
        }
    };
    // A message may come as one frame.
    let most = usize::try_from(Limit::EVENT.bytes()).ok();
    let config = WebSocketConfig::default().max_message_size(most).max_frame_size(most);
    let (server, _) = client_with_config("ws://localhost/", stream, Some(config))
        .map_err(|error| anyhow!("cannot connect to its server: {error}"))?;
    Ok(server)
}

/// Passes messages both ways, from two threads.
fn relay(
    mut server: WebSocket<UnixStream>,
    supervisor: UnixStream,
    news: Sender<News>,
) -> Result<()> {
    let mut writer = WebSocket::from_raw_socket(server.get_ref().try_clone()?, Role::Client, None);
    let (orders, shows) = (BufReader::new(supervisor.try_clone()?), news.clone());
    thread::spawn(move || {
        orders.lines().map_while(Result::ok).all(|line| match serde_json::from_str(&line) {
            Ok(Show { show_thread }) => shows.send(News::Show(show_thread)).is_ok(),
            Err(_) => writer.send(Message::text(line)).is_ok(),
        })
    });
    thread::spawn(move || {
        let error = loop {
            match server.read() {
                Ok(Message::Text(text)) => drop(writeln!(&supervisor, "{text}")),
                Ok(_) => {}
                Err(error) => break error,
            }
        };
        // After any other error the server has gone, and its own end says why.
        if matches!(error, tungstenite::Error::Capacity(_) | tungstenite::Error::Utf8(_)) {
            let _ = news.send(News::Unreadable(error));
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_is_passed_on_and_one_past_the_limit_ends_the_bridge() {
        const LONG: usize = 17 << 20;
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("socket");
        let listener = socket::listen(&path).unwrap();
        thread::spawn(move || {
            let mut server = tungstenite::accept(listener.accept().unwrap().0).unwrap();
            server.send(Message::text("a".repeat(LONG))).unwrap();
            // The head of a text frame, whose length follows in eight bytes.
            let head = [&[0x81, 127][..], &(Limit::EVENT.bytes() + 1).to_be_bytes()].concat();
            server.get_mut().write_all(&head).unwrap();
        });
        let (sender, news) = mpsc::channel();
        let (link, supervisor) = UnixStream::pair().unwrap();
        supervisor.set_read_timeout(Some(Duration::from_secs(20))).unwrap();

        relay(connect(&path, &news, &mut Tail::default()).unwrap(), link, sender).unwrap();

        assert_eq!(BufReader::new(&supervisor).lines().next().unwrap().unwrap().len(), LONG);
        assert!(matches!(news.recv_timeout(Duration::from_secs(20)), Ok(News::Unreadable(_))));
    }
}
