//! The page of `vx review`: a mission's change, or a scout's report.

use std::path::PathBuf;

use anyhow::{Context, Result};
use maud::{Markup, html};
use serde_json::json;

use super::highlight::Languages;
use super::patch::{self, FilePatch, Hunk, Line};
use super::{age, badge, document, page_path, target, write_if_changed};
use crate::excerpt;
use crate::forum::markdown;
use crate::git::FileStat;
use crate::project::Project;
use crate::refusal::refusal;
use crate::store::{input, short_hash};
use crate::task::work::diff::Diff;
use crate::task::{Kind, Target, Task};
use crate::words::counted;

/// The most of one file's patch that is shown.
const MAX_FILE: Size = Size { lines: 10_000, bytes: 512 << 10 };
/// The most that a page shows.
const MAX_PAGE: Size = Size { lines: 25_000, bytes: 1 << 20 };
/// The browser lays out only the blocks of lines that are in view.
const LINES_PER_BLOCK: usize = 100;

struct Size {
    lines: usize,
    bytes: usize,
}

/// Writes the page into the project `here`, and gives its path.
pub fn write(here: &Project, Target { project, task }: &Target) -> Result<PathBuf> {
    let body = match task.kind {
        Kind::Mission => mission(project, task)?,
        Kind::Scout => scout(task)?,
    };
    let file = page_path(here, &format!("review-{}-{}", task.name.slug(), task.id.short()))?;
    write_if_changed(&file, &document(task.name.as_str(), Some("change"), &body))?;
    Ok(file)
}

fn heading(task: &Task) -> Markup {
    html! {
        h1 { (task.name) " " (badge(task.status())) }
        p.faint { (task.kind) " " (task.id.short()) " · " (task.describe_agent()) " · sent " (age(task.created_at)) }
        details.card open[task.prompt.len() < 600] {
            summary { "Prompt" }
            p.words { (excerpt::start(&task.prompt, 64 << 10)) }
            @for amendment in &task.amendments {
                p.words.amendment { (excerpt::start(&amendment.text, 4 << 10)) }
            }
        }
    }
}

fn scout(task: &Task) -> Result<Markup> {
    let report = task.attempt.report.as_deref().map(input::bytes).transpose()?.flatten();
    let report = report.with_context(|| {
        refusal!("{} is {} and has no report", task.name, task.status())
            .hint(format!("`{}` shows what it has done", task.command("log")))
    })?;
    let report = String::from_utf8_lossy(&report);
    Ok(html! {
        main data-forum-target=(target(task)) {
            (heading(task))
            article #report { (markdown::render(report.trim_start_matches('\u{feff}'))) }
        }
    })
}

fn mission(project: &Project, task: &Task) -> Result<Markup> {
    let (diff, repo) = (Diff::of(project, task)?, &project.repo);
    let (commits, stats, patch) = (diff.commits(repo)?, diff.files(repo)?, diff.patch(repo)?);
    let patch = String::from_utf8_lossy(&patch);
    let (languages, mut budget) = (Languages::load(), MAX_PAGE);
    let total = |count: fn(&FileStat) -> Option<u64>| stats.iter().filter_map(count).sum();
    Ok(html! {
        main.change data-forum-target=(target(task)) {
            header {
                (heading(task))
                @if !commits.is_empty() {
                    details.card open[commits.len() < 8] {
                        summary { (counted(commits.len(), "commit")) " for " (task.camp_base) }
                        @for commit in &commits {
                            p.commit title=(commit.message.trim()) { code { (commit.id.short()) } " " (commit.subject) }
                        }
                    }
                }
                @if diff.is_dirty { p.callout.warn { "Some of this is not committed yet." } }
            }
            nav aria-label="Files" {
                h2 { (counted(stats.len(), "file")) (counts(total(|it| it.added), total(|it| it.removed))) }
                @for stat in &stats {
                    @let (folder, name) = stat.path.rsplit_once('/').unwrap_or(("", &stat.path));
                    a href={ "#" (id_of(stat)) } title=(stat.path) {
                        span.path { (name) " " span.faint { (folder) } }
                        (file_counts(stat))
                    }
                }
            }
            div.files {
                @if stats.is_empty() { p.faint { "Nothing has changed yet." } }
                @for (stat, patch) in stats.iter().zip(patch::parse(&patch)) {
                    @let about = json!({ "task": task.id, "path": stat.path });
                    details.file id=(id_of(stat)) data-forum-target=(about) open {
                        summary { (file_title(stat, &patch)) }
                        @if let Some(why) = reason_to_omit(task, stat, &patch, &mut budget) {
                            p.omitted { (why) }
                        } @else {
                            @for part in &patch.hunks { (hunk(&languages, &stat.path, part)) }
                        }
                    }
                }
            }
        }
    })
}

