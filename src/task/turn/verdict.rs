//! The one place that decides a task's status from the evidence, for every harness and backend.

use jiff::Timestamp;

use super::pause::Pause;
use super::question::Question;
use crate::excerpt;
use crate::task::work::proof::Proof;
use crate::task::{Decision, DecisionKind, Kind, Status, Task};

/// How a turn came to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Error(String),
    /// The general broke it off in its pane.
    Aborted,
    /// Its process or its pane went away.
    Vanished(String),
}

pub struct Evidence<'a> {
    pub kind: Kind,
    pub ending: &'a Ending,
    /// The soldier's last message.
    pub message: &'a str,
    /// A pause that still holds.
    pub pause: Option<Pause>,
    pub proof: Option<&'a Proof>,
    /// The proof as it was before the turn.
    pub earlier_proof: Option<&'a Proof>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Stops(Status, String),
    Asks(Question),
    Pauses(Pause),
}

impl Verdict {
    /// An error comes first, then a question, then a pause, and only then proof.
    pub fn on(evidence: Evidence) -> Self {
        match evidence.ending {
            Ending::Error(reason) => {
                return Self::Stops(Status::Failed, excerpt::start(reason, 500));
            }
            Ending::Vanished(reason) => return Self::Stops(Status::Interrupted, reason.clone()),
            Ending::Aborted => {
                return Self::Stops(
                    Status::Interrupted,
                    "its turn was broken off in its pane".into(),
                );
            }
            Ending::Finished => {}
        }
        if let Some(question) = Question::find(evidence.message) {
            return Self::Asks(question);
        }
        if let Some(pause) = evidence.pause {
            return Self::Pauses(pause);
        }
        match (evidence.proof, evidence.kind) {
            (Some(proof), _) if evidence.earlier_proof == Some(proof) => {
                Self::Stops(Status::Done, format!("{}; this turn added nothing", proof.summary()))
            }
            (Some(proof), _) => Self::Stops(Status::Done, proof.summary()),
            (None, Kind::Mission) => {
                Self::Stops(Status::Unconfirmed, "its turn ended with no commit".into())
            }
            (None, Kind::Scout) => {
                Self::Stops(Status::Unconfirmed, "its turn ended with no report".into())
            }
        }
    }

    pub fn apply(&self, task: &mut Task) {
        match self {
            Self::Stops(status, reason) => task.settle(*status, reason),
            Self::Asks(Question { text, options }) => {
                task.ask(Decision::new(DecisionKind::Question, text.clone(), options.clone()));
            }
            Self::Pauses(Pause { why, until }) => {
                let until = Timestamp::from_second(until.as_second()).unwrap_or(*until);
                task.advance(Status::Running, Some(format!("paused until {until}: {why}")));
                task.internal.paused = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let stops = |status, reason: &str| Verdict::Stops(status, reason.into());
        let (error, finished) = (Ending::Error("boom".into()), Ending::Finished);
        let (asks, paused, proof) = ("needs-decision: why?", || Some(pause.clone()), Some(&report));

        assert_eq!(judge(&error, asks, paused(), proof, None), stops(Status::Failed, "boom"));
        assert!(matches!(judge(&finished, asks, paused(), proof, None), Verdict::Asks(_)));
        assert_eq!(judge(&finished, "", paused(), proof, None), Verdict::Pauses(pause.clone()));
        assert_eq!(
            judge(&finished, "", None, proof, None),
            stops(Status::Done, "its report is ready")
        );
        assert_eq!(
            judge(&finished, "", None, proof, proof),
            stops(Status::Done, "its report is ready; this turn added nothing")
        );
        assert_eq!(
            judge(&finished, "all done!", None, None, None),
            stops(Status::Unconfirmed, "its turn ended with no report")
        );
    }
}
