//! Following one turn, from the soldier's first word to its last.

use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::launch::Station;
use super::line::Signal;
use super::soldier::Soldier;
use super::vigil::Vigil;
use super::{Supervisor, TICK};
use crate::harness::{Event, Request};
use crate::os::child::News;
use crate::task::question::Question;
use crate::task::verdict::Ending;
use crate::task::{Decision, DecisionKind, Status, Task, excerpt, steer};

/// How long a headless harness has to save its conversation and leave, once its turn is over.
const TIME_TO_LEAVE: Duration = Duration::from_secs(10);

impl Supervisor {
    /// Follows the turn to its ending. There is none if the task has to be briefed anew.
    pub(super) fn follow_turn(
        &mut self,
        soldier: &mut Soldier,
        station: &mut Station,
    ) -> Result<Option<Ending>> {
        let in_pane = station.host.is_some();
        let mut vigil = Vigil::new(
            Instant::now(),
            in_pane && !soldier.is_script() && soldier.unheard.is_some(),
        );
        let mut lingers = false;
        soldier.message.clear();
        if soldier.is_script() {
            self.note_heard(soldier)?;
        }
        loop {
            let signal = self.listen(TICK);
            let Some(signal) = signal.filter(|signal| !matches!(signal, Signal::Ring(_))) else {
                self.pass_answer(soldier)?;
                if soldier.requests.is_empty() {
                    self.keep_vigil(&mut vigil)?;
                } else {
                    vigil.sign_of_life(Instant::now());
                }
                continue;
            };
            let is_a_word = !in_pane
                || soldier.is_script()
                || matches!(signal, Signal::Hook(..) | Signal::Child(News::Stdout(_)));
            let (events, mut hook) = self.hear(signal, soldier, station);
            if is_a_word {
                self.sign_of_life(&mut vigil)?;
            }
            for event in events {
                // An idle interface is no sign of an abort while background jobs are awaited.
                if event == Event::Aborted && lingers {
                    continue;
                }
                lingers = event == Event::Lingers;
                let Some(ending) = self.handle(event, soldier, &mut hook)? else { continue };
                soldier.requests.clear();
                if !in_pane {
                    self.dismiss(
                        soldier,
                        station,
                        if lingers { Duration::ZERO } else { TIME_TO_LEAVE },
                    );
                }
                return Ok(Some(ending));
            }
            if let Some(end) = soldier.end {
                if soldier.has_lost_conversation(&self.task()?) {
                    self.log.note(
                        "the harness has lost the conversation, so the soldier is briefed anew",
                    );
                    return self.change(Task::forget_conversation).map(|_| None);
                }
                return Ok(Some(soldier.ending_by(end)));
            }
            if in_pane && station.host.is_none() {
                return Ok(Some(Ending::Vanished("its pane was closed".into())));
            }
        }
    }

    /// Takes in a signal. It gives the harness's events, and the hook that waits if one brought them.
    pub(super) fn hear(
        &self,
        signal: Signal,
        soldier: &mut Soldier,
        station: &mut Station,
    ) -> (Vec<Event>, Option<UnixStream>) {
        match signal {
            Signal::Hook(event, hook) => return (soldier.read(&event), Some(hook)),
            Signal::Child(News::Stdout(bytes)) => {
                return (soldier.read_stdout(&bytes, &self.log), None);
            }
            Signal::Child(News::Stderr(bytes)) => soldier.read_stderr(&bytes, &self.log),
            Signal::Child(News::Ended(end)) => (soldier.pid, soldier.end) = (None, Some(end)),
            Signal::Started(pid) => soldier.pid = Some(pid),
            Signal::PaneClosed => (soldier.pid, station.host) = (None, None),
            Signal::Ring(_) | Signal::PaneOpened(_) => {}
        }
        (Vec::new(), None)
    }

