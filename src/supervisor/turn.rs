//! Following one turn, from the soldier's first word to its last.

use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::control_socket::Incoming;
use super::soldier::Soldier;
use super::workplace::Workplace;
use super::{POLL_INTERVAL, Supervisor, note_working};
use crate::excerpt;
use crate::exec::ChildEvent;
use crate::harness::{Event, Request};
use crate::task::lifecycle::steer;
use crate::task::turn::question::Question;
use crate::task::turn::verdict::Ending;
use crate::task::{Decision, DecisionKind, Silence, Task, Transition};

/// How long a headless harness has to save its conversation and leave, once its turn is over.
const TIME_TO_LEAVE: Duration = Duration::from_secs(10);

const TIME_TO_BEGIN: Duration = Duration::from_mins(1);

impl Supervisor<'_> {
    /// Follows the turn to its ending. There is none if the task has to be briefed anew.
    pub(super) fn follow_turn(
        &mut self,
        soldier: &mut Soldier,
        place: &mut Workplace,
    ) -> Result<Option<Ending>> {
        let (in_pane, start) = (place.runner.has_terminal(), Instant::now());
        let (mut awaits_jobs, mut awaits_first_word) = (false, in_pane);
        soldier.message.clear();
        if soldier.is_script() {
            self.note_heard(soldier)?;
        }
        loop {
            while let Some((event, hook)) = soldier.events.pop_front() {
                awaits_first_word = false;
                // An idle interface is no sign of an abort while background jobs are awaited.
                if event == Event::Aborted && awaits_jobs {
                    continue;
                }
                awaits_jobs = event == Event::AwaitsBackgroundJobs;
                let Some(ending) = self.handle(event, hook, soldier)? else { continue };
                soldier.requests.clear();
                if !in_pane {
                    let timeout = if awaits_jobs { Duration::ZERO } else { TIME_TO_LEAVE };
                    self.end_harness(soldier, place, timeout);
                }
                return Ok(Some(ending));
            }
            if let Some(end) = soldier.end {
                if soldier.has_lost_conversation(&self.task()?, &self.turn_environment) {
                    self.log.note("the harness has lost the conversation, so it begins anew");
                    return self.change(Task::forget_conversation).map(|_| None);
                }
                return Ok(Some(soldier.ending_by(end)));
            }
            if in_pane && place.runner.open_pane().is_none() {
                return Ok(Some(Ending::Vanished("its pane was closed".into())));
            }
            if awaits_first_word && soldier.unheard.is_some() && start.elapsed() > TIME_TO_BEGIN {
                awaits_first_word = false;
                self.apply(&Transition::FallSilent(Silence::NotBegun))?;
            }
            match self.listen(POLL_INTERVAL) {
                None | Some(Incoming::Notify(_)) => self.pass_answer(soldier)?,
                Some(incoming) => self.take_in(incoming, soldier, place),
            }
        }
    }

    pub(super) fn take_in(&self, incoming: Incoming, soldier: &mut Soldier, place: &mut Workplace) {
        match incoming {
            Incoming::Hook(event, hook) => soldier.read(&event, Some(hook)),
            Incoming::Child(ChildEvent::Stdout(bytes)) => soldier.read_stdout(&bytes, &self.log),
            Incoming::Child(ChildEvent::Stderr(bytes)) => soldier.read_stderr(&bytes, &self.log),
            Incoming::Child(ChildEvent::Ended(end)) => {
                (soldier.process.pid, soldier.end) = (None, Some(end))
            }
            Incoming::Started(pid) => soldier.process.pid = Some(pid),
            Incoming::PaneClosed => {
                soldier.process.pid = None;
                place.runner.note_pane_closed();
            }
            Incoming::Notify(_) => {}
        }
    }

    /// Acts on an event, and gives the ending of the turn if it is that.
    fn handle(
        &self,
        event: Event,
        hook: Option<UnixStream>,
        soldier: &mut Soldier,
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
                self.activity.note(&action);
                self.log.entry("$ ", &excerpt::start(&action, 2000));
                (soldier.message, soldier.error) = (String::new(), None);
            }
            Event::Saw(result) => self.log.entry("  ", &excerpt::end(&result, 2000)),
            Event::RequestWithdrawn(action) => {
                self.drop_requests(soldier, |request| request.action == action)?
            }
            Event::Note(note) => self.log.note(&note),
            Event::Asks(request) => {
                soldier.requests.push_back((request, hook));
                if soldier.requests.len() == 1 {
                    self.block_on_request(soldier)?;
                }
            }
            Event::Used(tally) => drop(self.change(|task| task.add_usage(tally))?),
            Event::UsedInAll(total) => drop(self.change(|task| task.count_usage(total))?),
            Event::Error(error) => soldier.error = Some(error),
            Event::Aborted => return Ok(Some(Ending::Aborted)),
            // A question must not wait for a server that was left running.
            Event::AwaitsBackgroundJobs if Question::find(&soldier.message).is_none() => {
                self.log.note("waits for its background jobs")
            }
            Event::AwaitsBackgroundJobs | Event::TurnEnded => {
                return Ok(Some(soldier.declared_ending()));
            }
        }
        Ok(None)
    }

    /// Takes the soldier's order off the queue. Only now is the conversation sure to hold it.
    fn note_heard(&self, soldier: &mut Soldier) -> Result<()> {
        let Some(order) = soldier.unheard.take() else { return Ok(()) };
        self.update(|task| {
            task.attempt.orders.mark_heard(&order);
            task.attempt.orders.camp.clone_from(&task.camp_path);
            task.internal.set_up = true;
            task.attempt.output = None;
            task.attempt.conversation =
                soldier.conversation.clone().or(task.attempt.conversation.take());
            note_working(task)
        })
        .map(drop)
    }

    /// Blocks the task on the soldier's oldest request.
    fn block_on_request(&self, soldier: &Soldier) -> Result<()> {
        let Some((request, _)) = soldier.requests.front() else { return Ok(()) };
        let action = excerpt::start(&request.action, 4000);
        self.log.note(&format!("blocked: it asks to be allowed {action}"));
        let options = steer::PERMISSION_OPTIONS.map(String::from).into();
        let decision = Decision::new(DecisionKind::Permission, action, options);
        self.apply(&Transition::Ask(decision)).map(drop)
    }

    fn pass_answer(&self, soldier: &mut Soldier) -> Result<()> {
        if soldier.requests.is_empty() {
            return Ok(());
        }
        let Some(answer) = self.task()?.attempt.decision.and_then(|decision| decision.answer)
        else {
            return Ok(());
        };
        self.log.note(&format!("answered: {answer}"));
        soldier.answer(&steer::permission(&answer)?);
        self.block_on_request(soldier)
    }

    /// Forgets the requests that were dealt with in the pane.
    fn drop_requests(
        &self,
        soldier: &mut Soldier,
        is_withdrawn: impl Fn(&Request) -> bool,
    ) -> Result<()> {
        let was_put = soldier.requests.front().is_some_and(|(request, _)| is_withdrawn(request));
        soldier.requests.retain(|(request, _)| !is_withdrawn(request));
        if was_put {
            self.apply(&Transition::Work)?;
            self.block_on_request(soldier)?;
        }
        Ok(())
    }
}
