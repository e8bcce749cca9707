//! What an agent can ask of the forum. As in [`crate::ops`], each operation takes its own guards.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::ids::{SessionId, Uid};
use super::open::Opened;
use super::opening::Opening;
use super::poll::{self, Outcome, Scope};
use super::review::{Review, Subject};
use super::unread::{self, Batch};
use super::{pack, pages, server};
use crate::context::Context;
use crate::ops::guards::{project_to_change, refuse_soldier};
use crate::project::Project;
use crate::store::{TaskId, input};

pub struct PageRequest {
    pub file: PathBuf,
    /// Open it even if the general has ended its review.
    pub reopen: bool,
    pub port: Option<u16>,
}

/// Opens or resumes the review of an agent's page.
pub fn open_page(context: &Context, request: &PageRequest) -> Result<Opened> {
    refuse_soldier(context, "forum")?;
    let file = &context.resolve(&request.file)?;
    let beside = file.canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()));
    let project = match (context.try_project()?, beside) {
        (None, Some(folder)) => Project::try_discover(&context.home, &folder)?,
        (here, _) => here,
    };
    let PageRequest { reopen, port, .. } = *request;
    let (project, commander) = (project.as_ref(), context.commander());
    Opening { file, subject: Subject::Page, task: None, project, reopen, commander }
        .open(context, port)
}

pub fn open_change(context: &Context, task: &str) -> Result<Opened> {
    let here = project_to_change(context, "review")?;
    let (file, subject, task) = pages::reserve_review(&here, task)?;
    open_own_page(context, &here, &file, subject, Some(task))
}

pub fn open_muster(context: &Context) -> Result<Opened> {
    let project = project_to_change(context, "muster")?;
    open_own_page(context, &project, &pages::reserve_muster(&project)?, Subject::Muster, None)
}

/// To ask for a page that `vx` draws is to want another look, so an ended review is opened again.
fn open_own_page(
    context: &Context,
    project: &Project,
    file: &Path,
    subject: Subject,
    task: Option<TaskId>,
) -> Result<Opened> {
    let (project, commander) = (Some(project), context.commander());
    Opening { file, subject, task, project, reopen: true, commander }.open(context, None)
}

/// Confirms `read`, and gives the project's feedback that is still unread.
pub fn inbox(context: &Context, read: &[Uid]) -> Result<Batch> {
    let batch = unread::collect(&project_to_change(context, "forum")?, read, context.commander())?;
    context.warn_of_each(&batch.damaged);
    Ok(batch)
}

/// Blocks until the review of `file` has feedback, or with no file any of the caller's project.
pub fn poll(context: &Context, file: Option<&Path>, timeout: Option<Duration>) -> Result<Outcome> {
    refuse_soldier(context, "forum")?;
    let scope = match file {
        Some(file) => Scope::One(review_of(context, file)?),
        None => Scope::All(context.try_project()?.map(|project| project.key)),
    };
    let outcome = poll::poll(context, &scope, timeout)?;
    context.warn_of_each(&outcome.batch.damaged);
    Ok(outcome)
}

pub fn reply(context: &Context, file: &Path, text: String) -> Result<SessionId> {
    refuse_soldier(context, "forum")?;
    let review = review_of(context, file)?;
    input::require_message("the reply", &text)?;
    review.reply(text).map(|()| review.id)
}

/// Ends a review, and says whether it was open.
pub fn end(context: &Context, file: &Path) -> Result<(SessionId, bool)> {
    refuse_soldier(context, "forum")?;
    let review = review_of(context, file)?;
    review.end().map(|was_open| (review.id, was_open))
}

/// Gives the server's process id, if one ran.
pub fn stop_server(context: &Context) -> Result<Option<u32>> {
    refuse_soldier(context, "forum")?;
    server::stop(&context.home)
}

/// Builds the whiteboard pack unless it is there, and says whether it did.
pub fn install_pack(context: &Context) -> Result<bool> {
    refuse_soldier(context, "forum")?;
    pack::install(context)
}

fn review_of(context: &Context, file: &Path) -> Result<Review> {
    Review::of(&context.home, &context.resolve(file)?)
}
