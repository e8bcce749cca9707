//! Carrying what was sent from a review's outbox to the commander.
//!
//! An item gets its inbox file, its wake and its receipt, and only then leaves the outbox. Each step
//! can be taken twice, so whoever comes after a crash starts again from the first.

use anyhow::Result;
use jiff::Timestamp;

use super::inbox::Inbox;
use super::review::{Review, Session};
use super::transcript::Entry;
use crate::store::{Document, Lock, Unknown};
use crate::task::storage::wake::ForumWake;

impl Review {
    /// Empties the outbox, and says how many items it held.
    pub(super) fn forward(&self) -> Result<usize> {
        self.forward_under(&self.lock()?)
    }

    pub(super) fn forward_under(&self, _lock: &Lock) -> Result<usize> {
        let Some(mut session) = Session::load(&self.dir.session())? else { return Ok(0) };
        let letters = std::mem::take(&mut session.outbox);
        let count = letters.len();
        if count == 0 {
            return Ok(0);
        }
        let inbox = Inbox::of(self, session.project.as_ref());
        letters.iter().try_for_each(|letter| inbox.deliver(letter))?;
        let mut transcript = self.transcript()?;
        // One with a receipt has had its wake, and one that has been read needs none.
        let is_news = |uid| !transcript.holds(uid) && inbox.unread(uid).exists();
        if let Some(path) = inbox.wake()
            && letters.iter().any(|letter| is_news(&letter.item.uid))
        {
            let wake = ForumWake {
                file: session.file.clone(),
                commander: session.commander,
                created_at: Timestamp::now(),
                unknown: Unknown::new(),
            };
            wake.save(&path)?;
        }
        for letter in letters {
            if !transcript.holds(&letter.item.uid) {
                let (at, item) = (letter.sent_at, letter.item.into());
                transcript.push(Entry::Sent { at, item, unknown: Unknown::new() });
            }
        }
        transcript.save(&self.dir.transcript())?;
        session.save(&self.dir.session())?;
        Ok(count)
    }
}
