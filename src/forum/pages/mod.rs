//! The pages that `vx` draws itself: the muster, a task's change or report, and rival tries.
//!
//! The frame loads an empty [`shell`]. The server draws the page for each tab in [`Parts`], and sends
//! those that have changed, which the frame patches into place. A page's file only gives its review a name.

mod change;
mod controls;
mod document;
mod muster;
mod scene;
mod tries;

use std::path::PathBuf;

use anyhow::Result;
use maud::html;
use serde_json::Value;

pub use document::document;
pub use scene::{Look, Parts, Scene};

use super::review::Subject;
use crate::os::watch::Watch;
use crate::project::Project;
use crate::store::{TaskId, atomic};
use crate::task::tries::Group;
use crate::task::{Records, Target};

const FILE: &str = "<!doctype html><p>vx draws this page itself. Run <code>vx muster</code> or <code>vx review</code>.\n";

/// What one tab's page remembers from one drawing to the next.
pub enum OwnPage {
    Muster(Box<muster::Board>),
    Task(Box<change::Page>),
    Tries(Box<tries::Page>),
}

impl OwnPage {
    pub fn new(subject: Subject) -> Self {
        match subject {
            Subject::Muster => Self::Muster(Box::default()),
            Subject::Tries => Self::Tries(Box::default()),
            Subject::Task | Subject::Page => Self::Task(Box::default()),
        }
    }

    /// Its parts, and what the panel needs to know of it. `watch` gets what it is drawn from.
    pub fn draw(&mut self, scene: &Scene, watch: &mut Watch) -> Result<(Parts, Value)> {
        match self {
            Self::Muster(board) => board.draw(scene, watch),
            Self::Task(page) => page.draw(scene, watch),
            Self::Tries(page) => page.draw(scene, watch),
        }
    }
}

pub fn shell(subject: Subject) -> String {
    let kind = if subject == Subject::Muster { "muster" } else { "change" };
    document(
        kind,
        Some(kind),
        &html! { main #page data-part { p.faint { "Loading. If this stays, reload the tab." } } },
    )
}

pub fn reserve_muster(project: &Project) -> Result<PathBuf> {
    reserve(project, "muster")
}

/// The page in the project `here` for a task or a group of tries, with what it shows and the task that
/// it starts from. It refuses a task that has nothing to show.
pub fn reserve_review(here: &Project, query: &str) -> Result<(PathBuf, Subject, TaskId)> {
    let group = Group::named(&Records::of(here), query)?;
    if let Some((group, first)) = group.as_ref().and_then(|it| Some((it, it.tries.first()?))) {
        let file = reserve(here, &format!("tries-{}-{}", group.name.slug(), first.id.short()))?;
        return Ok((file, Subject::Tries, first.id));
    }
    let target @ Target { task, .. } = &Target::find(here, query)?;
    change::require_work(target)?;
    let file = reserve(here, &format!("review-{}-{}", task.name.slug(), task.id.short()))?;
    Ok((file, Subject::Task, task.id))
}

fn reserve(project: &Project, name: &str) -> Result<PathBuf> {
    let checkout = project.checkout();
    // Without `vx init`, nothing else keeps the pages out of git.
    if !checkout.ignore_rules().exists() {
        atomic::write(&checkout.forum_pages().join(".gitignore"), b"*\n")?;
    }
    let file = checkout.forum_pages().join(format!("{name}.html"));
    atomic::write(&file, FILE.as_bytes()).map(|()| file)
}
