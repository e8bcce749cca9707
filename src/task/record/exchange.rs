//! What passes between a soldier and its commander after the prompt.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::{Unknown, short_hash};

/// What a soldier asked, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub question: String,
    pub options: Vec<String>,
    pub kind: DecisionKind,
    pub asked_at: Timestamp,
    pub answer: Option<String>,
    pub answered_at: Option<Timestamp>,
    pub dismissed: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecisionKind {
    Question,
    Permission,
    /// Whether it may spend more. This is for the general to say.
    Budget,
}

/// Something that the soldier was told after its prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub text: String,
    pub at: Timestamp,
    pub source: AmendmentSource,
    #[serde(default)]
    pub timing: Timing,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// When a soldier that is at work is to hear a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    #[default]
    AfterTurn,
    /// In its next request to the model.
    Steer,
    /// At once, with its running tool ended.
    Now,
}

/// The command that an amendment came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AmendmentSource {
    Prompt,
    Decide,
    Land,
    Ship,
    Verify,
}

impl AmendmentSource {
    /// Whether it asks for a fix, which is about one attempt and is no part of the task.
    pub fn is_fix_request(self) -> bool {
        matches!(self, Self::Land | Self::Ship | Self::Verify)
    }
}

impl Decision {
    pub fn new(kind: DecisionKind, question: String, options: Vec<String>) -> Self {
        Self {
            question,
            options,
            kind,
            asked_at: Timestamp::now(),
            answer: None,
            answered_at: None,
            dismissed: false,
            unknown: Unknown::new(),
        }
    }

    /// It tells this decision from the task's others.
    pub fn id(&self) -> String {
        short_hash(self.asked_at.to_string())
    }

    /// The options, each with the number that picks it. A permission's go without saying.
    pub fn numbered_options(&self) -> impl Iterator<Item = String> {
        let options = self.options.iter().zip(1..).filter(|_| self.kind == DecisionKind::Question);
        options.map(|(option, number)| format!("{number}. {option}"))
    }
}

impl Amendment {
    pub fn new(text: String, source: AmendmentSource) -> Self {
        Self {
            text,
            at: Timestamp::now(),
            source,
            timing: Timing::default(),
            unknown: Unknown::new(),
        }
    }

    pub fn id(&self) -> String {
        short_hash(self.at.to_string())
    }
}
