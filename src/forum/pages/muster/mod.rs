//! The muster: the board of a project's tasks, drawn from their records.

mod attention;
mod overview;

use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use maud::{Markup, html};

use super::{document, page_path, write_if_changed};
use crate::project::Project;
use crate::task::pending_decisions::{self, PendingDecision};
use crate::task::storage::lookup;
use crate::task::work::radar::{self, Radar};
use crate::task::{Records, ShownTask, Status, Viewer};

/// What the board shows, read once for each drawing.
struct Muster {
    /// Oldest first, struck ones included.
    tasks: Vec<(Records, ShownTask)>,
    pending_decisions: Vec<PendingDecision>,
    radar: Radar,
    errors: Vec<Error>,
}

/// Writes the project's muster, and gives its path.
pub fn write(project: &Project) -> Result<PathBuf> {
    let file = page_path(project, "muster")?;
    write_to(project, &file)?;
    Ok(file)
}

pub fn write_to(project: &Project, file: &Path) -> Result<()> {
    let muster = Muster::of(project)?;
    let body = html! {
        main {
            h1 { "Muster" }
            (muster.status_counts())
            @for error in &muster.errors { p.callout.bad { (format!("{error:#}")) } }
            @if muster.tasks.is_empty() && muster.pending_decisions.is_empty() {
                p.card.faint { "No tasks yet. Ask your commander to send a soldier, and it shows here." }
            } @else {
                (muster.attention()) (muster.under_way()) (muster.timeline())
                (muster.conflicts()) (muster.reports()) (muster.usage())
            }
        }
    };
    write_if_changed(file, &document("Muster", Some("muster"), &body))
}

impl Muster {
    fn of(project: &Project) -> Result<Self> {
        let (tasks, pending_decisions) = (
            lookup::list_tasks(&Records::of(project), true)?,
            pending_decisions::list(&project.store)?,
        );
        let mut errors: Vec<_> =
            tasks.damaged.into_iter().chain(pending_decisions.damaged).collect();
        let radar = radar::compare_missions(project).unwrap_or_else(|error| {
            errors.push(error.context("cannot look for conflicts"));
            Radar::default()
        });
        let mut viewer = Viewer::default();
        let show = |(records, task): (Records, _)| (records.clone(), viewer.show(&records, task));
        let tasks = tasks.found.into_iter().map(show).collect();
        Ok(Self { tasks, pending_decisions: pending_decisions.found, radar, errors })
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = &ShownTask> {
        self.tasks.iter().map(|(_, task)| task)
    }

    fn status_counts(&self) -> Markup {
        let count =
            |statuses: &[Status]| self.all().filter(|it| statuses.contains(&it.status())).count();
        let counts = [
            (
                "warn",
                self.needing_attention().len() + self.pending_decisions.len(),
                "waiting for you",
            ),
            ("note", count(&[Status::Running]), "running"),
            ("", count(&[Status::Pending]), "pending"),
            ("good", count(&[Status::Landed, Status::Shipped]), "landed or shipped"),
        ];
        html! {
            p.tally {
                @for (tone, count, what) in counts {
                    @if count > 0 { span.(tone) { b { (count) } " " (what) } }
                }
            }
        }
    }
}

/// A part of the board, which is left out if it has no rows.
fn section(id: &str, title: &str, rows: impl Iterator<Item = Markup>) -> Markup {
    let mut rows = rows.peekable();
    html! {
        @if rows.peek().is_some() {
            section id=(id) { h2 { (title) } div.rows { @for row in rows { (row) } } }
        }
    }
}
