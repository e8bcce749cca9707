//! Putting orders into words, and giving them to a soldier whose process runs already.

use std::path::Path;

use anyhow::Result;

use super::soldier::Soldier;
use super::workplace::Workplace;
use super::{Supervisor, note_working};
use crate::camp::Pool;
use crate::harness::{Reach, Urgency};
use crate::progress::Phase;
use crate::project::HarnessName;
use crate::task::storage::lookup;
use crate::task::turn::brief::{self, Surroundings};
use crate::task::work::sandboxed::{self, SoldiersFiles};
use crate::task::{Order, Task, Timing};

impl Supervisor<'_> {
    /// Notes that a turn begins with `orders`, or else with the next in the queue, and gives those
    /// together with all that are urgent.
    pub(super) fn begin_turn(&mut self, mut orders: Vec<Order>) -> Result<(Task, Vec<Order>)> {
        self.activity.enter(Phase::Working);
        let task = self.update(|task| {
            task.internal.checks.are_due = false;
            task.internal.soldier.request_needs_id = false;
            note_working(task)
        })?;
        if orders.is_empty() {
            orders.push(task.attempt.orders.next().cloned().unwrap_or(Order::Resume));
        }
        // Each script is a turn of its own.
        for order in task.urgent_orders().filter(|_| task.attempt.harness != HarnessName::Shell) {
            if !orders.contains(order) {
                orders.push(order.clone());
            }
        }
        for (_, environment) in
            self.later_environments.extract_if(.., |(it, _)| orders.contains(it))
        {
            self.turn_environment = environment;
        }
        sandboxed::remove_pause(&self.records.store, &task)?;
        self.log.note(&format!("{} starts a turn", task.agent()));
        Ok((task, orders))
    }

    /// The message that gives `orders`, which also goes into the log.
    pub(super) fn message(
        &self,
        task: &Task,
        orders: &[Order],
        place: &Workplace,
    ) -> Result<String> {
        let settings = &task.settings(&self.records.home)?;
        let files = &SoldiersFiles::of(&self.records.store, task);
        let reports = lookup::awaited_reports(&self.records.home, task)?;
        let reports: Vec<&Path> = reports.iter().map(AsRef::as_ref).collect();
        let surroundings =
            Surroundings { camp: &place.camp.path, files, reports: &reports, settings };
        let words = orders.iter().map(|order| {
            let words = brief::message(task, order, &surroundings);
            self.log.told(if *order == Order::Brief { &task.prompt } else { &words });
            words
        });
        Ok(words.collect::<Vec<_>>().join("\n\n"))
    }

    /// Begins the next turn in a pane that is still open.
    pub(super) fn tell_next(&mut self, soldier: &mut Soldier, place: &Workplace) -> Result<()> {
        let (task, orders) = self.begin_turn(Vec::new())?;
        self.update_sandbox(&task, place)?;
        let message = self.message(&task, &orders, place)?;
        soldier.tell(orders, &message, Urgency::NextRequest);
        soldier.unheard.expect_taking();
        Ok(())
    }

    /// Shows a sandbox that outlives its turns what has happened outside since the last one.
    pub(super) fn update_sandbox(&self, task: &Task, place: &Workplace) -> Result<()> {
        sandboxed::try_to_catch_up(&self.records, task);
        Pool::of(&place.project).private_git(place.camp.slot)?.map_or(Ok(()), |git| git.give_refs())
    }

    /// Gives a working soldier the orders that do not wait for its turn to end. Gives back one that
    /// needs a new process.
    pub(super) fn steer(&self, task: &Task, soldier: &mut Soldier) -> Result<Option<Order>> {
        for order in task.urgent_orders() {
            let Order::FollowUp { amendment } = *order else { continue };
            if soldier.unheard.orders().any(|sent| sent == order) {
                continue;
            }
            if soldier.reach() == Reach::None {
                return Ok(Some(order.clone()));
            }
            let amendment = &task.amendments[amendment];
            let urgency = match amendment.timing {
                Timing::Now => Urgency::Now,
                Timing::Steer | Timing::AfterTurn => Urgency::NextRequest,
            };
            let message = brief::follow_up(amendment);
            soldier.tell(vec![order.clone()], &message, urgency);
            self.log.told(&message);
            if soldier.unheard.is_interrupting() && !soldier.requests.is_empty() {
                self.block_on_request(soldier)?;
                self.update(note_working)?;
            }
        }
        Ok(None)
    }

    /// Takes the orders that the soldier has heard off the queue. Only now is the conversation sure
    /// to hold them.
    pub(super) fn note_heard(&mut self, soldier: &mut Soldier) -> Result<()> {
        soldier.finish_interruption()?;
        let heard = soldier.unheard.take_heard();
        if heard.is_empty() {
            return Ok(());
        }
        soldier.has_heard_any = true;
        self.later_environments.retain(|(order, _)| !heard.contains(order));
        let note = |task: &mut Task| {
            for order in &heard {
                task.attempt.orders.mark_heard(order);
            }
            task.attempt.orders.camp.clone_from(&task.camp_path);
            task.internal.set_up = true;
            task.internal.soldier.can_steer = Some(soldier.reach() == Reach::Steers);
            task.attempt.output = None;
            task.attempt.conversation =
                soldier.conversation.clone().or(task.attempt.conversation.take());
            if soldier.requests.is_empty() { note_working(task) } else { Ok(()) }
        };
        self.update(note).map(drop)
    }
}
