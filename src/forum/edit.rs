//! What a panel does to its review.
//!
//! A panel that lost its socket cannot know which edits arrived, and sends them again. So making an
//! edit twice is the same as making it once.

use anyhow::{Error, Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use super::ids::Uid;
use super::inbox::Letter;
use super::item::{Author, Item};
use super::layout::Layout;
use super::review::{Ending, Review, Session};
use super::transcript::Transcript;
use crate::store::Document;
use crate::store::input::Limit;

/// How many bytes may wait in a session. With a draft, it must still be small enough to be saved.
const ROOM: usize = 9 << 20;
/// A page cannot take all the room from the general.
const ROOM_FOR_PAGE: usize = 5 << 20;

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
        // Only a put needs it, and a draft comes with every few keys.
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
                let is_it = |letter: &Letter| letter.item.uid == item.uid;
                if !transcript.holds(&item.uid) && !session.outbox.iter().any(is_it) {
                    session.put(item.admitted(&self.dir, session.subject)?)?;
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
            session.outbox.push(Letter {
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
            session.ended = Some(Ending::General);
        }
        Ok(())
    }
}

impl Session {
    fn put(&mut self, item: Item) -> Result<()> {
        let room = if item.from == Author::Page { ROOM_FOR_PAGE } else { ROOM };
        let size = serde_json::to_vec_pretty(&(&self.queue, &self.outbox, [&item]))?.len();
        ensure!(size <= room, "the queue is full, so send or remove some of it first");
        let gives_way = |old: &Item| {
            old.uid == item.uid
                || (old.slot.is_some() && (&old.slot, old.from) == (&item.slot, item.from))
        };
        let place = self.queue.iter().position(gives_way).unwrap_or(self.queue.len());
        self.queue.retain(|old| !gives_way(old));
        self.queue.insert(place, item);
        Ok(())
    }
}