/// By its path and not its place, so that a file stays folded when others come before it.
fn id_of(file: &FileStat) -> String {
    format!("file-{}", short_hash(&file.path))
}

fn counts(added: u64, removed: u64) -> Markup {
    html! {
        span.counts {
            @if added > 0 { ins { "+" (added) } }
            @if removed > 0 { del { "−" (removed) } }
        }
    }
}

fn file_counts(stat: &FileStat) -> Markup {
    counts(stat.added.unwrap_or_default(), stat.removed.unwrap_or_default())
}

fn file_title(stat: &FileStat, patch: &FilePatch) -> Markup {
    html! {
        span.path {
            @if let Some(old) = &stat.renamed_from { span.faint { (old) " → " } }
            (stat.path)
        }
        @match (patch.is_new, patch.is_deleted) {
            (true, true) => span.badge { "type changed" },
            (true, false) => span.badge.good { "new" },
            (false, true) => span.badge.bad { "deleted" },
            (false, false) => {},
        }
        @if stat.renamed_from.is_some() { span.badge.note { "renamed" } }
        @if let Some(mode) = patch.new_mode { span.badge { "mode " (mode) } }
        (file_counts(stat))
    }
}

/// Why a file's lines are not shown. If they are, they are taken from `budget`.
fn reason_to_omit(
    task: &Task,
    stat: &FileStat,
    patch: &FilePatch,
    budget: &mut Size,
) -> Option<String> {
    let lines: usize = patch.hunks.iter().map(|hunk| hunk.lines.len()).sum();
    let exceeds = |size: &Size| lines > size.lines || patch.bytes > size.bytes;
    let elsewhere = format!(
        "{}, {} kB. {} prints it.",
        counted(lines, "line"),
        patch.bytes.div_ceil(1000),
        task.command("diff")
    );
    if stat.added.is_none() {
        Some("Binary file.".into())
    } else if lines == 0 {
        Some(
            if patch.is_new || patch.is_deleted {
                "Empty file."
            } else {
                "Its content is unchanged."
            }
            .into(),
        )
    } else if exceeds(&MAX_FILE) {
        Some(format!("Too large to show: {elsewhere}"))
    } else if exceeds(budget) {
        Some(format!("This page has no room left for it: {elsewhere}"))
    } else {
        *budget = Size { lines: budget.lines - lines, bytes: budget.bytes - patch.bytes };
        None
    }
}

fn hunk(languages: &Languages, path: &str, hunk: &Hunk) -> Markup {
    let (mut old, mut new) = (languages.highlighter(path), languages.highlighter(path));
    let has_removals = hunk.lines.iter().any(|line| line.new.is_none());
    let mut row = |line: &Line| {
        let before = (has_removals && line.old.is_some()).then(|| old.line(line.text));
        let code = line.new.map(|_| new.line(line.text)).or(before).unwrap_or_default();
        html! {
            div.line.added[line.old.is_none()].removed[line.new.is_none()].unended[line.lacks_newline] {
                i data-old=[line.old] data-new=[line.new] {}
                code { (code) }
            }
        }
    };
    let starts_at_top = hunk.lines.first().is_some_and(|line| line.old.max(line.new) == Some(1));
    html! {
        div.hunk data-forum-ignore {
            @if !starts_at_top { div.gap { (hunk.heading) } }
            @for block in hunk.lines.chunks(LINES_PER_BLOCK) {
                div.block style={ "--lines:" (block.len()) } { @for line in block { (row(line)) } }
            }
        }
    }
}
