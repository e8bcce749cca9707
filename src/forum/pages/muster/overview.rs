//! The foot of the board: the timeline, and usage.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::excerpt;
use crate::forum::pages::document::{target, tone};
use crate::task::{Records, ShownTask, Task, Usage};
use crate::words;

const MAX_LANES: usize = 40;

/// The page's script scales the bars, since the right end is now.
pub fn timeline(tasks: &[(Records, ShownTask)]) -> Markup {
    let lane = |task: &ShownTask| {
        let end = (!task.status().is_active()).then_some(task.updated_at);
        html! {
            div.lane id={ "lane-" (task.id) } data-forum-target=(target(task)) {
                span.name { (task.name) }
                span.track {
                    i.bar.(tone(task.outward_status())) data-from=(task.created_at.as_second())
                        data-to=[end.map(Timestamp::as_second)] {}
                    @for amendment in &task.amendments {
                        i.tick data-from=(amendment.at.as_second()) title=(excerpt::start(&amendment.text, 200)) {}
                    }
                }
                span.faint { (task.outward_status()) }
            }
        }
    };
    let latest = &tasks[tasks.len().saturating_sub(MAX_LANES)..];
    html! {
        @if !latest.is_empty() { section { h2 { "Timeline" } div.rows { @for (_, task) in latest { (lane(task)) } } } }
    }
}

/// A row for each task that is `shown`, and the sum of `all`.
pub fn usage(shown: &[(Records, ShownTask)], all: &[&Task]) -> Markup {
    let all: Vec<_> = all.iter().filter_map(|task| task.usage.as_ref()).collect();
    html! {
        @if !all.is_empty() {
            section {
                h2 { "Usage" }
                table {
                    tr { th { "Task" } th { "Tokens in" } th { "Tokens out" } th { "Cost" } }
                    @for (_, task) in shown {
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

fn sums(usages: &[&Usage]) -> Markup {
    let read = usages.iter().map(|it| it.tokens_in());
    let written = usages.iter().map(|it| it.output_tokens);
    let cost = usages.iter().filter_map(|it| it.cost_usd).reduce(|sum, cost| sum + cost);
    html! {
        td { (indicatif::HumanCount(read.fold(0, u64::saturating_add))) }
        td { (indicatif::HumanCount(written.fold(0, u64::saturating_add))) }
        td { (cost.map_or("–".into(), words::dollars)) }
    }
}
