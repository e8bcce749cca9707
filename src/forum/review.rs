//! A review: one page, and all that was said about it.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::attachment::Attachment;
use super::ids::{Secret, SessionId, Uid, WriterId};
use super::item::{Item, SentItem};
use super::rounds::Rounds;
use super::transcript::{Entry, Transcript};
use crate::context::Commander;
use crate::os::shell;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::files::ReviewDir;
use crate::store::{Document, Home, Lock, ProjectKey, Unknown, atomic};
use crate::task::Target;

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
    #[serde(default)]
    pub draft_images: Vec<Attachment>,
    /// The last message that was made of the draft. From it, two tabs give the next one the same uid.
    pub last_draft: Option<Uid>,
    /// The number of each recent writer's last edit, newest last.
    #[serde(default)]
    pub applied: Vec<(WriterId, u64)>,
    #[serde(default)]
    pub rounds: Rounds,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for Session {
    const HINT: &str = "move it aside, and open the page again with `vx forum`";
}

impl Session {
    pub fn new(file: &Path, subject: Subject) -> Self {
        Self {
            file: file.to_owned(),
            subject,
            project: None,
            commander: None,
            secret: Secret::random(),
            page_key: Secret::random(),
            ended: None,
            draft: String::new(),
            queue: Vec::new(),
            outbox: Vec::new(),
            sent: 0,
            draft_images: Vec::new(),
            last_draft: None,
            applied: Vec::new(),
            rounds: Rounds::default(),
            unknown: Unknown::new(),
        }
    }

    pub fn project(&self, home: &Home) -> Result<Project> {
        Project::open(home, self.project.as_ref().context("this review has no project")?)
    }

    /// The task under review.
    pub fn target(&self, home: &Home) -> Result<Target> {
        // Version 0.1.0 has it only in the page's name.
        let named = || Some(self.file.file_stem()?.to_str()?.rsplit('-').next()?.to_owned());
        let task = self.rounds.task.map(|id| id.to_string()).or_else(named);
        Target::find(&self.project(home)?, &task.unwrap_or_default())
    }
}

/// What is under review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// An agent's own page.
    Page,
    /// The board.
    Muster,
    /// A task's diff or report.
    Task,
    /// Rival tries, side by side.
    Tries,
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

    pub(super) fn panel_path(&self, session: &Session) -> String {
        format!("/r/{}/{}/", self.id, session.secret)
    }

    pub(super) fn session(&self) -> Result<Session> {
        Session::load(&self.dir.session())?.context("this review has been deleted")
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.dir.lock())
    }

    /// Changes the session under its lock.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let _lock = self.lock()?;
        let mut session = self.session()?;
        let outcome = change(&mut session)?;
        session.save(&self.dir.session()).map(|()| outcome)
    }

    pub(super) fn transcript(&self) -> Result<Transcript> {
        Ok(Transcript::load(&self.dir.transcript())?.unwrap_or_default())
    }

    /// Adds the agent's answer to the conversation.
    pub fn reply(&self, markdown: String) -> Result<()> {
        let _lock = self.lock()?;
        let mut transcript = self.transcript()?;
        transcript.push(Entry::reply(markdown, false));
        transcript.save(&self.dir.transcript())
    }

    /// Ends the review from the agent's side, and says whether it was open.
    pub fn end(&self) -> Result<bool> {
        self.change(|session| {
            let was_open = session.ended.is_none();
            session.ended.get_or_insert(EndedBy::Agent);
            Ok(was_open)
        })
    }
}
