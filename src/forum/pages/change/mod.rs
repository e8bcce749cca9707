//! The page of `vx review`: a mission's change, or a scout's report.
//!
//! A tab stays at the version that it has shown, and says when there is a newer one. So what the general
//! approves is what they have seen.

mod files;
mod highlight;
mod lines;
mod patch;
mod places;

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Context, Result};
use maud::{Markup, html};
use serde_json::{Value, json};

pub(super) use self::files::{Files, Wanted};
pub(super) use self::places::Places;
use super::controls::{self, Button, look_button, with_code};
use super::document::{age, badge, checks_badge, prompt_card, target};
use super::scene::{Look, MAX_AGE, Parts, Scene};
use crate::excerpt;
use crate::forum::markdown;
use crate::forum::orders::Action;
use crate::forum::rounds::Version;
use crate::git::{Repo, TreeId};
use crate::os::watch::Watch;
use crate::project::HarnessName;
use crate::refusal::refusal;
use crate::store::input;
use crate::task::work::diff::Diff;
use crate::task::work::proof;
use crate::task::{Kind, ShownTask, Status, Target, Task};
use crate::words::counted;

#[derive(Default)]
pub struct Page {
    first_shown: Option<Version>,
    /// With when it was read, and the task's epoch then.
    newest: Option<(Version, Instant, u32)>,
    /// For the version last sent and the one shown, the files of the first beside the second.
    earlier: HashMap<[Version; 2], Option<TreeId>>,
    places: Places,
    files: Files,
}

pub fn require_work(target: &Target) -> Result<()> {
    match target.task.kind {
        Kind::Mission => Version::newest(target).map(drop),
        Kind::Scout => report(&target.task).map(drop),
    }
}

fn report(task: &Task) -> Result<String> {
    let report = task.attempt.report.as_deref().map(input::bytes).transpose()?.flatten();
    let report = report.with_context(|| {
        refusal!("{} is {} and has no report", task.name, task.status())
            .hint(format!("`{}` shows what it has done", task.command("log")))
    })?;
    Ok(String::from_utf8_lossy(&report).trim_start_matches('\u{feff}').to_owned())
}

impl Page {
    pub fn draw(&mut self, scene: &Scene, watch: &mut Watch) -> Result<(Parts, Value)> {
        let target = scene.session.target(&scene.review.home)?;
        watch.add(&target.project.store.tasks());
        scene.review.collect_answer(scene.session, &target.task)?;
        let task = target.records().show(target.task.clone());
        let (parts, mut facts) = match task.kind {
            Kind::Mission => self.mission(scene, &target, &task)?,
            Kind::Scout => (scout(scene, &task)?, json!({})),
        };
        facts["task"] = json!(task.id);
        facts["name"] = json!(task.name);
        facts["takes_comments"] =
            json!(task.attempt.harness != HarnessName::Shell && task.camp_path.is_some());
        facts["awaits_soldier"] = json!(scene.session.rounds.unanswered.is_some());
        Ok((parts, facts))
    }

    fn newest(&mut self, target @ Target { project, task }: &Target) -> Result<Version> {
        let (tip, epoch) = (proof::tip(&project.repo, task)?, task.internal.epoch);
        let holds = |&(version, at, its): &(Version, Instant, u32)| {
            its == epoch && tip.is_none_or(|it| it == version.tip) && at.elapsed() < MAX_AGE
        };
        let known = self.newest.filter(holds);
        let newest = known
            .map_or_else(|| Version::newest(target).map(|it| (it, Instant::now(), epoch)), Ok)?;
        Ok(self.newest.insert(newest).0)
    }

