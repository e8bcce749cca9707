//! Following one turn, from the soldier's first word to its last.

use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Supervisor;
use super::budget::BudgetWatch;
use super::control_socket::Incoming;
use super::soldier::Soldier;
use super::unheard::UnheardMessages;
use super::workplace::Workplace;
use crate::harness::{self, Event, Restart};
use crate::os::environment::Environment;
use crate::task::turn::question::Question;
use crate::task::turn::verdict::Ending;
use crate::task::{Order, Silence, Task, Transition};

/// How long a headless harness has to save its conversation and leave, once its turn is over.
const TIME_TO_LEAVE: Duration = Duration::from_secs(10);

/// How long a harness has for each step of its handshake, and in a pane for its first word.
const TIME_TO_BEGIN: Duration = Duration::from_mins(1);

pub enum TurnEnd {
    /// The harness has `patience` to leave, unless it is in a pane.
    Over { ending: Ending, patience: Duration },
    /// It goes on in a new process, which starts on these orders.
    Restart(Vec<Order>),
}

impl TurnEnd {
    fn at_once(ending: Ending) -> Self {
        Self::Over { ending, patience: Duration::ZERO }
    }

    /// With all that the soldier has not heard, and then `more`.
    fn restart(soldier: &Soldier, more: Option<Order>) -> Self {
        let orders: Vec<_> = soldier.unheard.orders().cloned().chain(more).collect();
        Self::Restart(if orders.is_empty() { vec![Order::Resume] } else { orders })
    }
}

