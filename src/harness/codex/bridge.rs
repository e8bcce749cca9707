//! What runs in Codex's pane: its app server, its interface, and the supervisor's line to the server.
//!
//! Only on a socket does the server take two clients, and there it speaks WebSocket.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use crate::excerpt::Tail;
use crate::exec::{ChildEvent, End, Invocation, Runner};
use crate::harness::{Channel, Event};
use crate::os::environment::Environment;
use crate::os::processes::{self, Signal};
use crate::os::socket;
use crate::store::atomic;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The one line from the supervisor that is not for the server.
#[derive(Serialize, Deserialize)]
struct Show {
    show_thread: String,
}

enum News {
    Server(ChildEvent),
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
    let connected = tungstenite::client("ws://localhost/", stream).map_err(|it| anyhow!("{it}"));
    Ok(connected.context("cannot connect to its server")?.0)
}

/// Passes messages both ways, from two threads.
fn relay(
    mut server: WebSocket<UnixStream>,
    supervisor: UnixStream,
    news: Sender<News>,
) -> Result<()> {
    let mut writer = WebSocket::from_raw_socket(server.get_ref().try_clone()?, Role::Client, None);
    let orders = BufReader::new(supervisor.try_clone()?);
    thread::spawn(move || {
        orders.lines().map_while(Result::ok).all(|line| match serde_json::from_str(&line) {
            Ok(Show { show_thread }) => news.send(News::Show(show_thread)).is_ok(),
            Err(_) => writer.send(Message::text(line)).is_ok(),
        })
    });
    thread::spawn(move || {
        while let Ok(message) = server.read() {
            if let Message::Text(text) = message {
                let _ = writeln!(&supervisor, "{text}");
            }
        }
    });
    Ok(())
}
