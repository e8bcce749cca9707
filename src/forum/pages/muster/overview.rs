//! The rest of the board: what runs, the timeline, conflicts, reports and usage.

use std::io::Read;

use jiff::Timestamp;
use maud::{Markup, html};

use super::{Muster, section};
use crate::excerpt;
use crate::forum::markdown;
use crate::forum::pages::{age, badge, target, tone};
use crate::store::TaskId;
use crate::task::{Records, ShownTask, Status, Usage};

/// Of tasks that are struck, only the newest are shown.
const MAX_STRUCK: usize = 8;
const MAX_REPORT: usize = 24 << 10;

impl Muster {
    /// Oldest first.
    fn recent(&self) -> impl Iterator<Item = &ShownTask> {
        let is_struck = |task: &&ShownTask| task.status() == Status::Struck;
        let newest: Vec<_> =
            self.all().rev().filter(is_struck).take(MAX_STRUCK).map(|it| it.id).collect();
        self.all().filter(move |task| !is_struck(task) || newest.contains(&task.id))
    }

    pub(super) fn under_way(&self) -> Markup {
        let row = |(records, task): &(Records, ShownTask)| {
            let activity = records.log(task.id).last_activity();
            html! {
                article id={ "task-" (task.id) } data-forum-target=(target(task)) {
                    header {
                        h3 { (task.name) } (badge(task.status()))
                        @if let Some(phase) = task.phase { span.badge { (phase) } }
                        span.faint { (task.describe_agent()) }
                        @if let Some(at) = activity { span.when { "active " (age(at)) } }
                    }
                    p.faint { (excerpt::start(task.state().reason().as_ref().unwrap_or(&task.prompt), 160)) }
                    @if let Some(activity) = task.activity.as_ref().filter(|_| !task.state().is_paused()) { p { code { (activity) } } }
                }
            }
        };
        section(
            "under-way",
            "Under way",
            self.tasks.iter().filter(|(_, it)| it.goes_on() || it.phase.is_some()).map(row),
        )
    }

    /// The page's script scales the bars, since the right end is now.
    pub(super) fn timeline(&self) -> Markup {
        let bar = |task: &ShownTask| {
            let end = (!task.status().is_active()).then_some(task.updated_at);
            html! {
                div.lane data-forum-target=(target(task)) {
                    span.name { (task.name) }
                    span.track {
                        i.bar.(tone(task.status())) data-from=(task.created_at.as_second())
                            data-to=[end.map(Timestamp::as_second)] {}
                        @for amendment in &task.amendments {
                            i.tick data-from=(amendment.at.as_second()) title=(excerpt::start(&amendment.text, 200)) {}
                        }
                    }
                    span.faint { (task.status()) }
                }
            }
        };
        section("timeline", "Timeline", self.recent().map(bar))
    }

    pub(super) fn conflicts(&self) -> Markup {
        let task = |id: &TaskId| self.all().find(|task| task.id == *id);
        let rows = self.radar.conflicts.iter().filter_map(|conflict| {
            let one = task(conflict.tasks.first()?)?;
            let other = conflict.tasks.get(1).and_then(task);
            Some(html! {
                article data-forum-target=(target(one)) {
                    p {
                        b { (one.name) } " conflicts with "
                        @if let Some(other) = other { b { (other.name) } } @else { "its base, " b { (one.camp_base) } }
                    }
                    p { @for file in conflict.files.iter().take(20) { code { (file) } " " } }
                }
            })
        });
        section("conflicts", "Conflicts", rows)
    }

    pub(super) fn reports(&self) -> Markup {
        let rows = self.recent().filter_map(|task| {
            let file = std::fs::File::open(task.attempt.report.as_ref().filter(|it| it.is_file())?)
                .ok()?;
            let mut bytes = Vec::new();
            file.take(2 * MAX_REPORT as u64).read_to_end(&mut bytes).ok()?;
            let text = excerpt::start(
                String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'),
                MAX_REPORT,
            );
            let title = text.lines().next()?.trim_start_matches(['#', ' ']);
            Some(html! {
                details id={ "report-" (task.id) } data-forum-target=(target(task)) {
                    summary { b { (task.name) } span.faint { (excerpt::start(title, 100)) } }
                    (markdown::render(&text))
                }
            })
        });
        section("reports", "Reports", rows)
    }

    pub(super) fn usage(&self) -> Markup {
        let all: Vec<_> = self.all().filter_map(|task| task.usage.as_ref()).collect();
        html! {
            @if !all.is_empty() {
                section #usage {
                    h2 { "Usage" }
                    table {
                        tr { th { "Task" } th { "Tokens in" } th { "Tokens out" } th { "Cost" } }
                        @for task in self.recent() {
                            @if let Some(usage) = &task.usage {
                                tr data-forum-target=(target(task)) { td { (task.name) } (sums(&[usage])) }
                            }
                        }
                        tr.total { td { "All tasks" } (sums(&all)) }
                    }
                }
            }
        }
    }
}

fn sums(usages: &[&Usage]) -> Markup {
    let read = usages.iter().map(|it| it.tokens_in());
    let written = usages.iter().map(|it| it.output_tokens);
    let cost = usages.iter().filter_map(|it| it.cost_usd).reduce(|sum, cost| sum + cost);
    html! {
        td { (indicatif::HumanCount(read.fold(0, u64::saturating_add))) }
        td { (indicatif::HumanCount(written.fold(0, u64::saturating_add))) }
        td { (cost.map_or("–".into(), |cost| format!("${cost:.2}"))) }
    }
}
