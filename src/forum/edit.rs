//! What a panel does to its review.
//!
//! A panel that lost its socket cannot know which edits arrived, and sends them again. So every edit
//! is idempotent.

use anyhow::{Error, Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::attachment;
use super::ids::Uid;
use super::item::{Author, Item, SentItem};
use super::layout::Layout;
use super::review::{EndedBy, Review, Session, Subject};
use super::transcript::Transcript;
use crate::excerpt;
use crate::store::files::ReviewDir;
use crate::store::input::Limit;
use crate::store::{Document, Unknown};

/// For the queue and the outbox together. With a draft added, the session must still fit its file.
const MAX_QUEUE_BYTES: usize = 9 << 20;
/// Lower, so that a page's script cannot fill the queue and lock the general out.
const MAX_QUEUE_BYTES_FOR_PAGE: usize = 5 << 20;

const MAX_TAG: usize = 40;
const MAX_SELECTOR: usize = 1000;
const MAX_TEXT: usize = 2000;
const MAX_TARGET: usize = 8 << 10;

#[derive(Debug, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Edit {
    Draft {
        text: String,
    },
    /// Adds an item to the queue, or changes it there.
    Put {
        item: Box<Item>,
    },
    Remove {
        uid: Uid,
    },
    /// Names its items, so that nothing goes out which the sender has not seen.
    Send {
        uids: Vec<Uid>,
        by: Author,
        end: bool,
    },
    Layout {
        layout: Layout,
    },
}

impl Review {
    /// Makes the edits in one write, and gives the reason for each that was refused.
    pub(super) fn edit(&self, edits: Vec<Edit>) -> Result<Vec<Error>> {
        let _lock = self.lock()?;
        let mut session = self.session()?;
        // Only a put needs the transcript, so it is not read for the drafts that typing sends.
        let has_put = edits.iter().any(|edit| matches!(edit, Edit::Put { .. }));
        let transcript = if has_put { self.transcript()? } else { Transcript::default() };
        let outcomes = edits.into_iter().map(|edit| self.apply(edit, &mut session, &transcript));
        let refusals = outcomes.filter_map(Result::err).collect();
        session.save(&self.dir.session())?;
        Ok(refusals)
    }

    fn apply(&self, edit: Edit, session: &mut Session, transcript: &Transcript) -> Result<()> {
        match edit {
            Edit::Draft { text } => {
                Limit::MESSAGE.check("the draft", text.len())?;
                session.draft = text;
            }
            Edit::Put { item } => {
                let is_same_item = |sent: &SentItem| sent.item.uid == item.uid;
                if !transcript.contains(&item.uid) && !session.outbox.iter().any(is_same_item) {
                    session.put(item.validated(&self.dir, session.subject)?)?;
                }
            }
            Edit::Remove { uid } => session.queue.retain(|item| item.uid != uid),
            Edit::Send { uids, by, end } => self.send(session, &uids, by, end)?,
            Edit::Layout { layout } => layout.save(&self.dir.layout())?,
        }
        Ok(())
    }

    fn send(&self, session: &mut Session, uids: &[Uid], by: Author, end: bool) -> Result<()> {
        let is_sent =
            |item: &Item| uids.contains(&item.uid) && (by == Author::General || item.from == by);
        if !session.queue.iter().any(is_sent) {
            return Ok(());
        }
        ensure!(session.ended.is_none(), "this review has ended, so your items stay in the queue");
        ensure!(!end || by == Author::General, "a page cannot end its review");
        let sent_at = Timestamp::now();
        for item in session.queue.extract_if(.., |item| is_sent(item)) {
            session.sent += 1;
            let queued_by = Some(item.from).filter(|&author| author != by);
            session.outbox.push(SentItem {
                item: Item { from: by, queued_by, slot: None, ..item },
                session: self.id.clone(),
                file: session.file.clone(),
                sent_at,
                number: session.sent,
                redelivered: false,
            });
        }
        if let Some(last) = session.outbox.last_mut().filter(|_| end) {
            last.item.go_ahead = true;
            session.ended = Some(EndedBy::General);
        }
        Ok(())
    }
}

impl Session {
    fn put(&mut self, item: Item) -> Result<()> {
        let limit =
            if item.from == Author::Page { MAX_QUEUE_BYTES_FOR_PAGE } else { MAX_QUEUE_BYTES };
        let size = serde_json::to_vec_pretty(&(&self.queue, &self.outbox, [&item]))?.len();
        ensure!(size <= limit, "the queue is full, so send or remove some of it first");
        let is_replaced = |old: &Item| {
            old.uid == item.uid
                || (old.slot.is_some() && (&old.slot, old.from) == (&item.slot, item.from))
        };
        let index = self.queue.iter().position(is_replaced).unwrap_or(self.queue.len());
        self.queue.retain(|old| !is_replaced(old));
        self.queue.insert(index, item);
        Ok(())
    }
}

impl Item {
    /// The item as the queue takes it: within the limits, and with attachments that exist.
    fn validated(mut self, dir: &ReviewDir, subject: Subject) -> Result<Self> {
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
