//! The pages that `vx` writes itself. They are reviewed like any agent's page.

pub mod change;
mod highlight;
pub mod muster;
mod patch;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};
use serde_json::json;

use crate::project::Project;
use crate::store::atomic;
use crate::task::{Status, Task};

/// A whole page. With a `kind`, it gets the style and the script of that name.
pub(super) fn document(title: &str, kind: Option<&str>, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="stylesheet" href=".vx/page.css";
                @if let Some(kind) = kind {
                    link rel="stylesheet" href={ ".vx/pages/" (kind) ".css" };
                    script type="module" src={ ".vx/pages/" (kind) ".js" } {}
                }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// Where the project's page of that name goes.
fn page_path(project: &Project, name: &str) -> Result<PathBuf> {
    let checkout = project.checkout();
    // Without `vx init`, nothing else keeps the pages out of git.
    if !checkout.ignore_rules().exists() {
        write_if_changed(&checkout.forum_pages().join(".gitignore"), "*\n")?;
    }
    Ok(checkout.forum_pages().join(format!("{name}.html")))
}

/// Writes a file only if it differs, since every write reloads the tabs that show it.
fn write_if_changed(file: &Path, text: &str) -> Result<()> {
    let is_current = std::fs::read(file).is_ok_and(|old| old == text.as_bytes());
    if is_current { Ok(()) } else { atomic::write(file, text.as_bytes()) }
}

/// The `data-forum-target` of all that is about `task`.
fn target(task: &Task) -> String {
    json!({ "task": task.id }).to_string()
}

fn tone(status: Status) -> &'static str {
    match status {
        Status::Failed | Status::Interrupted => "bad",
        Status::Blocked | Status::Unconfirmed => "warn",
        Status::Done | Status::Shipped | Status::Landed => "good",
        Status::Running => "note",
        Status::Pending | Status::Struck => "",
    }
}

fn badge(status: Status) -> Markup {
    html! { span.badge.(tone(status)) { (status) } }
}

/// A time that the page's script shows as an age, so that the page itself need not change.
fn age(at: Timestamp) -> Markup {
    let minute = at.strftime("%FT%H:%MZ").to_string();
    html! { time datetime=(minute) { (minute) } }
}
