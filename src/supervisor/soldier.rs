//! One run of a harness, wherever it runs, and what has been heard from it.

use std::collections::VecDeque;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::event_stream::{EventStream, Piece};
use super::unheard::UnheardMessages;
use crate::excerpt::{self, Tail};
use crate::exec::{End, Mark, Process};
use crate::harness::{Answer, Channel, Event, Reach, Request, Session, Urgency, UsageTotals};
use crate::os::processes::Descendants;
use crate::os::{socket, streams};
use crate::store::Log;
use crate::task::turn::question::Question;
use crate::task::turn::verdict::Ending;
use crate::task::{Order, Task};

pub struct Soldier {
    /// What to call it in a reason.
    pub title: String,
    pub process: Process,
    /// On that process, and all that it starts.
    pub mark: Mark,
    pub end: Option<End>,
    pub unheard: UnheardMessages,
    pub has_heard_any: bool,
    pub conversation: Option<String>,
    /// What it has told and is not yet acted on, each with the hook that waits if one brought it.
    pub events: VecDeque<(Event, Option<UnixStream>)>,
    /// Its last message in this turn.
    pub message: String,
    /// A message with a question, with which it would have ended this turn but for a hook.
    pub earlier_question: Option<String>,
    pub error: Option<String>,
    pub limit_resets_at: Option<Timestamp>,
    /// Whether it has called a tool in this turn.
    pub has_acted: bool,
    /// What it waits to be allowed, each with the hook that waits for the answer.
    pub requests: VecDeque<(Request, Option<UnixStream>)>,
    /// What it has used, as far as that is in the record.
    pub counted: UsageTotals,
    /// Its journal is followed until this is dropped.
    pub journal: Option<(PathBuf, Sender<()>)>,
    /// Its processes before an interruption that the model has yet to answer.
    before_interruption: Option<Descendants>,
    session: Option<Box<dyn Session>>,
    link: Link,
    event_stream: EventStream,
    stdout: Tail,
    pub stderr: Tail,
}

enum Link {
    /// With the lines that wait for it.
    Awaited(Vec<String>),
    Open(Arc<UnixStream>, Sender<String>),
}

impl Soldier {
    pub fn new(title: &str, orders: Vec<Order>, session: Option<Box<dyn Session>>) -> Self {
        Self {
            title: title.to_owned(),
            process: Process::default(),
            mark: Mark::one_run(),
            end: None,
            unheard: UnheardMessages::opening_with(orders),
            has_heard_any: false,
            conversation: None,
            events: VecDeque::new(),
            message: String::new(),
            earlier_question: None,
            error: None,
            limit_resets_at: None,
            has_acted: false,
            requests: VecDeque::new(),
            counted: UsageTotals::default(),
            journal: None,
            before_interruption: None,
            session,
            link: Link::Awaited(Vec::new()),
            event_stream: EventStream::default(),
            stdout: Tail::default(),
            stderr: Tail::default(),
        }
    }

    pub fn is_script(&self) -> bool {
        self.session.is_none()
    }

    pub fn reach(&self) -> Reach {
        self.session.as_ref().map_or(Reach::None, |session| session.reach())
    }

