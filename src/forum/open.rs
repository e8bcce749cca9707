//! Opening a review for a command: its session, a server, and its address.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::ids::SessionId;
use super::opening::{Opening, Status};
use super::orders::Caller;
use super::review::Subject;
use super::{pack, reviewed_page, server};
use crate::context::Context;
use crate::os::variable;
use crate::project::{HarnessName, Project};
use crate::scaffold;
use crate::task::commander_panes;

pub struct Opened {
    pub session: SessionId,
    pub file: PathBuf,
    pub status: Status,
    pub url: String,
    /// It leads to `url` once, so it may show in the list of processes.
    pub browser_url: String,
    /// Whether feedback wakes the agent that opened it.
    pub wakes: bool,
    /// Whether the page has a diagram, and no whiteboard pack is there to draw it.
    pub lacks_pack: bool,
}

impl Opening<'_> {
    /// The server listens on `port`, if one is given.
    pub fn open(self, context: &Context, port: Option<u16>) -> Result<Opened> {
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
        let (review, session, status) = Opening { file: &file, ..self }.begin(home)?;
        let server = server::ensure(context, port, session.subject)?;
        if let Some(project) = self.project.filter(|_| self.subject != Subject::Page) {
            server.hand_over(&Caller::of(context, project))?;
        }
        let path = review.panel_path(&session);
        let is_woken = |project: &Project| {
            session.project.as_ref() == Some(&project.key) && wakes_caller(project, context)
        };
        Ok(Opened {
            url: server.url(&path),
            browser_url: server.url(&server.ticket_to(&path).unwrap_or(path)),
            wakes: self.project.is_some_and(is_woken),
            session: review.id,
            file,
            status,
            lacks_pack: has_diagram && pack::state(home) != pack::State::Ready,
        })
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
