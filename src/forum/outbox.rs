//! Forwarding sent items from a review's outbox to the commander.
//!
//! An item gets its inbox file, its wake and its transcript entry, and only then leaves the outbox.
//! Each step is idempotent, so after a crash the next process starts again from the first.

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
        self.forward_locked(&self.lock()?)
    }

    pub(super) fn forward_locked(&self, _lock: &Lock) -> Result<usize> {
        let Some(mut session) = Session::load(&self.dir.session())? else { return Ok(0) };
        let sent_items = std::mem::take(&mut session.outbox);
        let count = sent_items.len();
        if count == 0 {
            return Ok(0);
        }
        let inbox = Inbox::of(self, session.project.as_ref());
        sent_items.iter().try_for_each(|sent| inbox.deliver(sent))?;
        let mut transcript = self.transcript()?;
        // An item in the transcript has had its wake, and one that has been read needs none.
        let needs_wake = |uid| !transcript.contains(uid) && inbox.unread(uid).exists();
        if let Some(path) = inbox.wake()
            && sent_items.iter().any(|sent| needs_wake(&sent.item.uid))
        {
            let wake = ForumWake {
                file: session.file.clone(),
                commander: session.commander,
                created_at: Timestamp::now(),
                unknown: Unknown::new(),
            };
            wake.save(&path)?;
        }
        for sent in sent_items {
            if !transcript.contains(&sent.item.uid) {
                transcript.push(Entry::sent(sent.sent_at, sent.item, None));
            }
        }
        transcript.save(&self.dir.transcript())?;
        session.save(&self.dir.session())?;
        Ok(count)
    }
}