    pub fn passes_on_refusals(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.passes_on_refusals())
    }

    /// The step of the handshake that it has yet to answer.
    pub fn awaited(&self) -> Option<&'static str> {
        self.session.as_ref()?.awaited()
    }

    /// Whether the supervisor must stay: for the task, or for a pane in which the general may type.
    pub fn needs_supervisor(&self, task: &Task) -> bool {
        task.soldier_goes_on() || self.process.pid.is_some()
    }

    /// The end of its last message, as the record keeps it.
    pub fn last_words(&self) -> Option<String> {
        Some(excerpt::end(&self.message, 2000)).filter(|words| !words.is_empty())
    }

    pub fn forget_last_turn(&mut self) {
        self.message.clear();
        self.earlier_question = None;
        self.error = None;
        self.limit_resets_at = None;
        self.has_acted = false;
    }

    pub fn open(&mut self) {
        self.through_session(None, Session::open);
    }

    pub fn tell(&mut self, orders: Vec<Order>, text: &str, urgency: Urgency) {
        let urgency = if self.reach() == Reach::Steers { urgency } else { Urgency::Now };
        if urgency == Urgency::Now && self.before_interruption.is_none() {
            self.before_interruption = self.process.pid.and_then(|pid| Descendants::of(pid).ok());
        }
        self.unheard.note_sent(orders, text, urgency);
        self.through_session(None, |session| session.tell(text, urgency));
    }

    /// A harness ends a command by its process group, which `timeout` and the like have left.
    pub fn finish_interruption(&mut self) -> Result<()> {
        let before = self.before_interruption.take_if(|_| !self.unheard.is_interrupting());
        before.map_or(Ok(()), |before| before.kill_orphans())
    }

    /// Gives the answer to its oldest request.
    pub fn answer(&mut self, answer: &Answer) {
        if let Some((request, hook)) = self.requests.pop_front() {
            self.through_session(hook, |session| session.answer(&request, answer));
        }
    }

    pub fn read(&mut self, event: &Value, hook: Option<UnixStream>) {
        self.through_session(hook, |session| session.read(event));
    }

    /// What cannot be sent is for a soldier that has gone, and the news of that is on its way.
    fn through_session(
        &mut self,
        mut hook: Option<UnixStream>,
        step: impl FnOnce(&mut (dyn Session + 'static)) -> Vec<Event>,
    ) {
        for event in self.session.as_deref_mut().map(step).unwrap_or_default() {
            match event {
                Event::Send(Channel::Stdin, line) => self.process.send(line.to_string()),
                Event::Send(Channel::Link, line) => self.link.send(line.to_string()),
                Event::Send(Channel::Hook, reply) => {
                    drop(hook.take().map(|hook| socket::send(&hook, &reply)))
                }
                // The hook goes with the first event, and is released when that has been acted on.
                event => self.events.push_back((event, hook.take())),
            }
        }
    }

    pub fn note_linked(&mut self, stream: Arc<UnixStream>) {
        let Ok(sink) = stream.try_clone() else { return };
        let writer = streams::line_writer(sink, |sink| drop(sink.shutdown(Shutdown::Both)));
        if let Link::Awaited(lines) = std::mem::replace(&mut self.link, Link::Open(stream, writer))
        {
            for line in lines {
                self.link.send(line);
            }
        }
    }

    /// An event on any other link is the last word of an earlier process.
    pub fn read_link(&mut self, stream: &Arc<UnixStream>, event: Result<Value>) {
        if !matches!(&self.link, Link::Open(own, _) if Arc::ptr_eq(own, stream)) {
            return;
        }
        match event {
            Ok(event) => self.read(&event, None),
            Err(error) => self.note_fault(&format!("sent too long a message: {error}")),
        }
    }

    fn note_fault(&mut self, did: &str) {
        self.events.push_back((Event::Failed(format!("{} {did}", self.title)), None));
    }

    pub fn read_stdout(&mut self, bytes: &[u8], log: &Log) {
        if self.is_script() {
            self.stdout.push(bytes);
            return log.append(bytes);
        }
        for piece in self.event_stream.read(bytes) {
            match piece {
                Piece::Event(event) => self.read(&event, None),
                Piece::Noise(line) => log.append(&line),
                Piece::Broken(fault) => self.note_fault(&fault),
            }
        }
    }

    pub fn read_stderr(&mut self, bytes: &[u8], log: &Log) {
        self.stderr.push(bytes);
        log.append(bytes);
    }

    /// The ending of a turn that the harness has declared over.
    pub fn declared_ending(&mut self) -> Ending {
        if let Some(question) = self.earlier_question.take()
            && Question::find(&self.message).is_none()
        {
            self.message = format!("{}\n\n{question}", self.message);
        }
        self.error.take().map_or(Ending::Finished, Ending::Error)
    }

    /// The ending of a turn that lasted until the process ended.
    pub fn ending_by(&mut self, end: End, in_pane: bool) -> Ending {
        if self.is_script() {
            self.message = self.stdout.text();
        }
        let title = &self.title;
        match (end, self.error.take()) {
            _ if self.event_stream.is_mid_message() && !in_pane => {
                self.failure(&format!("{end} in the middle of a message"))
            }
            (End::Killed(_), _) => Ending::Vanished(format!("{title} {end}")),
            // An agent that catches a signal passes it on as a shell would.
            (End::Exited(code @ 129..=159), _) if !self.is_script() => {
                Ending::Vanished(format!("{title} {}", End::Killed(code - 128)))
            }
            (_, Some(error)) => Ending::Error(error),
            (End::Exited(0), _) if self.is_script() => Ending::Finished,
            (End::Exited(0), _) if in_pane => {
                Ending::Vanished(format!("{title} quit in the middle of its turn"))
            }
            (End::Exited(code), _) => self.failure(&match self.awaited() {
                Some(step) => format!("{end} before it answered {step}"),
                None if code == 0 => "quit in the middle of its turn".to_owned(),
                None => end.to_string(),
            }),
        }
    }

    /// It `did` something wrong, and its last line may say why.
    pub fn failure(&mut self, did: &str) -> Ending {
        let lines = [self.stderr.last_line(), self.event_stream.last_noise()];
        let lines: Vec<_> = lines.into_iter().flatten().collect();
        let joint = if lines.is_empty() { "" } else { ": " };
        Ending::Error(format!("{} {did}{joint}{}", self.title, lines.join("; ")))
    }
}

impl Link {
    fn send(&mut self, line: String) {
        match self {
            Self::Awaited(lines) => lines.push(line),
            Self::Open(_, writer) => drop(writer.send(line)),
        }
    }
}
