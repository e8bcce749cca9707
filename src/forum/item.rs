//! An item of feedback.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::attachment::{self, Attachment};
use super::ids::Uid;
use super::review::Subject;
use crate::excerpt;
use crate::store::Unknown;
use crate::store::files::ReviewDir;
use crate::store::input::Limit;

const MAX_TAG: usize = 40;
const MAX_SELECTOR: usize = 1000;
const MAX_TEXT: usize = 2000;
const MAX_TARGET: usize = 8 << 10;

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

impl Item {
    /// The item as the queue takes it: within the limits, and with attachments that exist.
    pub fn validated(mut self, dir: &ReviewDir, subject: Subject) -> Result<Self> {
        Limit::MESSAGE.check("the message", self.prompt.len())?;
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
        ensure!(
            (1..=MAX_TAG).contains(&self.tag.len()) && self.tag.chars().all(is_name),
            "a tag is up to {MAX_TAG} letters, digits and hyphens"
        );
        ensure!(
            format!("{:#}", self.target.as_ref().unwrap_or(&Value::Null)).len() <= MAX_TARGET,
            "a target is at most {} KiB",
            MAX_TARGET >> 10
        );
        // The commander acts on `action`, which the queue does not show. So only the muster may set
        // it, and only by a button or a form: a comment on a button must not count as a click.
        if (subject != Subject::Muster || self.tag != "feedback")
            && let Some(Value::Object(target)) = &mut self.target
        {
            target.remove("action");
        }
        let cut = |text: Option<String>, limit| text.map(|text| excerpt::start(&text, limit));
        Ok(Self {
            page: cut(self.page, MAX_SELECTOR),
            selector: cut(self.selector, MAX_SELECTOR),
            text: cut(self.text, MAX_TEXT),
            slot: cut(self.slot, MAX_SELECTOR),
            attachments: attachment::verified(dir, &self.attachments)?,
            queued_by: None,
            go_ahead: false,
            unknown: Unknown::new(),
            ..self
        })
    }
}
