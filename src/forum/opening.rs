//! Making a review's session, or resuming it.

use std::path::Path;

use anyhow::{Result, ensure};

use super::ids::{Secret, SessionId};
use super::inbox::Inbox;
use super::pages;
use super::review::{EndedBy, Review, Session, Subject};
use crate::context::Commander;
use crate::os::shell;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::{Document, Home, TaskId};

pub struct Opening<'a> {
    pub file: &'a Path,
    pub subject: Subject,
    pub task: Option<TaskId>,
    /// The project whose commander is to be woken.
    pub project: Option<&'a Project>,
    /// Whether to open it even if the general has ended it.
    pub reopen: bool,
    pub commander: Option<Commander>,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Opened,
    Resumed,
    Reopened,
}

impl Opening<'_> {
    /// The links in the path of `file` must have been followed.
    pub(super) fn begin(&self, home: &Home) -> Result<(Review, Session, Status)> {
        let (file, review) = (self.file, Review::new(home, SessionId::of(self.file)));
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
        let mut session = stored.unwrap_or_else(|| Session::new(file, self.subject));
        // The key of an agent's page must not open one that can give orders.
        if session.subject == Subject::Page && self.subject != Subject::Page {
            (session.subject, session.page_key) = (self.subject, Secret::random());
        }
        session.rounds.task = self.task.or(session.rounds.task);
        session.ended = None;
        session.commander = self.commander.or(session.commander);
        // A review with unread feedback stays with its project, whose inbox holds that feedback.
        if let Some(project) = self.project
            && Inbox::of(&review, session.project.as_ref()).unread_uids()?.is_empty()
        {
            session.project = Some(project.key.clone());
        }
        session.save(&review.dir.session())?;
        Ok((review, session, status))
    }
}

/// Opens the review of `task` for a tab of the board, and gives its panel's path.
pub(super) fn review_from_board(home: &Home, board: &Session, task: &str) -> Result<String> {
    ensure!(board.subject == Subject::Muster, "only the muster opens a task's review");
    let project = board.project(home)?;
    let (file, subject, task) = pages::reserve_review(&project, task)?;
    let opening = Opening {
        file: &file.canonicalize()?,
        subject,
        task: Some(task),
        project: Some(&project),
        reopen: true,
        commander: board.commander,
    };
    opening.begin(home).map(|(review, session, _)| review.panel_path(&session))
}
