//! Opening a review, or resuming one.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::ids::{Secret, SessionId};
use super::inbox::Inbox;
use super::review::{EndedBy, Review, Session, Subject};
use super::reviewed_page;
use super::{pack, server};
use crate::context::Context;
use crate::os::{shell, variable};
use crate::project::{HarnessName, Project};
use crate::refusal::refusal;
use crate::scaffold;
use crate::store::{Document, Unknown};
use crate::task::commander_panes;

pub struct OpenRequest<'a> {
    pub file: &'a Path,
    pub subject: Subject,
    /// The project whose commander is to be woken.
    pub project: Option<&'a Project>,
    /// Whether to open it even if the general has ended it.
    pub reopen: bool,
    pub port: Option<u16>,
}

pub struct Opened {
    pub session: SessionId,
    pub file: PathBuf,
    pub status: Status,
    pub url: String,
    /// Whether feedback wakes the agent that opened it.
    pub wakes: bool,
    /// Whether the page has a diagram, and no whiteboard pack is there to draw it.
    pub lacks_pack: bool,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Opened,
    Resumed,
    Reopened,
}

impl OpenRequest<'_> {
    pub fn open(self, context: &Context) -> Result<Opened> {
        let home = &context.home;
        let file = self.file.canonicalize();
        let file = file.with_context(|| format!("cannot open {}", self.file.display()))?;
        let has_diagram = reviewed_page::html(&file)?.contains("mermaid");
        home.make()?;
        if let Some(project) = self.project {
            project.register()?;
            // Only the panel's status line depends on this, so a failure is ignored.
            let _ = commander_panes::record(project, context);
        }
        let review = Review::new(home, SessionId::of(&file));
        let (session, status) = self.create_or_resume(&review, &file, context)?;
        let port = server::ensure(home, self.port)?;
        let is_woken = |project: &Project| {
            session.project.as_ref() == Some(&project.key) && wakes_caller(project, context)
        };
        Ok(Opened {
            url: format!("http://127.0.0.1:{port}/r/{}/{}/", review.id, session.secret),
            wakes: self.project.is_some_and(is_woken),
            session: review.id,
            file,
            status,
            lacks_pack: has_diagram && pack::state(home) != pack::State::Ready,
        })
    }

    fn create_or_resume(
        &self,
        review: &Review,
        file: &Path,
        context: &Context,
    ) -> Result<(Session, Status)> {
        let lock = review.lock()?;
        review.forward_locked(&lock)?;
        let stored = Session::load(&review.dir.session())?;
        let status = match stored.as_ref().map(|session| session.ended) {
            None => Status::Opened,
            Some(None) => Status::Resumed,
            Some(Some(ended_by)) => {
                ensure!(
                    self.reopen || ended_by == EndedBy::Agent,
                    refusal!("the general has ended the review of {}", file.display()).hint(
                        format!(
                            "if they ask for another look, run `vx forum {} --reopen`",
                            shell::quote(file)
                        )
                    )
                );
                Status::Reopened
            }
        };
        let mut session = stored.unwrap_or_else(|| Session {
            file: file.to_owned(),
            subject: self.subject,
            project: None,
            commander: None,
            secret: Secret::random(),
            page_key: Secret::random(),
            ended: None,
            draft: String::new(),
            queue: Vec::new(),
            outbox: Vec::new(),
            sent: 0,
            unknown: Unknown::new(),
        });
        session.ended = None;
        session.commander = context.commander().or(session.commander);
        // A review with unread feedback stays with its project, whose inbox holds that feedback.
        if let Some(project) = self.project
            && Inbox::of(review, session.project.as_ref()).unread_uids()?.is_empty()
        {
            session.project = Some(project.key.clone());
        }
        session.save(&review.dir.session())?;
        Ok((session, status))
    }
}

/// Whether the project is set up to wake the caller.
fn wakes_caller(project: &Project, context: &Context) -> bool {
    let set_up = scaffold::commanders(&project.checkout()).into_iter();
    let mut set_up = set_up.filter(|name| name.can_be_woken()).map(HarnessName::from);
    match context.commander() {
        _ if context.environment.get(variable::CODEX_THREAD).is_some() => false,
        Some(caller) => {
            !context.has_one_shot_commander() && set_up.any(|harness| harness == caller.harness)
        }
        None => set_up.next().is_some(),
    }
}
