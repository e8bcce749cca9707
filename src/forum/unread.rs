//! Reading feedback from the inboxes. An item is shown until it is confirmed.

use std::cmp::Reverse;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Error, Result, ensure};
use serde::Serialize;

use super::ids::Uid;
use super::inbox::Inbox;
use super::item::{Item, SentItem};
use super::review::{Review, Session};
use crate::context::Commander;
use crate::excerpt;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::{Document, Listing, atomic};

const MAX_ITEMS: usize = 20;
/// 48 KB, less room for what is printed around the items.
const MAX_BYTES: usize = 46_000;
/// A shorter prompt is not worth cutting.
const SHORTEST_CUT_PROMPT: usize = 100;
/// How many confirmed items an inbox keeps.
const MAX_READ_ITEMS: usize = 200;

/// A sent item as one call prints it.
#[derive(Serialize)]
pub struct BatchItem {
    #[serde(flatten)]
    pub sent: SentItem,
    /// The file with all of a prompt that had to be cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole: Option<PathBuf>,
}

impl BatchItem {
    /// Its size as JSON, which is the largest form that is printed.
    fn size(&self) -> usize {
        serde_json::to_vec_pretty(&[[self]]).map_or(0, |bytes| bytes.len())
    }
}

/// As much unread feedback as one call prints, oldest first.
#[derive(Default, Serialize)]
pub struct Batch {
    pub items: Vec<BatchItem>,
    /// How many more are unread.
    pub remaining: usize,
    #[serde(skip)]
    pub damaged: Vec<Error>,
}

impl Batch {
    pub(super) fn of(inboxes: &[Inbox]) -> Result<Self> {
        let (mut batch, mut sent_items) = (Self::default(), Vec::new());
        for inbox in inboxes {
            let Listing { found, damaged } = SentItem::load_all(&inbox.folder)?;
            sent_items.extend(found.into_iter().map(|sent| (inbox, sent)));
            batch.damaged.extend(damaged);
        }
        sent_items.sort_by_key(|(_, sent)| (sent.sent_at, sent.number));
        batch.remaining = sent_items.len();
        let mut bytes_left = MAX_BYTES;
        for (inbox, sent) in sent_items.into_iter().take(MAX_ITEMS) {
            let mut entry = BatchItem { sent, whole: None };
            // The first is cut to fit. A later one waits for the next call.
            while batch.items.is_empty()
                && entry.size() > bytes_left
                && entry.sent.item.prompt.len() >= SHORTEST_CUT_PROMPT
            {
                let Item { uid, prompt, .. } = &mut entry.sent.item;
                *prompt = excerpt::start(prompt, bytes_left.min(prompt.len() * 3 / 4));
                entry.whole = Some(inbox.unread(uid));
            }
            if entry.size() > bytes_left && !batch.items.is_empty() {
                break;
            }
            bytes_left = bytes_left.saturating_sub(entry.size());
            batch.remaining -= 1;
            batch.items.push(entry);
        }
        Ok(batch)
    }
}

impl Inbox {
    /// Marks as read those of `uids` that are here, and withdraws the wake once nothing is unread.
    pub fn confirm(&self, uids: &[Uid]) -> Result<()> {
        if !uids.iter().any(|uid| self.contains(uid)) {
            return Ok(());
        }
        let lock = self.review.lock()?;
        // Or an item that a crash left in the outbox could be pruned here, and be delivered twice.
        self.review.forward_locked(&lock)?;
        atomic::make_folder(&self.read_folder())?;
        for uid in uids {
            atomic::if_present(fs::rename(self.unread(uid), self.read(uid)))
                .with_context(|| format!("cannot move {}", self.unread(uid).display()))?;
        }
        if let Some(wake) = self.wake()
            && self.unread_uids()?.is_empty()
        {
            atomic::remove(&wake)?;
        }
        let mut read = atomic::entries(&self.read_folder())?;
        read.sort_by_cached_key(|path| {
            Reverse(fs::metadata(path).and_then(|it| it.modified()).ok())
        });
        read.iter().skip(MAX_READ_ITEMS).try_for_each(|path| atomic::remove(path))
    }
}

/// Confirms `read`, and gives the project's feedback that is still unread.
pub fn collect(project: &Project, read: &[Uid], reader: Option<Commander>) -> Result<Batch> {
    let Project { home, key, store, .. } = project;
    let mut errors = Vec::new();
    for (review, session) in Review::all(home)? {
        if session.project.as_ref() == Some(key) && !session.outbox.is_empty() {
            errors.extend(review.forward().err());
        }
    }
    let reviews = Review::listed_in(home, &store.forum_inboxes())?;
    let inboxes: Vec<_> = reviews.iter().map(|review| Inbox::of(review, Some(key))).collect();
    for uid in read {
        ensure!(
            inboxes.iter().any(|inbox| inbox.contains(uid)),
            refusal!("there is no feedback {uid}, so nothing was confirmed")
                .hint("`vx forum inbox` shows what is unread")
        );
    }
    for inbox in &inboxes {
        if !inbox.unread_uids()?.is_empty() {
            errors.extend(reader.and_then(|reader| inbox.review.assign_to(reader).err()));
        }
        inbox.confirm(read)?;
    }
    let mut batch = Batch::of(&inboxes)?;
    batch.damaged.extend(errors);
    Ok(batch)
}

impl Review {
    /// What it has sent, and nobody has confirmed.
    pub(super) fn unread(&self, session: &Session) -> Result<Vec<Item>> {
        let waiting = SentItem::load_all(&Inbox::of(self, session.project.as_ref()).folder)?.found;
        Ok(waiting.iter().chain(&session.outbox).map(|sent| sent.item.clone()).collect())
    }

    /// Makes `reader` the review's commander, unless the review has one that is alive.
    fn assign_to(&self, reader: Commander) -> Result<()> {
        let _lock = self.lock()?;
        match Session::load(&self.dir.session())? {
            Some(session) if !session.commander.is_some_and(Commander::lives) => {
                Session { commander: Some(reader), ..session }.save(&self.dir.session())
            }
            _ => Ok(()),
        }
    }
}
