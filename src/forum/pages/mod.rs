//! The pages that `vx` draws itself: the muster, and a task's change or report.
//!
//! The frame loads an empty [`shell`]. The server draws the page for each tab in [`Parts`], and sends
//! those that have changed, which the frame patches into place. A page's file only gives its review a name.

mod change;
mod controls;
mod document;
mod muster;
mod scene;

use std::path::PathBuf;

use anyhow::Result;
use maud::html;
use serde_json::Value;

pub use document::document;
pub use scene::{Look, Parts, Scene};

use super::review::Subject;
use crate::os::watch::Watch;
use crate::project::Project;
use crate::store::atomic;
use crate::task::Target;

const FILE: &str = "<!doctype html><p>vx draws this page itself. Run <code>vx muster</code> or <code>vx review</code>.\n";

/// What one tab's page remembers from one drawing to the next.
pub enum OwnPage {
    Muster(Box<muster::Board>),
    Task(Box<change::Page>),
}

impl OwnPage {
    pub fn new(subject: Subject) -> Self {
        if subject == Subject::Muster {
            Self::Muster(Box::default())
        } else {
            Self::Task(Box::default())
        }
    }

    /// Its parts, and what the panel needs to know of it. `watch` gets what it is drawn from.
    pub fn draw(&mut self, scene: &Scene, watch: &mut Watch) -> Result<(Parts, Value)> {
        match self {
            Self::Muster(board) => board.draw(scene, watch),
            Self::Task(page) => page.draw(scene, watch),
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

/// In the project `here`. It refuses a task that has nothing to show.
pub fn reserve_review(here: &Project, target @ Target { task, .. }: &Target) -> Result<PathBuf> {
    change::require_work(target)?;
    reserve(here, &format!("review-{}-{}", task.name.slug(), task.id.short()))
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
