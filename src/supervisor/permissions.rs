//! A soldier's requests for a permission. The task is blocked on the oldest.

use anyhow::Result;

use super::soldier::Soldier;
use super::{Supervisor, note_working};
use crate::excerpt;
use crate::harness::{Answer, Request, Urgency};
use crate::task::turn::brief;
use crate::task::turn::permission::{self, Permission};
use crate::task::{Decision, DecisionKind, Order, Task, Transition};

impl Supervisor<'_> {
    /// Blocks the task on the oldest request that needs somebody.
    pub(super) fn block_on_request(&self, soldier: &mut Soldier) -> Result<()> {
        while let Some((Request { action, .. }, _)) = soldier.requests.front() {
            let shown = excerpt::start(action, 4000);
            if soldier.unheard.is_interrupting() {
                soldier.answer(&Answer::Deny("Your commander has a message for you first.".into()));
            } else if self.task()?.internal.soldier.is_always_allowed(action) {
                self.log.note(&format!("allowed, as always: {}", excerpt::start(action, 200)));
                soldier.answer(&Answer::Allow);
            } else {
                self.log.note(&format!("blocked: it asks to be allowed {shown}"));
                let options = permission::OPTIONS.map(String::from).into();
                let decision = Decision::new(DecisionKind::Permission, shown, options);
                let ask = |task: &mut Task| {
                    task.internal.soldier.note_request(action);
                    task.apply(Transition::Ask(decision.clone()))
                };
                return self.update(ask).map(drop);
            }
        }
        Ok(())
    }

    /// Gives the soldier the answer in the record, if it waits for one.
    pub(super) fn pass_answer(&self, task: &Task, soldier: &mut Soldier) -> Result<()> {
        let answer = task.attempt.decision.as_ref().and_then(|it| it.answer.as_ref());
        let (Some((request, _)), Some(answer)) = (soldier.requests.front(), answer) else {
            return Ok(());
        };
        self.log.note(&format!("answered: {answer}"));
        let answer = match answer.parse()? {
            Permission::Allow | Permission::Always => Answer::Allow,
            Permission::Deny { reason } => {
                let reason = format!("Your commander refused this. {reason}").trim().to_owned();
                if !soldier.passes_on_refusals() {
                    let message = brief::refusal(&request.action, &reason);
                    // In the record, it outlasts a restart of the harness.
                    let order = Order::Answer { text: message.clone() };
                    self.change(|task| task.attempt.orders.put_first(order.clone()))?;
                    soldier.tell(vec![order], &message, Urgency::Now);
                }
                Answer::Deny(reason)
            }
        };
        soldier.answer(&answer);
        self.block_on_request(soldier)
    }

    /// Forgets the requests that were dealt with in the pane, or that the soldier has given up.
    pub(super) fn drop_requests(
        &self,
        soldier: &mut Soldier,
        is_withdrawn: impl Fn(&Request) -> bool,
    ) -> Result<()> {
        let has_lost_oldest =
            soldier.requests.front().is_some_and(|(request, _)| is_withdrawn(request));
        soldier.requests.retain(|(request, _)| !is_withdrawn(request));
        if has_lost_oldest {
            self.update(|task| {
                // An answer may be on its way, which the next request must not get.
                task.internal.soldier.request_needs_id = true;
                note_working(task)
            })?;
            self.block_on_request(soldier)?;
        }
        Ok(())
    }
}
