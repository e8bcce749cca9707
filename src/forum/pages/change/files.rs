//! The files of a change, with the list that leads to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use anyhow::Result;
use maud::{Markup, html};
use serde_json::json;

use super::lines::{Table, mixes_line_ends};
use super::patch::{self, FilePatch};
use crate::forum::pages::document::counts;
use crate::forum::pages::scene::{Look, Parts};
use crate::forum::rounds::{self, Lines, Side};
use crate::git::{FileStat, Repo, TreeId};
use crate::store::short_hash;
use crate::task::Task;
use crate::words::counted;

/// The most of one file's patch that is shown.
const MAX_FILE: Size = Size { lines: 10_000, bytes: 512 << 10 };
/// The most that a page shows.
const MAX_PAGE: Size = Size { lines: 25_000, bytes: 1 << 20 };

const GENERATED_ENDINGS: [&str; 10] = [
    "-lock.json",
    "-lock.yaml",
    "-shrinkwrap.json",
    ".css.map",
    ".js.map",
    ".lock",
    ".min.css",
    ".min.js",
    ".pb.go",
    "go.sum",
];
/// In one of a file's first lines.
const GENERATED_SIGNS: [&str; 2] = [concat!("@", "generated"), "DO NOT EDIT"];

struct Size {
    lines: usize,
    bytes: usize,
}

/// All that decides how the files look.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub trees: [TreeId; 2],
    /// The files as the general last saw them, if what is new since is to be marked.
    pub earlier: Option<TreeId>,
    pub look: Look,
    pub read: BTreeMap<String, String>,
    pub comments: Vec<Lines>,
}

/// Colouring takes most of the time, so each file's lines are kept while they stay the same.
#[derive(Default)]
pub struct Files {
    drawn: Option<(Wanted, Parts)>,
    tables: HashMap<u64, Rc<str>>,
}

impl Files {
    /// Among them is the part `files`.
    pub fn parts(&mut self, repo: &Repo, task: &Task, wanted: Wanted) -> Result<Parts> {
        let parts = match self.drawn.take() {
            Some((drawn, parts)) if drawn == wanted => parts,
            _ => self.draw(repo, task, &wanted)?,
        };
        Ok(self.drawn.insert((wanted, parts)).1.clone())
    }

    fn draw(&mut self, repo: &Repo, task: &Task, wanted: &Wanted) -> Result<Parts> {
        let [from, to] = wanted.trees;
        let (stats, patch) = (repo.stat(from, to)?, repo.patch(from, to)?);
        let patch = String::from_utf8_lossy(&patch);
        let (mut parts, mut budget, kept) =
            (Parts::default(), MAX_PAGE, std::mem::take(&mut self.tables));
        let (mut index, mut sections) = (Vec::new(), Vec::new());
        for (stat, patch) in stats.iter().zip(patch::parse(&patch)) {
            let file = File::new(repo, stat, patch, wanted);
            let lines = if file.is_generated && !wanted.look.opened.contains(&stat.path) {
                html! { p.omitted data-lazy { "Loading…" } }
            } else if let Some(why) = file.reason_to_omit(task, &mut budget) {
                html! { p.omitted { (why) } }
            } else {
                let (table, mut hasher) = (file.table(), DefaultHasher::new());
                (&table, file.patch.blobs).hash(&mut hasher);
                let draw = || table.draw(&file.patch, &file.contents).0.into();
                let drawn = kept.get(&hasher.finish()).cloned().unwrap_or_else(draw);
                self.tables.insert(hasher.finish(), drawn.clone());
                parts.add_drawn(format!("lines-{}", file.id), drawn)
            };
            index.push(file.link());
            sections.push(file.section(task, &lines));
        }
        let files = html! {
            nav aria-label="Files" {
                h2 { (counted(stats.len(), "file")) (counts(&stats)) }
                @for link in index { (link) }
            }
            div.files #sections {
                @if stats.is_empty() { p.faint { "Nothing has changed." } }
                @for section in sections { (section) }
            }
        };
        parts.add("files", files);
        Ok(parts)
    }
}

struct File<'a> {
    stat: &'a FileStat,
    patch: FilePatch<'a>,
    wanted: &'a Wanted,
    /// By its path and not its place, so that a file stays folded when others come before it.
    id: String,
    /// As it is on the new side, if that is text.
    contents: String,
    /// As the general last saw it, if it has changed since.
    earlier: Option<String>,
    is_generated: bool,
}

