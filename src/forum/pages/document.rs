//! The HTML around a page that `vx` makes, and the small things that its pages share.

use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};
use serde_json::json;

use crate::excerpt;
use crate::git::FileStat;
use crate::task::{CheckState, ShownTask, Status, Task};

/// A whole page. With a `kind`, it gets the style and the script of that name.
pub fn document(title: &str, kind: Option<&str>, body: &Markup) -> String {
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

/// The `data-forum-target` of all that is about `task`.
pub fn target(task: &Task) -> String {
    json!({ "task": task.id }).to_string()
}

pub fn tone(status: Status) -> &'static str {
    match status {
        Status::Failed | Status::Interrupted => "bad",
        Status::Blocked | Status::Unconfirmed => "warn",
        Status::Done | Status::Shipped | Status::Landed => "good",
        Status::Running => "note",
        Status::Pending | Status::Struck => "",
    }
}

pub fn badge(task: &Task) -> Markup {
    let status = task.outward_status();
    html! { span.badge.(tone(status)) { (status) } }
}

/// A time that the page's script shows as an age, so that the page itself need not change.
pub fn age(at: Timestamp) -> Markup {
    let minute = at.strftime("%FT%H:%MZ").to_string();
    html! { time datetime=(minute) { (minute) } }
}

pub fn checks_badge(task: &ShownTask) -> Markup {
    let tone = task.checks.as_ref().map(|checks| match checks.state {
        CheckState::Passed if !checks.flaky => "good",
        CheckState::Passed | CheckState::Stale => "warn",
        CheckState::Failed => "bad",
    });
    html! { @if let Some((tone, brief)) = tone.zip(task.checks_in_brief()) { span.badge.(tone) { (brief) } } }
}

/// A long prompt starts folded.
pub fn prompt_card(prompt: &str, below: &Markup) -> Markup {
    html! {
        details.card #prompt open[prompt.len() < 600] {
            summary { "Prompt" }
            p.words { (excerpt::start(prompt, 64 << 10)) }
            (below)
        }
    }
}

/// The lines that `files` add and remove.
pub fn counts<'a>(files: impl IntoIterator<Item = &'a FileStat> + Copy) -> Markup {
    let sum =
        |count: fn(&FileStat) -> Option<u64>| files.into_iter().filter_map(count).sum::<u64>();
    let (added, removed) = (sum(|it| it.added), sum(|it| it.removed));
    html! {
        span.counts {
            @if added > 0 { ins { "+" (added) } }
            @if removed > 0 { del { "−" (removed) } }
        }
    }
}
