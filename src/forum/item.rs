//! An item of feedback, in the queue and once it has been sent.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::attachment::Attachment;
use super::ids::{SessionId, Uid};
use crate::store::{Document, Unknown};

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
    /// The question that it answers. In the queue, it replaces an item with the same slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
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