impl<'a> File<'a> {
    fn new(repo: &Repo, stat: &'a FileStat, patch: FilePatch<'a>, wanted: &'a Wanted) -> Self {
        let name = &stat.path;
        let text = |bytes: Option<Vec<u8>>| {
            String::from_utf8_lossy(&bytes.filter(|_| stat.added.is_some()).unwrap_or_default())
                .into_owned()
        };
        let now = repo.file_in(wanted.trees[1], name);
        let earlier = wanted.earlier.map(|tree| repo.file_in(tree, name)).filter(|it| *it != now);
        let contents = text(now);
        let is_generated = GENERATED_ENDINGS.iter().any(|it| name.ends_with(it))
            || contents
                .lines()
                .take(5)
                .any(|line| GENERATED_SIGNS.iter().any(|it| line.contains(it)))
            || repo.is_marked_generated(name);
        Self {
            id: format!("file-{}", short_hash(name)),
            stat,
            patch,
            wanted,
            contents,
            earlier: earlier.map(text),
            is_generated,
        }
    }

    /// It changes with the file, whatever that is compared with.
    fn version(&self) -> String {
        let blob = self.patch.blobs.split("..").nth(1).unwrap_or_default();
        short_hash([blob, self.patch.new_mode.unwrap_or_default()].concat())
    }

    fn is_read(&self) -> bool {
        self.wanted.read.get(&self.stat.path) == Some(&self.version())
    }

    fn table(&self) -> Table<'_> {
        let (Wanted { look, comments, .. }, path) = (self.wanted, &self.stat.path);
        let unfolded =
            look.unfolded.iter().filter(|it| it.0 == *path).map(|&(_, first, last)| (first, last));
        let is_in_a_hunk = |number| {
            self.patch.hunks.iter().flat_map(|it| &it.lines).any(|it| it.new == Some(number))
        };
        let commented = comments.iter().filter(|it| it.path == *path && it.side == Side::New);
        let commented = commented.filter_map(|it| it.line.zip(it.end_line));
        Table {
            path,
            is_split: look.split && !self.patch.is_new && !self.patch.is_deleted,
            unfolded: unfolded.chain(commented.filter(|&(_, last)| !is_in_a_hunk(last))).collect(),
            fresh: self
                .earlier
                .as_ref()
                .map_or_else(BTreeSet::new, |it| rounds::changed_lines(it, &self.contents)),
        }
    }

    fn link(&self) -> Markup {
        let path = &self.stat.path;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        html! {
            a.read[self.is_read()].fresh[self.earlier.is_some()] id={ "to-" (self.id) } href={ "#" (self.id) } title=(path) {
                span.path { (name) " " span.faint { (folder) } }
                (counts([self.stat]))
            }
        }
    }

    fn section(&self, task: &Task, lines: &Markup) -> Markup {
        let FileStat { path, renamed_from, .. } = self.stat;
        let mut about = json!({ "task": task.id, "path": path });
        if let Some(old) = renamed_from {
            about["old_path"] = json!(old);
        }
        html! {
            details.file id=(self.id) data-forum-target=(about) data-version={ (self.version()) (self.is_read()) }
                open[!self.is_read() && (!self.is_generated || self.wanted.look.opened.contains(path))] {
                summary {
                    span.path { @if let Some(old) = renamed_from { span.faint { (old) " → " } } (path) }
                    (self.badges())
                    (counts([self.stat]))
                    button.quiet type="button" data-comment title="Comment on the whole file" { "Comment" }
                    button.quiet.tick type="button" role="checkbox" aria-checked=(self.is_read()) data-read=(self.version()) { "Read" }
                }
                (lines)
            }
        }
    }

    fn badges(&self) -> Markup {
        let patch = &self.patch;
        let mode = |mode| match mode {
            "100755" => "executable",
            "100644" => "not executable",
            other => other,
        };
        html! {
            @match (patch.is_new, patch.is_deleted) {
                (true, true) => span.badge { "type changed" },
                (true, false) => span.badge.good { "new" },
                (false, true) => span.badge.bad { "deleted" },
                (false, false) => {},
            }
            @if self.stat.renamed_from.is_some() { span.badge.note { "renamed" } }
            @if let Some((old, new)) = patch.old_mode.zip(patch.new_mode) { span.badge.warn { (mode(old)) " → " (mode(new)) } }
            @if mixes_line_ends(patch) { span.badge.warn { "line ends differ" } }
            @if self.is_generated { span.badge { "generated" } }
            @if self.earlier.is_some() { span.badge.note { "changed since you sent" } }
        }
    }

    /// Why its lines are not shown. If they are, they are taken from `budget`.
    fn reason_to_omit(&self, task: &Task, budget: &mut Size) -> Option<String> {
        let patch = &self.patch;
        let lines: usize = patch.hunks.iter().map(|hunk| hunk.lines.len()).sum();
        let exceeds = |size: &Size| lines > size.lines || patch.bytes > size.bytes;
        let elsewhere = format!(
            "{}, {} kB. {} prints it.",
            counted(lines, "line"),
            patch.bytes.div_ceil(1000),
            task.command("diff")
        );
        if self.stat.added.is_none() {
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
}
