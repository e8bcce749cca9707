//! All that can happen to a task, and the one table that says what comes of it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, IntoStaticStr};

use super::exchange::Decision;
use super::state::{Activity, Failure, HeldBack, Interruption, Silence, State, Wait};
use super::status::Status;
use crate::excerpt;

#[derive(Clone, Debug, EnumCount, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Transition {
    // Admission.
    Wait(Wait),
    Admit,

    // The supervisor, and the sentinel over it.
    /// The soldier shows that it is at work: on an order, or on what the general typed in its pane.
    Work,
    Pause {
        until: Timestamp,
        why: String,
    },
    FallSilent(Silence),
    Ask(Decision),
    EndTurn(Outcome),
    /// It cannot start or go on, through no turn of its soldier's.
    Fail(Failure),
    LoseSupervisor {
        cause: String,
    },

    /// It has come to this on the machine where its soldier works.
    Mirror(State),

    // Steering.
    /// A stopped task has been given an order.
    Continue {
        has_started: bool,
    },
    /// Its question goes unanswered. With follow-ups in the queue, the command has it continue next.
    Dismiss {
        outcome: Outcome,
        has_follow_ups: bool,
    },
    Stop,
    /// A command stops it on the way to something else.
    Suspend,
    /// The command that held its wake back has gone, and has left it as it is.
    LoseCommand,

    // Landing and shipping.
    HoldBack(HeldBack),
    /// What held it back has gone.
    Release {
        summary: String,
    },
    Land {
        summary: String,
    },
    Ship {
        url: String,
    },
    /// It has ended without bringing the work into the base.
    ClosePullRequest {
        summary: String,
    },
    /// git has lost objects of its last commits.
    LoseCommits {
        why: String,
    },

    // Clearing up, and undoing that.
    /// Its attempt has gone into a snapshot, to make way for another.
    PutAway,
    Strike {
        note: Option<String>,
    },
    /// With the state that the attempt had when it was put away.
    Restore(State),
}

/// Ends the summary of a task that is done as it was before its turn.
pub const ADDED_NOTHING: &str = "; this turn added nothing";

/// How a turn can leave a task, unless its soldier asks or pauses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done { summary: String },
    Unconfirmed { why: String },
    Failed(Failure),
    Interrupted { cause: String },
}

/// What a transition means for the commander's wake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WakeEffect {
    Post(WakeCause),
    /// None is needed, and one that waits is out of date.
    Withdraw,
    /// One is owed if the command lets go of the task's lock, or dies, before another transition.
    HoldBack,
    /// One that waits is still true.
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WakeCause {
    /// The task has stopped, and its status says how.
    Stopped,
    /// The soldier still runs, but has shown no sign of life for a long time.
    Silent,
}

impl Transition {
    /// Whether this can happen to a task in `state`.
    fn can_follow(&self, state: &State) -> bool {
        let status = state.status();
        let is_idle = !state.needs_supervisor() && status != Status::Struck;
        match self {
            Self::Wait(_) | Self::Admit => status == Status::Pending,
            Self::Work => !matches!(status, Status::Pending | Status::Struck),
            Self::Pause { .. } | Self::Ask(_) | Self::EndTurn(_) => state.is_mid_turn(),
            Self::FallSilent(_) => status == Status::Running,
            Self::Fail(_) | Self::LoseSupervisor { .. } => state.needs_supervisor(),
            Self::Mirror(there) => {
                (state.is_mid_turn() || status == Status::Failed) && can_come_of_a_turn(there)
            }
            // A failed task may have been about to go on by itself.
            Self::Suspend => state.needs_supervisor() || status == Status::Failed,
            Self::Continue { .. } => !status.is_active() && status != Status::Struck,
            Self::Dismiss { .. } => status == Status::Blocked,
            Self::Stop => status.is_active() || matches!(status, Status::Blocked | Status::Failed),
            Self::LoseCommand => {
                matches!(status, Status::Interrupted | Status::Unconfirmed | Status::Done)
            }
            Self::Release { .. } => matches!(state, State::HeldBack(_)),
            Self::HoldBack(_) | Self::LoseCommits { .. } => status == Status::Done,
            Self::Land { .. } | Self::PutAway => is_idle,
            Self::Ship { .. } => is_idle && status != Status::Landed,
            Self::ClosePullRequest { .. } => status == Status::Shipped,
            Self::Strike { .. } => !state.needs_supervisor(),
            Self::Restore(_) => {
                matches!(state, State::Struck { .. } | State::Interrupted(Interruption::PutAway))
            }
        }
    }

