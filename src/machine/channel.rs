//! Messages between two machines, over any pair of streams.
//!
//! A frame is the length of a message in 4 bytes, that of its attachment in 8, and then the two. The
//! message is JSON. An empty frame only shows that the sender is still there.

use std::io::{self, Cursor, Read, Seek, Write};
use std::marker::PhantomData;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use super::OutOfReach;
use super::carrier::Carrier;
use crate::progress::{self, CANCELLATION_POLL, Progress};
use crate::store::input::Limit;

const HEARTBEAT: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(45);

/// In each direction. It is low, so that a fast sender waits for a slow receiver.
const QUEUED_FRAMES: usize = 4;

/// A larger attachment waits on the disk.
const MOST_IN_MEMORY: usize = 256 << 10;

pub type Attachment = SpooledTempFile;

type Frame = Box<dyn Read + Send>;
type Listener = Box<dyn Fn() + Send + Sync>;

pub struct Channel<In, Out> {
    incoming: Receiver<Result<(In, Attachment)>>,
    outgoing: SyncSender<Frame>,
    shared: Arc<Shared>,
    carrier: Option<Carrier>,
    sends: PhantomData<fn(Out)>,
}

struct Shared {
    last_heard: Mutex<Instant>,
    listener: OnceLock<Listener>,
}

impl<In: DeserializeOwned + Send + 'static, Out: Serialize> Channel<In, Out> {
    pub fn over(reader: impl Read + Send + 'static, writer: impl Write + Send + 'static) -> Self {
        let (received, incoming) = mpsc::sync_channel(QUEUED_FRAMES);
        let (outgoing, frames) = mpsc::sync_channel(QUEUED_FRAMES);
        let shared =
            Arc::new(Shared { last_heard: Instant::now().into(), listener: OnceLock::new() });
        let mut reader = Heard { reader, shared: shared.clone() };
        thread::spawn(move || {
            while let Some(frame) = read_frame(&mut reader).transpose() {
                let goes_on = frame.is_ok();
                if received.send(frame).is_err() || !goes_on {
                    break;
                }
                reader.shared.note_news();
            }
            drop(received);
            reader.shared.note_news();
        });
        thread::spawn(move || write_frames(&frames, writer));
        Self { incoming, outgoing, shared, carrier: None, sends: PhantomData }
    }

    pub(super) fn carried_by(self, carrier: Carrier) -> Self {
        Self { carrier: Some(carrier), ..self }
    }

    /// Has `listener` called on another thread, whenever there may be something to receive.
    pub fn on_news(&self, listener: impl Fn() + Send + Sync + 'static) {
        let _ = self.shared.listener.set(Box::new(listener));
    }

    pub fn send(&mut self, message: &Out) -> Result<()> {
        self.send_with(message, Cursor::new([]))
    }

    pub fn send_with(
        &mut self,
        message: &Out,
        mut attachment: impl Read + Seek + Send + 'static,
    ) -> Result<()> {
        let (json, size) = (serde_json::to_vec(message)?, attachment.seek(io::SeekFrom::End(0))?);
        Limit::REMOTE_MESSAGE.check("a message", json.len())?;
        attachment.rewind()?;
        let start =
            [&u32::try_from(json.len())?.to_be_bytes()[..], &size.to_be_bytes(), &json].concat();
        // A file may shrink meanwhile, and the frame must keep its length.
        let mut frame: Frame =
            Box::new(Cursor::new(start).chain(attachment.chain(io::repeat(0)).take(size)));
        loop {
            match self.outgoing.try_send(frame) {
                Ok(()) => return Ok(()),
                Err(TrySendError::Disconnected(_)) => return Err(self.closed()),
                Err(TrySendError::Full(unsent)) => frame = unsent,
            }
            self.require_sound_connection()?;
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// The next message, unless none comes within `timeout`.
    pub fn receive_within(&mut self, timeout: Duration) -> Result<Option<(In, Attachment)>> {
        match self.incoming.recv_timeout(timeout) {
            Ok(frame) => frame.map(Some),
            Err(RecvTimeoutError::Timeout) => self.require_sound_connection().map(|()| None),
            Err(RecvTimeoutError::Disconnected) => Err(self.closed()),
        }
    }

    pub fn receive(&mut self, progress: &dyn Progress) -> Result<(In, Attachment)> {
        loop {
            progress::refuse_cancelled(progress)?;
            if let Some(frame) = self.receive_within(CANCELLATION_POLL)? {
                return Ok(frame);
            }
        }
    }

    /// Lets all that was sent go out, and waits a moment for the other side to close too.
    pub fn close(self) {
        let Self { incoming, outgoing, carrier: _carrier, .. } = self;
        drop(outgoing);
        let start = Instant::now();
        let is_still_open = || matches!(incoming.recv_timeout(HEARTBEAT), Ok(Ok(_)));
        while start.elapsed() < HEARTBEAT && is_still_open() {}
    }

    fn require_sound_connection(&self) -> Result<()> {
        let last_heard = *self.shared.last_heard.lock().unwrap_or_else(PoisonError::into_inner);
        if last_heard.elapsed() > LONGEST_SILENCE {
            bail!(OutOfReach("it has stopped answering".into()));
        }
        if self.carrier.as_ref().is_some_and(Carrier::prints_without_end) {
            bail!(OutOfReach("it prints errors without end".into()));
        }
        Ok(())
    }

    fn closed(&mut self) -> Error {
        let why = self.carrier.as_mut().map(Carrier::why_it_ended);
        OutOfReach(why.unwrap_or("the connection has closed".into())).into()
    }
}

impl Shared {
    fn note_heard(&self) {
        *self.last_heard.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn note_news(&self) {
        self.note_heard();
        if let Some(listener) = self.listener.get() {
            listener();
        }
    }
}

/// A reader that notes each sign of life.
struct Heard<R> {
    reader: R,
    shared: Arc<Shared>,
}

impl<R: Read> Read for Heard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|_| self.shared.note_heard())
    }
}

