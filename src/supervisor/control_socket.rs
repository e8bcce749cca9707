//! The supervisor's socket, and all that reaches it from other threads.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::exec::ChildEvent;
use crate::exec::pane_host::Report;
use crate::harness::parse_event;
use crate::os::environment::Environment;
use crate::os::socket;
use crate::store::atomic;
use crate::store::input::Limit;
use crate::task::Order;
use crate::task::supervision::Message;

const JOURNAL_POLL: Duration = Duration::from_millis(100);

pub enum Incoming {
    Notify(Option<(Order, Environment)>),
    Hook(Value, UnixStream),
    /// An extension of the harness has connected.
    Linked(Arc<UnixStream>),
    /// An event that has come over such a connection, or why it is refused.
    Link(Arc<UnixStream>, Result<Value>),
    PaneClosed,
    Started(u32),
    Child(ChildEvent),
}

pub struct ControlSocket {
    sender: SyncSender<Incoming>,
    received: Receiver<Incoming>,
}

impl ControlSocket {
    pub fn new() -> Self {
        // Short, so that a soldier which prints faster than the log is written has to wait.
        let (sender, received) = mpsc::sync_channel(8);
        Self { sender, received }
    }

    /// Gives the pane hosts as they connect. The caller holds the supervisor's lock, so a socket that
    /// is there is a dead one's.
    pub fn listen_at(&self, path: &Path) -> Result<Receiver<UnixStream>> {
        let (hosts, connected) = mpsc::channel();
        self.accept_at(path, move |stream, sender| serve_anybody(stream, sender, &hosts))
            .map(|()| connected)
    }

    /// For a harness in a sandbox, which must not pass for a command or a pane's host.
    pub fn listen_to_harness_at(&self, path: &Path) -> Result<()> {
        atomic::make_parent(path)?;
        self.accept_at(path, |stream, sender| {
            let mut reader = BufReader::new(stream);
            serve_harness(next_message(&mut reader)?, reader, sender)
        })
    }

    fn accept_at(
        &self,
        path: &Path,
        serve: impl Fn(&UnixStream, &SyncSender<Incoming>) -> Option<()> + Clone + Send + 'static,
    ) -> Result<()> {
        atomic::remove(path)?;
        let listener =
            socket::listen(path).with_context(|| format!("cannot listen at {}", path.display()))?;
        let sender = self.sender.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (sender, serve) = (sender.clone(), serve.clone());
                thread::spawn(move || serve(&stream, &sender));
            }
        });
        Ok(())
    }

    /// What comes next, unless nothing does within `timeout`.
    pub fn next(&self, timeout: Duration) -> Option<Incoming> {
        self.received.recv_timeout(timeout).ok()
    }

    /// A way for a child's news to come in here.
    pub fn reporter(&self) -> impl Fn(ChildEvent) + Send + Sync + 'static {
        let sender = self.sender.clone();
        move |event| drop(sender.send(Incoming::Child(event)))
    }

    /// A way to end the wait for what comes next.
    pub fn nudger(&self) -> impl Fn() + Send + Sync + 'static {
        let sender = self.sender.clone();
        // A full channel ends it as well.
        move || drop(sender.try_send(Incoming::Notify(None)))
    }

    /// Takes in what a harness adds to a file from now on, as if it were its stdout, until the returned
    /// sender is dropped. The file need not exist yet.
    pub fn follow_journal(&self, open: impl Fn() -> Option<File> + Send + 'static) -> Sender<()> {
        let (wanted, dropped) = mpsc::channel();
        let report = self.reporter();
        let mut file = open();
        file.take_if(|file| file.seek(SeekFrom::End(0)).is_err());
        thread::spawn(move || {
            let mut piece = vec![0; 32 << 10];
            while dropped.recv_timeout(JOURNAL_POLL) == Err(RecvTimeoutError::Timeout) {
                file = file.or_else(&open);
                while let Some(Ok(length @ 1..)) = file.as_mut().map(|file| file.read(&mut piece)) {
                    report(ChildEvent::Stdout(piece[..length].to_vec()));
                }
            }
        });
        wanted
    }
}

fn next_message(reader: impl Read) -> Option<Message> {
    socket::receive_from(reader.take(Limit::EVENT.bytes())).next()
}

fn serve_anybody(
    stream: &UnixStream,
    sender: &SyncSender<Incoming>,
    hosts: &Sender<UnixStream>,
) -> Option<()> {
    let (mut reader, mut is_host) = (BufReader::new(stream), false);
    while let Some(message) = next_message(&mut reader) {
        let incoming = match message {
            Message::Notify(order) => Incoming::Notify(order),
            Message::Hook(_) | Message::Link => return serve_harness(message, reader, sender),
            Message::Host(Report::Ready) => {
                is_host = true;
                hosts.send(stream.try_clone().ok()?).ok()?;
                continue;
            }
            Message::Host(Report::Started(pid)) => Incoming::Started(pid),
            Message::Host(Report::Child(event)) => Incoming::Child(event),
        };
        sender.send(incoming).ok()?;
    }
    is_host.then(|| sender.send(Incoming::PaneClosed).ok())?
}

fn serve_harness(
    message: Message,
    reader: BufReader<&UnixStream>,
    sender: &SyncSender<Incoming>,
) -> Option<()> {
    match message {
        Message::Hook(event) => {
            sender.send(Incoming::Hook(event, reader.get_ref().try_clone().ok()?)).ok()
        }
        Message::Link => serve_link(reader, sender),
        Message::Notify(_) | Message::Host(_) => None,
    }
}

fn serve_link(mut reader: BufReader<&UnixStream>, sender: &SyncSender<Incoming>) -> Option<()> {
    let link = Arc::new(reader.get_ref().try_clone().ok()?);
    sender.send(Incoming::Linked(link.clone())).ok()?;
    loop {
        let mut bytes = Vec::new();
        if (&mut reader).take(Limit::EVENT.bytes() + 1).read_until(b'\n', &mut bytes).ok()? == 0 {
            return Some(());
        }
        if let Err(error) = Limit::EVENT.check("it", bytes.len()) {
            sender.send(Incoming::Link(link.clone(), Err(error))).ok()?;
            if !bytes.ends_with(b"\n") {
                reader.skip_until(b'\n').ok()?;
            }
        } else if let Ok(event) = parse_event(&bytes) {
            sender.send(Incoming::Link(link.clone(), Ok(event))).ok()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use serde_json::json;

    use super::*;
    use crate::task::supervision;

    #[test]
    fn an_endless_line_on_a_link_is_refused_before_it_ends_and_the_next_is_read() {
        let (folder, socket) = (tempfile::tempdir().unwrap(), ControlSocket::new());
        let path = folder.path().join("socket");
        socket.listen_to_harness_at(&path).unwrap();
        let mut link = supervision::link(&path).unwrap();
        let next = || socket.next(Duration::from_mins(1));
        assert!(matches!(next(), Some(Incoming::Linked(_))));

        io::copy(&mut io::repeat(b'x').take(Limit::EVENT.bytes() + 1), &mut link).unwrap();
        assert!(matches!(next(), Some(Incoming::Link(_, Err(_)))));

        link.write_all(b"{\"rest\": 1}\n{}\n").unwrap();
        assert!(matches!(next(), Some(Incoming::Link(_, Ok(event))) if event == json!({})));
    }
}
