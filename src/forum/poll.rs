//! Blocking for feedback, where nothing can wake the agent.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::inbox::Inbox;
use super::item::SentItem;
use super::review::Review;
use super::unread::Batch;
use crate::context::Context;
use crate::os::watch::{Deadline, Watch};
use crate::progress;
use crate::store::{Document, Home, Lock, ProjectKey, atomic};

/// Poll slowly, in case a file event is missed.
const POLL_INTERVAL: Duration = Duration::from_secs(30);

pub enum Scope {
    One(Review),
    /// Every review of this project, or every one that has none.
    All(Option<ProjectKey>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Feedback,
    /// No review is open, and nothing is unread.
    Ended,
    Timeout,
}

/// What a poll found. Unless it is confirmed, the next poll returns it again.
pub struct Outcome {
    pub status: Status,
    pub batch: Batch,
    inboxes: Vec<Inbox>,
}

pub fn poll(context: &Context, scope: &Scope, timeout: Option<Duration>) -> Result<Outcome> {
    let (deadline, mut watch, mut poll_locks) =
        (Deadline::after(timeout), Watch::new(), Vec::new());
    loop {
        let (mut inboxes, mut any_open) = (Vec::new(), false);
        for review in scope.reviews(&context.home, &mut watch)? {
            watch.add(review.dir.path());
            // Read before the inbox, or a Send & End could show as ended without its items.
            let session = review.session()?;
            if !session.outbox.is_empty() {
                review.forward()?;
            }
            if session.ended.is_none() {
                any_open = true;
                poll_locks.extend(Lock::try_acquire(&review.dir.poll_lock())?);
            }
            inboxes.push(Inbox::of(&review, session.project.as_ref()));
        }
        let batch = Batch::of(&inboxes)?;
        let status = match deadline.left() {
            _ if !batch.items.is_empty() => Status::Feedback,
            _ if !any_open => Status::Ended,
            None => Status::Timeout,
            Some(left) => {
                progress::refuse_cancelled(context.progress)?;
                watch.wait(left.min(POLL_INTERVAL));
                continue;
            }
        };
        return Outcome { status, batch, inboxes }.mark_delivered();
    }
}

impl Scope {
    fn reviews(&self, home: &Home, watch: &mut Watch) -> Result<Vec<Review>> {
        match self {
            Self::One(review) => Ok(vec![review.clone()]),
            Self::All(project) => {
                home.make()?;
                atomic::make_folder(&home.reviews())?;
                watch.add(&home.reviews());
                // One that is being opened has its folder before its `session.json`.
                for review in Review::listed_in(home, &home.reviews())? {
                    if !review.dir.session().exists() {
                        watch.add(review.dir.path());
                    }
                }
                let ours = Review::all(home)?.into_iter().filter(|(_, it)| it.project == *project);
                Ok(ours.map(|(review, _)| review).collect())
            }
        }
    }
}

impl Outcome {
    /// Marks each item's file before it is printed, so that a repeat shows as `redelivered`.
    fn mark_delivered(mut self) -> Result<Self> {
        for inbox in &self.inboxes {
            let items = self.batch.items.iter_mut();
            for entry in items.filter(|entry| entry.sent.session == inbox.review.id) {
                let (_lock, uid) = (inbox.review.lock()?, &entry.sent.item.uid);
                if let Some(sent) = SentItem::load(&inbox.unread(uid))? {
                    SentItem { redelivered: true, ..sent }.save(&inbox.unread(uid))?;
                }
                // By the time the agent opens the file, `confirm` has moved it.
                entry.whole = entry.whole.as_ref().map(|_| inbox.read(uid));
            }
        }
        Ok(self)
    }

    /// Call it once the items have been printed.
    pub fn confirm(self) -> Result<()> {
        let uids: Vec<_> = self.batch.items.into_iter().map(|it| it.sent.item.uid).collect();
        self.inboxes.iter().try_for_each(|inbox| inbox.confirm(&uids))
    }
}