    fn mission(
        &mut self,
        scene: &Scene,
        target: &Target,
        task: &ShownTask,
    ) -> Result<(Parts, Value)> {
        let (repo, rounds) = (&target.project.repo, &scene.session.rounds);
        let newest = self.newest(target)?;
        let shown = scene.look.version.unwrap_or(*self.first_shown.get_or_insert(newest));
        let earlier = rounds.last_sent.filter(|it| it.files != shown.files).and_then(|last| {
            let files = self
                .earlier
                .entry([last, shown])
                .or_insert_with(|| last.files_beside(shown, repo).ok());
            Some((last, files.filter(|&it| it != shown.files)?))
        });
        let since = earlier.filter(|_| scene.look.since);
        let trees =
            [since.map_or_else(|| repo.tree_of(shown.start), |(_, files)| Ok(files))?, shown.files];

        let places = self.places.of_comments(scene, repo, trees);
        let wanted = Wanted {
            trees,
            earlier: earlier.filter(|_| since.is_none()).map(|(_, files)| files),
            look: scene.look.clone(),
            read: rounds.read.clone(),
            comments: places.values().cloned().collect(),
        };
        let mut parts = self.files.parts(repo, task, wanted)?;
        let news = shown.news_in(newest, repo, task);
        // A comment on the old side of that comparison is one on the soldier's earlier work.
        let sides = json!({
            "old": { "files": trees[0], "commit": since.map_or(shown, |(last, _)| last).tip, "side": since.map_or("old", |_| "new") },
            "new": { "files": shown.files, "commit": shown.tip, "side": "new" },
        });
        let diff = shown.diff(repo)?;
        let bar = Bar {
            scene,
            task,
            shown,
            newest,
            news: news.as_deref(),
            has_earlier: earlier.is_some(),
            is_dirty: diff.is_dirty,
        };
        let page = html! {
            div.change #change data-forum-target=(self::target(task)) data-sides=(sides) {
                header #about { (heading(task)) (commits(repo, task, &diff)?) }
                (bar.draw())
                div #files data-part {}
            }
        };
        parts.add("page", page);
        Ok((parts, json!({ "gives_orders": true, "shown": shown, "news": news, "places": places })))
    }
}

/// What stays in view above the files.
struct Bar<'a> {
    scene: &'a Scene<'a>,
    task: &'a ShownTask,
    shown: Version,
    newest: Version,
    news: Option<&'a str>,
    has_earlier: bool,
    is_dirty: bool,
}

impl Bar<'_> {
    fn draw(&self) -> Markup {
        let &Self { scene, task, shown, newest, news, .. } = self;
        let look = scene.look;
        let can_land = task.status() == Status::Done
            && task.phase.is_none()
            && task.needs.is_empty()
            && task.open_pull_request().is_none();
        html! {
            div #bar {
                div.tools #tools {
                    (layout_switch(look))
                    @if self.has_earlier {
                        span.switch #scope role="group" aria-label="Changes" {
                            (look_button("All changes", &json!({ "since": false }), !look.since))
                            (look_button("Since you last sent", &json!({ "since": true }), look.since))
                        }
                    }
                    span.faint #at { "at " code { (shown.tip.short()) } @if self.is_dirty { ", with uncommitted files" } }
                    @if can_land && !self.is_dirty {
                        (Button::new("Approve and land", Some(task.id), Action::Land { commit: shown.tip, with: Vec::new() }).primary())
                    }
                }
                @if let Some(news) = news {
                    p.callout.warn #news role="alert" {
                        span { "It has changed since this was shown: " (news) "." }
                        button type="button" data-look=(json!({ "version": newest, "unfolded": [] })) { "Show the newest" }
                    }
                }
                (controls::outcome(controls::outcome_for(&scene.outcomes, task)))
            }
        }
    }
}

pub(super) fn layout_switch(look: &Look) -> Markup {
    html! {
        span.switch #layout role="group" aria-label="Layout" {
            (look_button("Unified", &json!({ "split": false }), !look.split))
            (look_button("Side by side", &json!({ "split": true }), look.split))
        }
    }
}

fn heading(task: &ShownTask) -> Markup {
    let amendments = html! {
        @if !task.amendments.is_empty() {
            details #amendments {
                summary { (counted(task.amendments.len(), "later message")) }
                @for amendment in &task.amendments { p.words.amendment { (excerpt::start(&amendment.text, 4 << 10)) } }
            }
        }
    };
    html! {
        h1 { (task.name) " " (badge(task)) " " (checks_badge(task)) }
        p.faint.facts {
            (task.kind) " " (task.id.short()) " · " (task.describe_agent()) " · sent " (age(task.created_at))
            @if let Some(doing) = task.doing() { " · " (with_code(&doing)) }
        }
        (prompt_card(&task.prompt, &amendments))
    }
}

fn commits(repo: &Repo, task: &Task, diff: &Diff) -> Result<Markup> {
    let commits = diff.commits(repo)?;
    Ok(html! {
        @if !commits.is_empty() {
            details.card #commits open[commits.len() < 8] {
                summary { (counted(commits.len(), "commit")) " for " (task.camp_base) @if let Some(parent) = task.parent() { ", on top of " (parent.name) } }
                @for commit in &commits {
                    p.commit title=(commit.message.trim()) { code { (commit.id.short()) } " " (commit.subject) }
                }
            }
        }
    })
}

fn scout(scene: &Scene, task: &ShownTask) -> Result<Parts> {
    let mut parts = Parts::default();
    let page = html! {
        div.report data-forum-target=(target(task)) {
            (heading(task))
            (controls::outcome(controls::outcome_for(&scene.outcomes, task)))
            (parts.add("report", markdown::render(&report(task)?)))
        }
    };
    parts.add("page", page);
    Ok(parts)
}