    /// Acts on an event, and gives the ending of the turn if it is that.
    fn handle(
        &self,
        event: Event,
        soldier: &mut Soldier,
        hook: &mut Option<UnixStream>,
    ) -> Result<Option<Ending>> {
        if matches!(
            event,
            Event::Heard | Event::Said(_) | Event::Did(_) | Event::Asks(_) | Event::TurnEnded
        ) {
            self.note_heard(soldier)?;
        }
        match event {
            Event::Conversation(id) => soldier.conversation = Some(id),
            Event::Began => self.drop_requests(soldier, |_| true)?,
            Event::Heard => {}
            Event::Said(text) => {
                self.log.entry("", &text);
                (soldier.message, soldier.error) = (text, None);
            }
            Event::Did(action) => {
                self.log.entry("$ ", &excerpt::start(&action, 2000));
                (soldier.message, soldier.error) = (String::new(), None);
            }
            Event::Saw(result) => self.log.entry("  ", &excerpt::end(&result, 2000)),
            Event::Moot(action) => {
                self.drop_requests(soldier, |request| request.action == action)?
            }
            Event::Note(note) => self.log.note(&note),
            Event::Asks(request) => {
                soldier.requests.push_back((request, hook.take()));
                if soldier.requests.len() == 1 {
                    self.put_request(soldier)?;
                }
            }
            Event::Used(tally) => drop(self.change(|task| task.add_usage(tally))?),
            Event::UsedInAll(total) => drop(self.change(|task| task.count_usage(total))?),
            Event::Error(error) => soldier.error = Some(error),
            Event::Aborted => return Ok(Some(Ending::Aborted)),

            // A question must not wait for a server that was left running.
            Event::Lingers if Question::find(&soldier.message).is_none() => {
                self.log.note("waits for its background jobs")
            }
            Event::Lingers | Event::TurnEnded => {
                return Ok(Some(soldier.declared_ending()));
            }
        }
        Ok(None)
    }

    /// Takes the soldier's order off the queue. Only now is the conversation sure to hold it.
    fn note_heard(&self, soldier: &mut Soldier) -> Result<()> {
        let Some(order) = soldier.unheard.take() else { return Ok(()) };
        self.change(|task| {
            task.internal.orders.mark_heard(&order);
            task.internal.orders.camp.clone_from(&task.camp_path);
            task.internal.set_up = true;
            task.internal.conversation =
                soldier.conversation.clone().or(task.internal.conversation.take());
        })
        .map(drop)
    }

    /// Blocks the task on the soldier's oldest request.
    fn put_request(&self, soldier: &Soldier) -> Result<()> {
        let Some((request, _)) = soldier.requests.front() else { return Ok(()) };
        let action = excerpt::start(&request.action, 4000);
        self.log.note(&format!("blocked: it asks to be allowed {action}"));
        let options = steer::PERMISSION_OPTIONS.map(String::from).into();
        self.change(|task| task.ask(Decision::new(DecisionKind::Permission, action, options)))
            .map(drop)
    }

    fn pass_answer(&self, soldier: &mut Soldier) -> Result<()> {
        if soldier.requests.is_empty() {
            return Ok(());
        }
        let Some(answer) = self.task()?.decision.and_then(|decision| decision.answer) else {
            return Ok(());
        };
        self.log.note(&format!("answered: {answer}"));
        soldier.answer(&steer::permission(&answer)?);
        self.put_request(soldier)
    }

    /// Forgets the requests that were dealt with in the pane.
    fn drop_requests(
        &self,
        soldier: &mut Soldier,
        is_moot: impl Fn(&Request) -> bool,
    ) -> Result<()> {
        let was_put = soldier.requests.front().is_some_and(|(request, _)| is_moot(request));
        soldier.requests.retain(|(request, _)| !is_moot(request));
        if was_put {
            self.change(|task| task.advance(Status::Running, None))?;
            self.put_request(soldier)?;
        }
        Ok(())
    }

    pub(super) fn keep_vigil(&self, vigil: &mut Vigil) -> Result<()> {
        vigil
            .alarm(Instant::now())
            .map_or(Ok(()), |notice| self.change(|task| task.flag_silence(notice)).map(drop))
    }

    pub(super) fn sign_of_life(&self, vigil: &mut Vigil) -> Result<()> {
        if vigil.sign_of_life(Instant::now()) {
            self.change(|task| task.advance(Status::Running, None))?;
        }
        Ok(())
    }
}
