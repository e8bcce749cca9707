//! The one place that decides a task's status from the evidence, for every harness and backend.

use jiff::Timestamp;

use super::pause::Pause;
use super::question::Question;
use crate::task::record::transition::ADDED_NOTHING;
use crate::task::work::proof::Proof;
use crate::task::{Decision, DecisionKind, Failure, Kind, Outcome, Transition};

/// How a turn came to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Error(String),
    /// The general broke it off in its pane.
    Aborted,
    /// Its process or its pane went away.
    Vanished(String),
    /// It was halted, with the budget that it has reached.
    OverBudget(String),
}

pub struct Evidence<'a> {
    pub kind: Kind,
    pub ending: &'a Ending,
    /// The soldier's last message.
    pub message: &'a str,
    /// The pause that it has asked for in this turn.
    pub pause: Option<Pause>,
    pub proof: Option<&'a Proof>,
    /// The proof as it was before the turn.
    pub earlier_proof: Option<&'a Proof>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Stops(Outcome),
    Asks(Question),
    Pauses(Pause),
    Halts(String),
}

impl Verdict {
    /// An error comes first, then a question, then a pause, and only then proof.
    pub fn on(evidence: Evidence) -> Self {
        let interrupted = |cause: &str| Self::Stops(Outcome::Interrupted { cause: cause.into() });
        match evidence.ending {
            Ending::Error(error) => {
                return Self::Stops(Outcome::Failed(Failure::from_message(error)));
            }
            Ending::Vanished(cause) => return interrupted(cause),
            Ending::Aborted => return interrupted("its turn was broken off in its pane"),
            Ending::OverBudget(why) => return Self::Halts(why.clone()),
            Ending::Finished => {}
        }
        if let Some(question) = Question::find(evidence.message) {
            return Self::Asks(question);
        }
        if let Some(pause) = evidence.pause {
            return Self::Pauses(pause);
        }
        Self::Stops(by_proof(evidence.kind, evidence.proof, evidence.earlier_proof))
    }

    pub fn transition(&self) -> Transition {
        match self {
            Self::Stops(outcome) => Transition::EndTurn(outcome.clone()),
            Self::Asks(Question { text, options }) => Transition::Ask(Decision::new(
                DecisionKind::Question,
                text.clone(),
                options.clone(),
            )),
            Self::Halts(why) => Transition::Ask(Decision::new(
                DecisionKind::Budget,
                why.clone(),
                vec!["more".into()],
            )),
            Self::Pauses(Pause { why, until }) => {
                let until = Timestamp::from_second(until.as_second()).unwrap_or(*until);
                Transition::Pause { until, why: why.clone() }
            }
        }
    }
}

/// Where a task stands by what it has to show. `earlier` is what it had before the turn.
pub fn by_proof(kind: Kind, proof: Option<&Proof>, earlier: Option<&Proof>) -> Outcome {
    match (proof, kind) {
        (Some(proof), _) if earlier == Some(proof) => {
            Outcome::Done { summary: proof.summary() + ADDED_NOTHING }
        }
        (Some(proof), _) => Outcome::Done { summary: proof.summary() },
        (None, Kind::Mission) => {
            Outcome::Unconfirmed { why: "its turn ended with no commit".into() }
        }
        (None, Kind::Scout) => Outcome::Unconfirmed { why: "its turn ended with no report".into() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{State, Status};

    #[test]
    fn each_piece_of_evidence_outranks_those_after_it() {
        let pause = Pause { why: "CI".into(), until: Timestamp::MAX };
        let report = Proof::Report { length: 1, written: None };
        let judge = |ending, message, pause, proof, earlier_proof| {
            Verdict::on(Evidence {
                kind: Kind::Scout,
                ending,
                message,
                pause,
                proof,
                earlier_proof,
            })
        };
        let stop = |verdict| {
            let Verdict::Stops(outcome) = verdict else { panic!("{verdict:?} is no stop") };
            let state = State::from(outcome);
            (state.status(), state.reason().unwrap())
        };
        let stops = |status, reason: &str| (status, reason.to_owned());
        let (error, finished) = (Ending::Error("boom".into()), Ending::Finished);
        let (asks, paused, proof) = ("needs-decision: why?", || Some(pause.clone()), Some(&report));

        assert_eq!(stop(judge(&error, asks, paused(), proof, None)), stops(Status::Failed, "boom"));
        assert!(matches!(judge(&finished, asks, paused(), proof, None), Verdict::Asks(_)));
        assert_eq!(judge(&finished, "", paused(), proof, None), Verdict::Pauses(pause.clone()));
        assert_eq!(
            stop(judge(&finished, "", None, proof, None)),
            stops(Status::Done, "its report is ready")
        );
        assert_eq!(
            stop(judge(&finished, "", None, proof, proof)),
            stops(Status::Done, "its report is ready; this turn added nothing")
        );
        assert_eq!(
            stop(judge(&finished, "all done!", None, None, None)),
            stops(Status::Unconfirmed, "its turn ended with no report")
        );
    }
}
