//! A review: one page, and all that was said about it.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{Secret, SessionId};
use super::item::{Item, SentItem};
use super::transcript::{Entry, Transcript};
use crate::context::Commander;
use crate::os::shell;
use crate::refusal::refusal;
use crate::store::files::ReviewDir;
use crate::store::{Document, Home, Lock, ProjectKey, Unknown, atomic};

#[derive(Clone, Debug)]
pub struct Review {
    pub(super) home: Home,
    pub(super) id: SessionId,
    pub(super) dir: ReviewDir,
}

/// `session.json`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Session {
    pub file: PathBuf,
    pub subject: Subject,
    /// The project whose commander is woken.
    pub project: Option<ProjectKey>,
    pub commander: Option<Commander>,
    /// In the panel's address. It lets one send feedback.
    pub secret: Secret,
    /// In the page's address. It lets one read the page's folder, and no more.
    pub page_key: Secret,
    pub ended: Option<EndedBy>,
    pub draft: String,
    pub queue: Vec<Item>,
    /// What was sent, until it has been forwarded to the inbox.
    pub outbox: Vec<SentItem>,
    /// How many items have been sent.
    pub sent: u64,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for Session {
    const HINT: &str = "move it aside, and open the page again with `vx forum`";
}

/// What is under review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// An agent's own page.
    Page,
    /// The board, which the server keeps current.
    Muster,
    /// A task's diff or report.
    Task,
}

/// Who ended a review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum EndedBy {
    General,
    Agent,
}

impl Review {
    pub(super) fn new(home: &Home, id: SessionId) -> Self {
        Self { home: home.clone(), dir: home.review(id.as_str()), id }
    }

    /// The review of `file`, which has been opened before. The file itself may be gone.
    pub fn of(home: &Home, file: &Path) -> Result<Self> {
        let whole = path::absolute(file)?;
        let beside = || Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?));
        let identity = whole.canonicalize().ok().or_else(beside).unwrap_or_else(|| whole.clone());
        let review = Self::new(home, SessionId::of(&identity));
        Session::load(&review.dir.session())?.map(|_| review).with_context(|| {
            refusal!("there is no review of {}", file.display())
                .hint(format!("`vx forum {}` opens one", shell::quote(&whole)))
        })
    }

    /// The reviews that have a folder in `folder`.
    pub(super) fn listed_in(home: &Home, folder: &Path) -> Result<Vec<Self>> {
        let folders = atomic::entries(folder)?;
        let ids = folders.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok());
        Ok(ids.map(|id| Self::new(home, id)).collect())
    }

    /// Every review that can be read, with its state.
    pub(super) fn all(home: &Home) -> Result<Vec<(Self, Session)>> {
        let reviews = Self::listed_in(home, &home.reviews())?.into_iter();
        Ok(reviews.filter_map(|review| review.session().ok().map(|it| (review, it))).collect())
    }

    pub(super) fn session(&self) -> Result<Session> {
        Session::load(&self.dir.session())?.context("this review has been deleted")
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.dir.lock())
    }

    pub(super) fn transcript(&self) -> Result<Transcript> {
        Ok(Transcript::load(&self.dir.transcript())?.unwrap_or_default())
    }

    /// Adds the agent's answer to the conversation.
    pub fn reply(&self, markdown: String) -> Result<()> {
        let _lock = self.lock()?;
        let mut transcript = self.transcript()?;
        transcript.push(Entry::Reply { at: Timestamp::now(), markdown, unknown: Unknown::new() });
        transcript.save(&self.dir.transcript())
    }

    /// Ends the review from the agent's side, and says whether it was open.
    pub fn end(&self) -> Result<bool> {
        let _lock = self.lock()?;
        let mut session = self.session()?;
        let was_open = session.ended.is_none();
        session.ended.get_or_insert(EndedBy::Agent);
        session.save(&self.dir.session())?;
        Ok(was_open)
    }
}
