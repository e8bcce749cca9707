//! Send: from the queue to the outbox, just what the general's screen showed or nothing.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::ids::Uid;
use super::item::{Author, Item, SentItem};
use super::review::{EndedBy, Review, Session, Subject};
use super::rounds::{self, Version};
use super::transcript::Transcript;
use crate::task::Target;

#[derive(Deserialize)]
pub struct Sending {
    uids: Vec<Uid>,
    by: Author,
    end: bool,
    /// Of the change under review.
    shown: Option<Version>,
}

impl Review {
    pub(super) fn send(
        &self,
        session: &mut Session,
        sending: &Sending,
        transcript: &Transcript,
    ) -> Result<()> {
        let &Sending { ref uids, by, end, shown } = sending;
        let mut items = match by {
            Author::General => session.queued(uids, transcript)?,
            Author::Page => {
                let is_meant = |item: &&Item| uids.contains(&item.uid) && item.from == by;
                session.queue.iter().filter(is_meant).cloned().collect()
            }
        };
        if items.is_empty() && !(end && session.ended.is_none()) {
            return Ok(());
        }
        ensure!(session.ended.is_none(), "this review has ended, so your items stay in the queue");
        ensure!(!end || by == Author::General, "a page cannot end its review");

        let target =
            (session.subject == Subject::Task).then(|| session.target(&self.home).ok()).flatten();
        let newest = target.as_ref().and_then(|target| Version::newest(target).ok());
        if let Some((target, newest)) = target.as_ref().zip(newest) {
            rounds::bring_up_to_date(&target.project.repo, newest, &mut items);
        }
        if end {
            let is_message = |item: &mut Item| item.is_generals_message();
            let last = items
                .pop_if(is_message)
                .unwrap_or_else(|| Item::message(Uid::random(), String::new()));
            let mut last = Item { go_ahead: true, ..last };
            if let Some(target) = &target {
                refuse_unseen_work(target, shown, newest)?;
                let commit = shown.map(|it| it.tip);
                last.target = Some(json!({ "task": target.task.id, "commit": commit }));
            }
            items.push(last);
            session.ended = Some(EndedBy::General);
        }
        session.rounds.last_sent = shown.or(session.rounds.last_sent);
        for item in items {
            self.post(session, item.sent_by(by));
        }
        Ok(())
    }

    /// Puts `item` into the outbox, and takes it from the queue if it is there.
    pub(super) fn post(&self, session: &mut Session, item: Item) {
        session.queue.retain(|queued| queued.uid != item.uid);
        session.sent += 1;
        session.outbox.push(SentItem {
            item,
            session: self.id.clone(),
            file: session.file.clone(),
            sent_at: Timestamp::now(),
            number: session.sent,
            redelivered: false,
        });
    }
}

fn refuse_unseen_work(
    target: &Target,
    shown: Option<Version>,
    newest: Option<Version>,
) -> Result<()> {
    rounds::refuse_unseen_commits(target, shown.map(|it| it.tip))?;
    let Target { project, task } = target;
    match shown.zip(newest).and_then(|(shown, newest)| shown.news_in(newest, &project.repo, task)) {
        Some(news) => bail!("{} has changed since it was shown: {news}", task.name),
        None => Ok(()),
    }
}

impl Session {
    pub(super) fn has_sent(&self, uid: &Uid, transcript: &Transcript) -> bool {
        transcript.contains(uid) || self.outbox.iter().any(|sent| sent.item.uid == *uid)
    }

    /// Those of `uids` that no other tab has sent meanwhile. If one has changed or removed any, it refuses.
    pub(super) fn queued(&self, uids: &[Uid], transcript: &Transcript) -> Result<Vec<Item>> {
        let find = |uid: &Uid| self.queue.iter().find(|item| item.uid == *uid);
        ensure!(
            uids.iter().all(|uid| find(uid).is_some() || self.has_sent(uid, transcript)),
            "the queue was changed in another tab, so nothing was sent; read it, and send again"
        );
        let unsent = uids.iter().filter(|uid| !self.has_sent(uid, transcript));
        Ok(unsent.filter_map(find).cloned().collect())
    }
}
