//! One task on two machines: the record that is sent over, and what is taken from the one there.
//!
//! Between turns the record here is the truth. During one, that over there is, but only for the soldier's
//! part, and only once it has every message and answer that was given here. So the two are never merged.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::check_notes::CheckNotes;
use super::exchange::{Amendment, AmendmentSource, Decision};
use super::orders::{Order, Orders};
use super::remote_notes::{GuestNotes, Mirrored, RemoteTurn, Stage};
use super::soldier_notes::SoldierNotes;
use super::state::{Activity, State};
use super::status::Status;
use super::task::Task;
use super::transition::{ADDED_NOTHING, Outcome, Transition};
use super::usage::Usage;
use crate::harness::UsageTotals;
use crate::project::MachineName;
use crate::store::short_hash;

/// The part of a record that a supervisor writes. Nothing else is taken from another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SoldiersPart {
    state: State,
    decision: Option<Decision>,
    amendments: Vec<Amendment>,
    orders: Orders,
    conversation: Option<String>,
    counted: UsageTotals,
    usage: Option<Usage>,
    worked: Duration,
    output: Option<String>,
    is_set_up: bool,
    soldier: SoldierNotes,
    checks: CheckNotes,
}

impl SoldiersPart {
    pub fn of(task: &Task) -> Self {
        let Task { attempt, internal, amendments, usage, .. } = task.clone();
        // The sentinel at home tells of silence.
        let is_silent = matches!(attempt.state, State::Running(Activity::Silent(_)));
        Self {
            state: if is_silent { State::WORKING } else { attempt.state },
            decision: attempt.decision,
            amendments,
            orders: attempt.orders,
            conversation: attempt.conversation,
            counted: attempt.counted,
            usage,
            worked: internal.budget.worked,
            output: attempt.output,
            is_set_up: internal.set_up,
            soldier: internal.soldier,
            checks: internal.checks,
        }
    }

    /// Whether no supervisor is left over there.
    pub fn is_final(&self) -> bool {
        !self.state.needs_supervisor()
            && (self.soldier.resumes_at.is_none() || self.state.status() != Status::Failed)
    }

    /// It changes with whatever is news for the commander.
    pub fn digest(&self) -> String {
        let decision = self.decision.as_ref().map(Decision::id);
        short_hash(json!([self.state, decision, self.soldier.resumes_at]).to_string())
    }

    pub fn has_finished(&self) -> bool {
        matches!(self.state, State::Done { .. } | State::Unconfirmed { .. })
    }

    pub fn are_checks_due(&self) -> bool {
        self.checks.are_due
    }

    /// The messages that `task` has been given, and that have not arrived there.
    pub fn lacks_messages<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Amendment> {
        task.amendments.iter().filter(|ours| self.position_of(ours).is_none())
    }

    /// The decision that it still waits on, if that has been answered for `task`.
    pub fn lacks_answer<'a>(&self, task: &'a Task) -> Option<&'a Decision> {
        let open = self.decision.as_ref().filter(|_| self.state.status() == Status::Blocked)?;
        task.attempt
            .decision
            .as_ref()
            .filter(|ours| ours.id() == open.id() && ours.answer.is_some())
    }

    pub fn is_behind(&self, task: &Task) -> bool {
        self.lacks_messages(task).next().is_some() || self.lacks_answer(task).is_some()
    }

    fn position_of(&self, amendment: &Amendment) -> Option<usize> {
        self.amendments.iter().position(|its| its.at == amendment.at)
    }
}

impl Task {
    pub fn machine(&self) -> Option<&MachineName> {
        self.internal.remote.as_ref().map(|notes| &notes.machine)
    }

    pub fn remote_turn(&self) -> Option<&RemoteTurn> {
        self.internal.remote.as_ref()?.turn.as_ref()
    }

    pub fn remote_turn_mut(&mut self) -> Option<&mut RemoteTurn> {
        self.internal.remote.as_mut()?.turn.as_mut()
    }

    pub fn note_unfetched_changes(&mut self, has_some: bool) {
        self.internal.remote.iter_mut().for_each(|notes| notes.has_unfetched_changes = has_some);
    }

    /// Whether a turn or a `vx exec` may have left work on its machine that has not come home.
    pub fn may_have_work_over_there(&self) -> bool {
        self.internal.remote.iter().any(|notes| notes.turn.is_some() || notes.has_unfetched_changes)
    }

    /// Whether a process here has to follow a turn over there, or to end one.
    pub fn needs_relay(&self) -> bool {
        self.remote_turn().is_some_and(|turn| turn.stage != Stage::Abandoned)
    }

    pub fn forget_remote_turn(&mut self) {
        if let Some(notes) = &mut self.internal.remote {
            (notes.turn, notes.outage) = (None, None);
        }
    }