impl Supervisor<'_> {
    pub(super) fn follow_turn(
        &mut self,
        soldier: &mut Soldier,
        place: &mut Workplace,
    ) -> Result<TurnEnd> {
        soldier.forget_last_turn();
        if soldier.is_script() {
            self.note_heard(soldier)?;
        }
        let mut budget = BudgetWatch::new();
        let end = self.await_end(soldier, place, &mut budget)?;
        self.record_working_time(&mut budget)?;
        self.drop_requests(soldier, |_| true)?;
        if let TurnEnd::Over { patience, ending } = &end {
            // Whatever it has not heard is still in the record, and is sent anew.
            soldier.unheard = UnheardMessages::default();
            let is_halted = matches!(ending, Ending::OverBudget(_));
            if is_halted || (!place.runner.has_terminal() && patience.is_zero()) {
                self.cut_off(soldier, place)?;
            } else if !place.runner.has_terminal() {
                self.end_harness(soldier, place, *patience)?;
            }
        }
        Ok(end)
    }

    fn await_end(
        &mut self,
        soldier: &mut Soldier,
        place: &mut Workplace,
        budget: &mut BudgetWatch,
    ) -> Result<TurnEnd> {
        let in_pane = place.runner.has_terminal();
        let (mut awaits_first_word, mut may_have_orders) =
            (in_pane && !soldier.has_heard_any, true);
        let (mut awaited, mut since) = (soldier.awaited(), Instant::now());
        loop {
            while let Some((event, hook)) = soldier.events.pop_front() {
                awaits_first_word &= matches!(event, Event::Used(_) | Event::Conversation(_));
                let is_tool_event = matches!(event, Event::Did(_) | Event::Saw(_));
                if let Some(end) = self.handle(event, hook, soldier)? {
                    return Ok(end);
                }
                if let Some(end) = self.end_by_budget(budget, soldier, is_tool_event)? {
                    return Ok(end);
                }
            }
            if let Some(end) = soldier.end {
                return match self.lost_conversation(soldier)? {
                    Some(why) => self.restart(soldier, &Restart::ConversationLost(why)),
                    None => Ok(TurnEnd::at_once(soldier.ending_by(end, in_pane))),
                };
            }
            if in_pane && place.runner.open_pane().is_none() {
                return Ok(TurnEnd::at_once(Ending::Vanished("its pane was closed".into())));
            }
            if let Some(end) = self.end_by_budget(budget, soldier, false)? {
                return Ok(end);
            }
            if std::mem::take(&mut may_have_orders) {
                let task = self.task()?;
                self.pass_answer(&task, soldier)?;
                if let Some(order) = self.steer(&task, soldier)? {
                    return Ok(TurnEnd::restart(soldier, Some(order)));
                }
                continue;
            }

            if awaited != soldier.awaited() {
                (awaited, since) = (soldier.awaited(), Instant::now());
            }
            let is_late = since.elapsed() > TIME_TO_BEGIN;
            match awaited {
                _ if is_late && awaits_first_word => {
                    awaits_first_word = false;
                    self.apply(&Transition::FallSilent(Silence::NotBegun))?;
                }
                Some(step) if is_late && !in_pane => {
                    let fault = format!("has not answered {step} in a minute");
                    return Ok(TurnEnd::at_once(soldier.failure(&fault)));
                }
                Some(_) => soldier.unheard.expect_taking(),
                None if soldier.unheard.is_overdue() => {
                    return self.restart(soldier, &Restart::Unreachable);
                }
                None => {}
            }
            match self.listen(budget.interval()) {
                None | Some(Incoming::Notify(_)) => may_have_orders = true,
                Some(incoming) => self.take_in(incoming, soldier, place),
            }
        }
    }

    fn end_by_budget(
        &self,
        budget: &mut BudgetWatch,
        soldier: &Soldier,
        is_tool_event: bool,
    ) -> Result<Option<TurnEnd>> {
        self.watch_budget(budget, soldier)?;
        Ok(budget.halts(is_tool_event).map(|why| TurnEnd::at_once(Ending::OverBudget(why))))
    }

    /// Acts on an event, and gives the end of the turn if it is that.
    fn handle(
        &mut self,
        event: Event,
        hook: Option<UnixStream>,
        soldier: &mut Soldier,
    ) -> Result<Option<TurnEnd>> {
        let is_answer = match event {
            Event::Answered | Event::Said(_) | Event::Did(_) | Event::Asks(_) => true,
            Event::TurnEnded => soldier.error.is_none(),
            _ => false,
        };
        if is_answer {
            self.note_heard(soldier)?;
        }
        match event {
            Event::Began => self.drop_requests(soldier, |_| true)?,
            Event::Took(text) => {
                soldier.unheard.note_taken(&text);
                soldier.earlier_question = None;
            }
            Event::Said(text) => {
                self.log.said(&text);
                (soldier.message, soldier.error) = (text, None);
            }
            Event::Did(action) => {
                self.activity.note(&action);
                self.log.called(&action);
                soldier.unheard.note_busy();
                soldier.has_acted = true;
                (soldier.message, soldier.error) = (String::new(), None);
            }
            Event::Saw(result) => self.log.saw(&result),
            Event::RequestWithdrawn(action) => {
                self.drop_requests(soldier, |request| request.action == action)?
            }
            Event::Asks(request) => {
                soldier.requests.push_back((request, hook));
                if soldier.requests.len() == 1 {
                    self.block_on_request(soldier)?;
                }
            }
            Event::Error(error) => soldier.error = Some(error),
            Event::Failed(why) => return Ok(Some(TurnEnd::at_once(Ending::Error(why)))),
            Event::NeedsRestart(why) => return self.restart(soldier, &why).map(Some),
            Event::TriesToStop if Question::find(&soldier.message).is_some() => {
                soldier.earlier_question = Some(soldier.message.clone())
            }
            Event::Aborted | Event::AwaitsBackgroundJobs | Event::TurnEnded => {
                return Ok(self.end_of(&event, soldier));
            }
            event => self.note_event(event, soldier)?,
        }
        Ok(None)
    }

    /// The harness has stopped work. That ends the turn, unless there is more to come.
    fn end_of(&self, event: &Event, soldier: &mut Soldier) -> Option<TurnEnd> {
        let goes_on = soldier.unheard.is_interrupting()
            || (soldier.unheard.has_untaken()
                && *event != Event::Aborted
                && soldier.error.is_none());
        if goes_on {
            soldier.unheard.expect_taking();
            soldier.error = None;
            return None;
        }
        match event {
            Event::Aborted => Some(TurnEnd::at_once(Ending::Aborted)),
            Event::TurnEnded => {
                Some(TurnEnd::Over { ending: soldier.declared_ending(), patience: TIME_TO_LEAVE })
            }
            // A question must not wait for a server that was left running.
            _ if soldier.earlier_question.is_some()
                || Question::find(&soldier.message).is_some() =>
            {
                Some(TurnEnd::at_once(soldier.declared_ending()))
            }
            _ => {
                self.log.note("waits for its background jobs");
                None
            }
        }
    }

    /// What it said as it left, if that was because it could not go on with the task's conversation.
    fn lost_conversation(&self, soldier: &Soldier) -> Result<Option<String>> {
        if soldier.has_heard_any {
            return Ok(None);
        }
        let task = self.task()?;
        let environment = self.sandbox_home(&task).map_or_else(
            || self.turn_environment.clone(),
            |home| Environment::default().set("HOME", home).clone(),
        );
        let attempt = task.attempt;
        let harness = harness::get(attempt.harness, &self.records.home)?;
        let is_lost = attempt.conversation.is_some_and(|conversation| {
            harness.has_lost(&conversation, &soldier.stderr.text(), &environment)
        });
        Ok(is_lost.then(|| soldier.stderr.last_line().unwrap_or_default()))
    }

    fn restart(&self, soldier: &Soldier, why: &Restart) -> Result<TurnEnd> {
        match why {
            Restart::ConversationLost(said) => {
                self.log.note(&format!(
                    "the harness has lost the conversation, so it begins anew: {said}"
                ));
                self.change(Task::forget_conversation)?;
                return Ok(TurnEnd::Restart(Vec::new()));
            }
            Restart::Unreachable => {
                self.log.note("the harness does not take the message, so it is started anew")
            }
            Restart::NoAutoMode => {
                self.warn(
                    "Claude Code has no auto mode for this model or plan, so commands beyond editing \
                     and committing need approval",
                )?;
                self.change(|task| task.internal.soldier.lacks_auto_mode = true)?;
            }
        }
        Ok(TurnEnd::restart(soldier, None))
    }
}