    /// The next state and what becomes of the wake, unless this cannot happen in `state`.
    pub(super) fn applied_to(self, state: &State) -> Option<(State, WakeEffect)> {
        use WakeEffect::{HoldBack, Keep, Post, Withdraw};
        const WAKE: WakeEffect = Post(WakeCause::Stopped);

        self.can_follow(state).then(|| match self {
            Self::Wait(wait @ Wait::User(_)) => (State::Pending(wait), WAKE),
            Self::Wait(wait) => (State::Pending(wait), Withdraw),
            Self::Admit | Self::Work | Self::Continue { has_started: true } => {
                (State::WORKING, Withdraw)
            }
            Self::Continue { has_started: false } => (State::Pending(Wait::Admission), Withdraw),
            Self::Pause { until, why } => {
                (State::Running(Activity::Paused { until, why }), Withdraw)
            }
            Self::FallSilent(silence) => {
                (State::Running(Activity::Silent(silence)), Post(WakeCause::Silent))
            }
            Self::Ask(Decision { kind, question, .. }) => {
                (State::Blocked { kind, question: excerpt::start(&question, 200) }, WAKE)
            }
            Self::EndTurn(outcome) => (outcome.into(), WAKE),
            Self::Fail(failure) => (State::Failed(failure), WAKE),
            Self::LoseSupervisor { cause } => (Outcome::Interrupted { cause }.into(), WAKE),
            Self::Mirror(there @ State::Running(_)) => (there, Withdraw),
            Self::Mirror(there) => (there, WAKE),
            Self::Dismiss { outcome, has_follow_ups: true } => (outcome.into(), HoldBack),
            Self::Dismiss { outcome, has_follow_ups: false } => (outcome.into(), Withdraw),
            Self::Stop => (State::Interrupted(Interruption::Stopped), Withdraw),
            Self::Suspend => (State::Interrupted(Interruption::Stopped), HoldBack),
            Self::LoseCommand => (left_by_command(state), WAKE),
            Self::HoldBack(held_back) => (State::HeldBack(held_back), Keep),
            Self::Release { summary } => (State::Done { summary }, Keep),
            Self::Land { summary } => (State::Landed { summary }, Withdraw),
            Self::Ship { url } => (State::Shipped { url }, Withdraw),
            Self::ClosePullRequest { summary } => (State::Done { summary }, Withdraw),
            Self::LoseCommits { why } => (State::Unconfirmed { why }, WAKE),
            Self::PutAway => (State::Interrupted(Interruption::PutAway), HoldBack),
            Self::Strike { note } => (State::Struck { note }, Withdraw),
            Self::Restore(state) => (restored(state), Withdraw),
        })
    }
}

impl From<Outcome> for State {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done { summary } => Self::Done { summary },
            Outcome::Unconfirmed { why } => Self::Unconfirmed { why },
            Outcome::Failed(failure) => Self::Failed(failure),
            Outcome::Interrupted { cause } => Self::Interrupted(Interruption::Unexpected(cause)),
        }
    }
}

fn can_come_of_a_turn(state: &State) -> bool {
    matches!(
        state,
        State::Running(_)
            | State::Blocked { .. }
            | State::Failed(_)
            | State::Interrupted(Interruption::Unexpected(_) | Interruption::Stopped)
            | State::Unconfirmed { .. }
            | State::Done { .. }
    )
}

/// The same status, with a reason that tells of the command that did not finish.
fn left_by_command(state: &State) -> State {
    const GONE: &str = "a command that had stopped it did not finish";
    let interrupted = |cause| State::Interrupted(Interruption::Unexpected(cause));
    match state {
        State::Done { summary } => State::Done { summary: format!("{GONE}; {summary}") },
        State::HeldBack(_) => state.clone(),
        State::Unconfirmed { why } => State::Unconfirmed { why: format!("{GONE}; {why}") },
        State::Interrupted(how) if *how != Interruption::Stopped => {
            interrupted(format!("{GONE}; {how}"))
        }
        _ => interrupted(GONE.into()),
    }
}

