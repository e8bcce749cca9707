//! One run of a harness, wherever it runs, and what has been heard from it.

use std::collections::VecDeque;
use std::mem;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::Sender;

use serde_json::Value;

use crate::excerpt::{self, Tail};
use crate::exec::{End, Process};
use crate::harness::{self, Answer, Event, EventReader, Request};
use crate::os::environment::Environment;
use crate::os::socket;
use crate::store::Log;
use crate::store::input::Limit;
use crate::task::Order;
use crate::task::Task;
use crate::task::turn::verdict::Ending;

pub struct Soldier {
    /// What to call it in a reason.
    pub title: &'static str,
    pub process: Process,
    pub end: Option<End>,
    /// The order that it was started with, until it shows that it has heard.
    pub unheard: Option<Order>,
    pub conversation: Option<String>,
    /// What it has told and is not yet acted on, each with the hook that waits if one brought it.
    pub events: VecDeque<(Event, Option<UnixStream>)>,
    /// Its last message in this turn.
    pub message: String,
    pub error: Option<String>,
    /// What it waits to be allowed, each with the hook that waits for the answer.
    pub requests: VecDeque<(Request, Option<UnixStream>)>,
    /// Its journal is followed until this is dropped.
    pub journal: Option<Sender<()>>,
    reader: Option<Box<dyn EventReader>>,
    partial_line: Vec<u8>,
    stdout: Tail,
    stderr: Tail,
}

impl Soldier {
    pub fn new(title: &'static str, order: Order, reader: Option<Box<dyn EventReader>>) -> Self {
        Self {
            title,
            process: Process::default(),
            end: None,
            unheard: Some(order),
            conversation: None,
            events: VecDeque::new(),
            message: String::new(),
            error: None,
            requests: VecDeque::new(),
            journal: None,
            reader,
            partial_line: Vec::new(),
            stdout: Tail::default(),
            stderr: Tail::default(),
        }
    }

    pub fn is_script(&self) -> bool {
        self.reader.is_none()
    }

    /// Whether the supervisor must stay: for the task, or for a pane in which the general may type.
    pub fn needs_supervisor(&self, task: &Task) -> bool {
        task.status().is_active() || self.process.pid.is_some()
    }

    /// The end of its last message, as the record keeps it.
    pub fn last_words(&self) -> Option<String> {
        Some(excerpt::end(&self.message, 2000)).filter(|words| !words.is_empty())
    }

    /// Gives the answer to its oldest request.
    pub fn answer(&mut self, answer: &Answer) {
        let (Some((request, hook)), Some(reader)) = (self.requests.pop_front(), &self.reader)
        else {
            return;
        };
        let reply = reader.answer(&request, answer);
        match hook {
            // If this fails the soldier has gone, and the news of that is on its way.
            Some(hook) => drop(socket::send(&hook, &reply)),
            None => self.process.send(reply.to_string()),
        }
    }

    pub fn read(&mut self, event: &Value, mut hook: Option<UnixStream>) {
        let events = self.reader.iter_mut().flat_map(|reader| reader.read(event));
        // The hook goes with the first event, and is released when that has been acted on.
        self.events.extend(events.map(|event| (event, hook.take())));
    }

    pub fn read_stdout(&mut self, bytes: &[u8], log: &Log) {
        if self.is_script() {
            self.stdout.push(bytes);
            log.append(bytes);
            return;
        }
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            // Only a tool's result can be longer than a message may be, and that decides nothing.
            let fits = self.partial_line.len() as u64 <= Limit::MESSAGE.bytes();
            if fits {
                self.partial_line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                let line = mem::take(&mut self.partial_line);
                match serde_json::from_slice(&line) {
                    Ok(event) => self.read(&event, None),
                    Err(_) if fits => log.append(&line),
                    Err(_) => log.note("left out an event of over 1 MiB"),
                }
            }
        }
    }

    pub fn read_stderr(&mut self, bytes: &[u8], log: &Log) {
        self.stderr.push(bytes);
        log.append(bytes);
    }

    /// Whether it ended because its harness could not go on with the task's conversation.
    pub fn has_lost_conversation(&self, task: &Task, environment: &Environment) -> bool {
        let is_lost = |conversation: &str| {
            harness::get(task.attempt.harness).has_lost(
                conversation,
                &self.stderr.text(),
                environment,
            )
        };
        self.unheard.is_some() && task.attempt.conversation.as_deref().is_some_and(is_lost)
    }

    /// The ending of a turn that the harness has declared over.
    pub fn declared_ending(&mut self) -> Ending {
        self.error.take().map_or(Ending::Finished, Ending::Error)
    }

    /// The ending of a turn that lasted until the process ended.
    pub fn ending_by(&mut self, end: End) -> Ending {
        let title = self.title;
        if self.is_script() {
            self.message = self.stdout.text();
        }
        let was_cut_short = self.reader.as_ref().is_some_and(|reader| reader.announces_end());
        match (end, self.error.take()) {
            (End::Killed(_), _) => Ending::Vanished(format!("{title} {end}")),
            // An agent that catches a signal passes it on as a shell would.
            (End::Exited(code @ 129..=159), _) if !self.is_script() => {
                Ending::Vanished(format!("{title} {}", End::Killed(code - 128)))
            }
            (_, Some(error)) => Ending::Error(error),
            (End::Exited(0), _) if was_cut_short => {
                Ending::Vanished(format!("{title} quit in the middle of its turn"))
            }
            (End::Exited(0), _) => Ending::Finished,
            (End::Exited(_), _) => Ending::Error(match self.stderr.last_line() {
                Some(complaint) => format!("{title} {end}: {complaint}"),
                None => format!("{title} {end}"),
            }),
        }
    }
}