/// None, once the stream has ended. A frame that it cuts short counts for nothing.
fn read_frame<In: DeserializeOwned>(reader: &mut impl Read) -> Result<Option<(In, Attachment)>> {
    let (mut length, mut size) = ([0; 4], [0; 8]);
    while (length, size) == Default::default() {
        if reader.read_exact(&mut length).and_then(|()| reader.read_exact(&mut size)).is_err() {
            return Ok(None);
        }
    }
    let (length, size) = (u32::from_be_bytes(length), u64::from_be_bytes(size));
    Limit::REMOTE_MESSAGE.check("its message", length.try_into()?)?;
    Limit::PACK.check("what it sends", size.try_into()?)?;

    let mut json = Vec::new();
    if reader.take(length.into()).read_to_end(&mut json).ok() != Some(length.try_into()?) {
        return Ok(None);
    }
    let message = serde_json::from_slice(&json).context("its message is garbled")?;
    let mut attachment = Attachment::new(MOST_IN_MEMORY);
    let copied = io::copy(&mut reader.take(size), &mut attachment);
    if copied.context("cannot store what it sends")? < size {
        return Ok(None);
    }
    attachment.rewind()?;
    Ok(Some((message, attachment)))
}

fn write_frames(frames: &Receiver<Frame>, mut writer: impl Write) -> io::Result<()> {
    loop {
        match frames.recv_timeout(HEARTBEAT) {
            Ok(mut frame) => io::copy(&mut frame, &mut writer).map(drop)?,
            Err(RecvTimeoutError::Timeout) => writer.write_all(&[0; 12])?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        writer.flush()?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::progress::Unheard;

    fn receiving(stream: impl Read + Send + 'static) -> Channel<String, ()> {
        Channel::over(stream, io::sink())
    }

    fn frame(size: u64, rest: &[u8]) -> Vec<u8> {
        [&4_u32.to_be_bytes()[..], &size.to_be_bytes(), br#""hi""#, rest].concat()
    }

    #[test]
    fn a_message_arrives_with_its_attachment_and_one_that_is_cut_short_does_not() {
        let stream = [vec![0; 12], frame(3, b"abc"), frame(3, b"ab")].concat();
        let mut channel = receiving(Cursor::new(stream));

        let (message, attachment) = channel.receive(&Unheard).unwrap();
        assert_eq!([message, io::read_to_string(attachment).unwrap()], ["hi", "abc"]);
        assert!(channel.receive(&Unheard).unwrap_err().is::<OutOfReach>());
    }

    #[test]
    fn an_endless_stream_is_refused_at_its_start() {
        for start in [Vec::new(), frame(u64::from(u32::MAX) + 2, b"")] {
            let mut channel = receiving(Cursor::new(start).chain(io::repeat(b'y')));
            let error = channel.receive(&Unheard).unwrap_err().to_string();
            assert!(error.contains("MiB, the limit for"), "{error}");
        }
    }
}