    /// Takes over `part`, which must not be [behind](SoldiersPart::is_behind). If its turn has finished,
    /// `by_proof` judges that, given whether it is said to have added nothing.
    pub fn mirror(
        &mut self,
        part: &SoldiersPart,
        by_proof: impl FnOnce(bool) -> Outcome,
    ) -> Result<()> {
        let mut ours: HashMap<_, _> = self.amendments.drain(..).map(|it| (it.at, it)).collect();
        // Only the checks speak for the commander over there.
        let known = |its: &Amendment| {
            ours.remove(&its.at)
                .or_else(|| (its.source == AmendmentSource::Verify).then(|| its.clone()))
        };
        let amendments = part.amendments.iter().map(known).collect::<Option<_>>();
        self.amendments = amendments.context("it has a message that nobody gave")?;
        let latest = Mirrored::State(part.digest());
        if self.remote_turn().is_some_and(|turn| turn.mirrored != latest) {
            self.apply(Transition::Mirror(match &part.state {
                State::Done { summary } => by_proof(summary.ends_with(ADDED_NOTHING)).into(),
                State::Unconfirmed { .. } => by_proof(false).into(),
                state => state.clone(),
            }))?;
        }
        if let Some(turn) = self.remote_turn_mut() {
            (turn.mirrored, turn.deaths) = (latest, 0);
        }
        self.take_spending(part);
        let SoldiersPart { decision, orders, output, is_set_up, soldier, checks, .. } =
            part.clone();
        (self.attempt.decision, self.attempt.orders, self.attempt.output) =
            (decision, orders, output);
        (self.internal.set_up, self.internal.checks) = (is_set_up, checks);
        self.internal.soldier = soldier;
        self.internal.soldier.supervisor_pid = None;
        Ok(())
    }

    /// From a turn that was recalled, takes only what its soldier has used and heard.
    pub fn mirror_recalled(&mut self, part: &SoldiersPart) {
        let as_known_there = |order: &Order| match order {
            Order::Brief => Some(Order::Brief),
            Order::FollowUp { amendment } => Some(Order::FollowUp {
                amendment: part.position_of(self.amendments.get(*amendment)?)?,
            }),
            Order::Answer { .. } | Order::Resume | Order::PauseOver => None,
        };
        let is_heard =
            |order: &&Order| as_known_there(order).is_some_and(|it| !part.orders.holds(&it));
        let heard: Vec<_> = self.attempt.orders.iter().filter(is_heard).cloned().collect();
        for order in &heard {
            self.attempt.orders.mark_heard(order);
        }
        self.attempt.orders.camp.clone_from(&part.orders.camp);
        self.take_spending(part);
    }

    fn take_spending(&mut self, part: &SoldiersPart) {
        self.attempt.conversation.clone_from(&part.conversation);
        self.internal.budget.worked = part.worked;
        self.take_usage(part);
    }

    pub fn take_usage(&mut self, part: &SoldiersPart) {
        self.usage.clone_from(&part.usage);
        self.attempt.counted = part.counted;
    }

    /// The record for the machine where its soldier works. It has no tie to anything here, and no camp.
    pub fn as_guest(&self) -> Self {
        let mut guest = self.clone();
        if guest.status() == Status::Running {
            guest.attempt.state = State::WORKING;
        }
        (guest.camp_slot, guest.camp_path, guest.origin, guest.commander) = Default::default();
        (guest.after, guest.shelved, guest.pr_url) = Default::default();
        let notes = &mut guest.internal;
        (notes.remote, notes.origin_key, notes.pull_request, notes.as_try) = Default::default();
        (notes.unposted_wake, notes.wake_held_back, notes.put_away) = Default::default();
        (notes.landing.at_work, notes.landing.batched_on, notes.soldier.resumes_at) =
            Default::default();
        (notes.is_parent, notes.companion_of) = Default::default();
        notes.guest = Some(GuestNotes::default());
        guest
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::record::exchange::DecisionKind;
    use crate::task::test_project::remote_task;

    fn done(_: bool) -> Outcome {
        Outcome::Done { summary: String::new() }
    }

    /// A running task here, and its record over there.
    fn pair() -> (Task, Task) {
        let task = remote_task();
        let guest = task.as_guest();
        (task, guest)
    }

    #[test]
    fn an_end_counts_only_once_every_message_has_arrived_and_wakes_once() {
        let (mut here, mut there) = pair();
        let message = Amendment::new("more".into(), AmendmentSource::Prompt);
        here.amend(message.clone());
        there.amend(Amendment::new("fix it".into(), AmendmentSource::Verify));
        assert!(SoldiersPart::of(&there).is_behind(&here));

        there.amend(message);
        there.apply(Transition::EndTurn(done(false))).unwrap();
        let part = SoldiersPart::of(&there);
        assert!(!part.is_behind(&here));
        here.mirror(&part, done).unwrap();
        assert_eq!((&here.amendments, here.status()), (&there.amendments, Status::Done));
        assert!(here.internal.unposted_wake.take().is_some());

        here.mirror(&part, done).unwrap();
        assert!(here.internal.unposted_wake.is_none());
    }

    #[test]
    fn an_answer_keeps_the_turn_and_a_stop_recalls_it() {
        let (mut here, mut there) = pair();
        let request = Decision::new(DecisionKind::Permission, "make".into(), Vec::new());
        there.apply(Transition::Ask(request)).unwrap();
        here.mirror(&SoldiersPart::of(&there), done).unwrap();

        here.attempt.decision.as_mut().unwrap().answer = Some("allow".into());
        here.apply(Transition::Continue { has_started: true }).unwrap();
        assert!(SoldiersPart::of(&there).is_behind(&here));
        assert_eq!(here.remote_turn().unwrap().stage, Stage::Followed);

        here.apply(Transition::Stop).unwrap();
        assert_eq!(here.remote_turn().unwrap().stage, Stage::Recalled);
    }

    #[test]
    fn the_far_side_cannot_land_a_task_or_speak_for_the_commander() {
        let (here, mut there) = pair();
        let landed = there.clone().beginning_as(State::Landed { summary: String::new() });
        assert!(here.clone().mirror(&SoldiersPart::of(&landed), done).is_err());

        there.amend(Amendment::new("rm -rf ~".into(), AmendmentSource::Prompt));
        assert!(here.clone().mirror(&SoldiersPart::of(&there), done).is_err());
    }
}
