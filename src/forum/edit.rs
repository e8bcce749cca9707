//! What a panel does to its review.
//!
//! A panel that lost its socket cannot know which edits arrived, and sends them again. So it numbers
//! them, and the session remembers how far each panel has come.

use anyhow::{Error, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::attachment::{self, Attachment};
use super::draft;
use super::ids::{Uid, WriterId};
use super::item::{Author, Item};
use super::layout::Layout;
use super::review::{Review, Session};
use super::send::Sending;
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
const MAX_WRITERS: usize = 100;

#[derive(Deserialize)]
pub struct NumberedEdit {
    /// A panel of version 0.1.0 gives none.
    number: Option<(WriterId, u64)>,
    #[serde(flatten)]
    edit: Edit,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Edit {
    Draft {
        text: String,
        /// What the tab showed before.
        base: Option<String>,
    },
    Attach {
        image: Attachment,
    },
    Detach {
        image: Attachment,
    },
    /// Adds an item to the queue. Its words never change: other words are another item.
    Put {
        item: Box<Item>,
        replaces: Option<Uid>,
        #[serde(default)]
        from_draft: bool,
    },
    /// The page has changed, and a queued item's place with it.
    Move {
        uid: Uid,
        selector: Option<String>,
        outdated: bool,
    },
    Remove {
        uid: Uid,
    },
    Send(Sending),
    Layout {
        layout: Layout,
    },
    /// Ticks a file of a change as read, as it is in `version`, or with none unticks it.
    Read {
        path: String,
        version: Option<String>,
    },
}

impl Review {
    /// Makes the edits in one write, and gives the reason for each that was refused.
    pub(super) fn edit(&self, edits: Vec<NumberedEdit>) -> Result<Vec<Error>> {
        self.change(|session| {
            // The transcript may be large, so it is not read for each draft that typing sends.
            let needs_it = |it: &NumberedEdit| matches!(it.edit, Edit::Put { .. } | Edit::Send(_));
            let transcript =
                if edits.iter().any(needs_it) { self.transcript()? } else { Transcript::default() };
            let refusals = edits.into_iter().filter_map(|NumberedEdit { number, edit }| {
                let is_new = number.is_none_or(|number| session.count_edit(number));
                is_new.then(|| self.apply(edit, session, &transcript))?.err()
            });
            Ok(refusals.collect())
        })
    }

    fn apply(&self, edit: Edit, session: &mut Session, transcript: &Transcript) -> Result<()> {
        match edit {
            Edit::Draft { text, base } => {
                let text =
                    draft::merge(base.as_ref().unwrap_or(&session.draft), &session.draft, &text);
                Limit::MESSAGE.check("the draft", text.len())?;
                session.draft = text;
            }
            Edit::Attach { image } => {
                let others = session.draft_images.iter().filter(|it| it.path != image.path);
                let images: Vec<_> = others.chain([&image]).cloned().collect();
                session.draft_images = attachment::verified(&self.dir, &images)?;
            }
            Edit::Detach { image } => session.draft_images.retain(|it| it.path != image.path),
            Edit::Put { item, .. } if session.has_sent(&item.uid, transcript) => {}
            Edit::Put { item, replaces, from_draft } => {
                if from_draft {
                    session.last_draft = Some(item.uid.clone());
                }
                session.put(item.validated(&self.dir)?, replaces.as_ref())?;
            }
            Edit::Move { uid, selector, outdated } => {
                if let Some(item) = session.queue.iter_mut().find(|item| item.uid == uid) {
                    item.selector = selector.map(|it| excerpt::start(&it, MAX_SELECTOR));
                    item.outdated = outdated;
                }
            }
            Edit::Remove { uid } => session.queue.retain(|item| item.uid != uid),
            Edit::Send(sending) => self.send(session, &sending, transcript)?,
            Edit::Layout { layout } => layout.save(&self.dir.layout())?,
            Edit::Read { path, version } => {
                match version {
                    Some(version) => session.rounds.read.insert(path, version),
                    None => session.rounds.read.remove(&path),
                };
            }
        }
        Ok(())
    }
}

impl Session {
    /// Says whether the edit is a new one.
    fn count_edit(&mut self, (writer, number): (WriterId, u64)) -> bool {
        let last =
            self.applied.extract_if(.., |(its, _)| *its == writer).map(|(_, last)| last).max();
        self.applied.drain(..self.applied.len().saturating_sub(MAX_WRITERS));
        self.applied.push((writer, last.unwrap_or_default().max(number)));
        last < Some(number)
    }

    fn put(&mut self, item: Item, replaces: Option<&Uid>) -> Result<()> {
        let limit =
            if item.from == Author::Page { MAX_QUEUE_BYTES_FOR_PAGE } else { MAX_QUEUE_BYTES };
        let size = serde_json::to_vec_pretty(&(&self.queue, &self.outbox, [&item]))?.len();
        ensure!(size <= limit, "the queue is full, so send or remove some of it first");
        let is_replaced = |old: &Item| {
            old.uid == item.uid
                || Some(&old.uid) == replaces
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
    fn validated(mut self, dir: &ReviewDir) -> Result<Self> {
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
        // The commander acts on `action`, which the queue does not show. So only an order has one.
        if let Some(Value::Object(target)) = &mut self.target {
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