/// A restored attempt has no supervisor, so it cannot be under way.
fn restored(state: State) -> State {
    let stands = !state.needs_supervisor() && state.status() != Status::Struck;
    if stands { state } else { State::Interrupted(Interruption::Stopped) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use expect_test::expect;

    use super::super::exchange::DecisionKind;
    use super::*;

    fn text() -> String {
        "text".into()
    }

    fn held_back() -> HeldBack {
        HeldBack { why: text(), is_by_checks: true, fix: None }
    }

    fn states() -> [(&'static str, State); 15] {
        let blocked = |kind| State::Blocked { kind, question: text() };
        [
            ("pending", State::Pending(Wait::Admission)),
            ("working", State::WORKING),
            ("paused", State::Running(Activity::Paused { until: Timestamp::MAX, why: text() })),
            ("silent", State::Running(Activity::Silent(Silence::NoOutput))),
            ("permit", blocked(DecisionKind::Permission)),
            ("asks", blocked(DecisionKind::Question)),
            ("failed", State::Failed(Failure::from_message("text"))),
            ("stopped", State::Interrupted(Interruption::Stopped)),
            ("put-away", State::Interrupted(Interruption::PutAway)),
            ("unconf", State::Unconfirmed { why: text() }),
            ("done", State::Done { summary: text() }),
            ("held-back", State::HeldBack(held_back())),
            ("shipped", State::Shipped { url: text() }),
            ("landed", State::Landed { summary: text() }),
            ("struck", State::Struck { note: None }),
        ]
    }

    fn transitions() -> Vec<Transition> {
        let done = || Outcome::Done { summary: text() };
        vec![
            Transition::Wait(Wait::OtherTasks(text())),
            Transition::Wait(Wait::User(text())),
            Transition::Admit,
            Transition::Work,
            Transition::Pause { until: Timestamp::MAX, why: text() },
            Transition::FallSilent(Silence::NotBegun),
            Transition::Ask(Decision::new(DecisionKind::Question, text(), Vec::new())),
            Transition::EndTurn(done()),
            Transition::EndTurn(Outcome::Unconfirmed { why: text() }),
            Transition::EndTurn(Outcome::Failed(Failure::from_message("text"))),
            Transition::EndTurn(Outcome::Interrupted { cause: text() }),
            Transition::Fail(Failure::from_message("text")),
            Transition::LoseSupervisor { cause: text() },
            Transition::Mirror(State::WORKING),
            Transition::Mirror(State::Done { summary: text() }),
            Transition::Mirror(State::Landed { summary: text() }),
            Transition::Continue { has_started: true },
            Transition::Continue { has_started: false },
            Transition::Dismiss { outcome: done(), has_follow_ups: false },
            Transition::Dismiss { outcome: done(), has_follow_ups: true },
            Transition::Stop,
            Transition::Suspend,
            Transition::LoseCommand,
            Transition::HoldBack(held_back()),
            Transition::Release { summary: text() },
            Transition::Land { summary: text() },
            Transition::Ship { url: text() },
            Transition::ClosePullRequest { summary: text() },
            Transition::LoseCommits { why: text() },
            Transition::PutAway,
            Transition::Strike { note: None },
            Transition::Restore(State::Done { summary: text() }),
            Transition::Restore(State::WORKING),
        ]
    }

    /// Each pair that is allowed, with the state and the wake that come of it.
    fn allowed() -> impl Iterator<Item = (State, Transition, State, WakeEffect)> {
        states().into_iter().flat_map(|(_, before)| {
            transitions().into_iter().filter_map(move |transition| {
                let (after, wake) = transition.clone().applied_to(&before)?;
                Some((before.clone(), transition, after, wake))
            })
        })
    }

    #[test]
    fn every_pair_of_state_and_transition_has_its_outcome_or_is_refused() {
        let names: HashSet<&str> = transitions().iter().map(Into::into).collect();
        let statuses: Vec<_> = states().iter().map(|(_, state)| state.status()).collect();
        assert_eq!(names.len(), Transition::COUNT);
        assert_eq!(statuses.chunk_by(Status::eq).count(), Status::COUNT);

        let mut table = Vec::new();
        for transition in transitions() {
            let results: Vec<_> = states()
                .into_iter()
                .filter_map(|(name, state)| {
                    let (after, wake) = transition.clone().applied_to(&state)?;
                    Some((name, format!("{}, {wake:?}", after.status())))
                })
                .collect();
            for same in results.chunk_by(|(_, one), (_, other)| one == other) {
                let from: Vec<_> = same.iter().map(|(name, _)| *name).collect();
                let name: &str = (&transition).into();
                table.push(format!("{name}: {} -> {}", from.join(" "), same[0].1));
            }
        }

        expect![[r"
            wait: pending -> pending, Withdraw
            wait: pending -> pending, Post(Stopped)
            admit: pending -> running, Withdraw
            work: working paused silent permit asks failed stopped put-away unconf done held-back shipped landed -> running, Withdraw
            pause: working paused silent permit -> running, Withdraw
            fall-silent: working paused silent -> running, Post(Silent)
            ask: working paused silent permit -> blocked, Post(Stopped)
            end-turn: working paused silent permit -> done, Post(Stopped)
            end-turn: working paused silent permit -> unconfirmed, Post(Stopped)
            end-turn: working paused silent permit -> failed, Post(Stopped)
            end-turn: working paused silent permit -> interrupted, Post(Stopped)
            fail: pending working paused silent permit -> failed, Post(Stopped)
            lose-supervisor: pending working paused silent permit -> interrupted, Post(Stopped)
            mirror: working paused silent permit failed -> running, Withdraw
            mirror: working paused silent permit failed -> done, Post(Stopped)
            continue: permit asks failed stopped put-away unconf done held-back shipped landed -> running, Withdraw
            continue: permit asks failed stopped put-away unconf done held-back shipped landed -> pending, Withdraw
            dismiss: permit asks -> done, Withdraw
            dismiss: permit asks -> done, HoldBack
            stop: pending working paused silent permit asks failed -> interrupted, Withdraw
            suspend: pending working paused silent permit failed -> interrupted, HoldBack
            lose-command: stopped put-away -> interrupted, Post(Stopped)
            lose-command: unconf -> unconfirmed, Post(Stopped)
            lose-command: done held-back -> done, Post(Stopped)
            hold-back: done held-back -> done, Keep
            release: held-back -> done, Keep
            land: asks failed stopped put-away unconf done held-back shipped landed -> landed, Withdraw
            ship: asks failed stopped put-away unconf done held-back shipped -> shipped, Withdraw
            close-pull-request: shipped -> done, Withdraw
            lose-commits: done held-back -> unconfirmed, Post(Stopped)
            put-away: asks failed stopped put-away unconf done held-back shipped landed -> interrupted, HoldBack
            strike: asks failed stopped put-away unconf done held-back shipped landed struck -> struck, Withdraw
            restore: put-away struck -> done, Withdraw
            restore: put-away struck -> interrupted, Withdraw"]]
        .assert_eq(&table.join("\n"));
    }

    #[test]
    fn a_task_stops_without_a_wake_only_when_its_commander_has_asked_for_that() {
        for (before, transition, after, wake) in allowed() {
            let stops = before.status().is_active() && !after.status().is_active();
            if stops && !matches!(transition, Transition::Stop) {
                assert!(
                    matches!(wake, WakeEffect::Post(_) | WakeEffect::HoldBack),
                    "{transition:?} in {before:?}"
                );
            }
        }
    }

    #[test]
    fn a_wake_that_is_held_back_can_always_be_posted() {
        for (.., after, _) in allowed().filter(|(.., wake)| *wake == WakeEffect::HoldBack) {
            let (left, wake) = Transition::LoseCommand.applied_to(&after).unwrap();
            assert_eq!(
                (left.status(), wake),
                (after.status(), WakeEffect::Post(WakeCause::Stopped))
            );
        }
    }
}
