//! An item of feedback, in the queue and once it has been sent.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::attachment::Attachment;
use super::ids::{SessionId, Uid};
use crate::store::{Document, Unknown};

const MESSAGE: &str = "message";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub uid: Uid,
    pub tag: String,
    pub from: Author,
    /// Set when the general sent what the page had put in the queue: the words are the page's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queued_by: Option<Author>,
    pub prompt: String,
    /// The page that a link had led to, by its path from the folder of the one under review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// The words on the page that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Set on the last item of a Send & End.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub go_ahead: bool,
    /// What it is about has changed or gone since it was written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
    /// By this the page finds its place again. No agent is shown it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Value>,
    /// The question that it answers. In the queue, it replaces an item with the same slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Item {
    pub fn message(uid: Uid, prompt: String) -> Self {
        Self {
            uid,
            tag: MESSAGE.into(),
            from: Author::General,
            queued_by: None,
            prompt,
            page: None,
            selector: None,
            text: None,
            target: None,
            attachments: Vec::new(),
            go_ahead: false,
            outdated: false,
            place: None,
            slot: None,
            unknown: Unknown::new(),
        }
    }

    pub fn is_generals_message(&self) -> bool {
        self.tag == MESSAGE && self.from == Author::General
    }

    /// As it is once `sender` has sent it.
    pub fn sent_by(self, sender: Author) -> Self {
        let queued_by = self.queued_by.or(Some(self.from).filter(|&author| author != sender));
        // An answer's place holds all that its form does.
        let place = self.place.filter(|_| self.slot.is_none());
        Self { from: sender, queued_by, place, slot: None, ..self }
    }
}

/// Who wrote or sent an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Author {
    General,
    /// The page's script, with no Send from the general.
    Page,
}

/// An item that has been sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentItem {
    pub session: SessionId,
    pub file: PathBuf,
    pub sent_at: Timestamp,
    /// Its place among all that its review has sent.
    pub number: u64,
    /// A poll has taken it before, and may have printed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redelivered: bool,
    #[serde(flatten)]
    pub item: Item,
}

impl Document for SentItem {}
