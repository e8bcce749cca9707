//! The page of `vx review` for rival tries: their figures side by side, and how two of them differ.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use anyhow::{Context, Result};
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::change::{Files, Places, Wanted, layout_switch};
use super::controls::{self, Button, look_button, with_code};
use super::document::{badge, checks_badge, prompt_card, target};
use super::scene::{MAX_AGE, Parts, Scene};
use crate::excerpt;
use crate::forum::markdown;
use crate::git::CommitId;
use crate::os::watch::Watch;
use crate::project::Project;
use crate::store::TaskId;
use crate::task::tries::Group;
use crate::task::work::diff::Diff;
use crate::task::work::proof;
use crate::task::work::tally::Tally;
use crate::task::{Kind, Records, Status, Task};

#[derive(Default)]
pub struct Page {
    looked: HashMap<TaskId, Try>,
    places: Places,
    files: Files,
}

struct Try {
    tally: Tally,
    diff: Option<Diff>,
    /// When its record last changed, and where its branch was.
    stamp: (Timestamp, Option<CommitId>),
    looked_at: Instant,
}

impl Page {
    pub fn draw(&mut self, scene: &Scene, watch: &mut Watch) -> Result<(Parts, Value)> {
        let first = scene.session.target(&scene.review.home)?;
        let (project, records) = (&first.project, first.records());
        watch.add(&project.store.tasks());
        let mut group =
            Group::of(&records, &first.task)?.context("it is not one of several tries")?;
        group.refresh()?;
        group.tries.iter().try_for_each(|task| self.look_at(project, task))?;
        let tries: Vec<_> = group.tries.iter().map(|task| &self.looked[&task.id]).collect();

        let with_work: Vec<_> =
            tries.iter().filter_map(|it| Some((&it.tally.task, it.diff?))).collect();
        let chosen = |id: Option<TaskId>, usual| {
            with_work.iter().find(|(task, _)| Some(task.id) == id).or(with_work.get(usual))
        };
        let both = chosen(scene.look.old_try, 0).zip(chosen(scene.look.new_try, 1));
        let (mut parts, mut places) = (Parts::default(), BTreeMap::new());
        let (mut comparison, mut sides) = (None, None);
        if let Some((&(old, old_diff), &(new, new_diff))) = both {
            let pair = new_diff.against(old_diff, &project.repo)?.trees();
            places = self.places.of_comments(scene, &project.repo, pair);
            let (look, read) = (scene.look.clone(), scene.session.rounds.read.clone());
            let comments = places.values().cloned().collect();
            let wanted = Wanted { trees: pair, earlier: None, look, read, comments };
            parts = self.files.parts(&project.repo, new, wanted)?;
            let side = |task: &Task, files, diff: Diff| json!({ "task": task.id, "files": files, "commit": diff.range.tip, "side": "new" });
            sides = Some(
                json!({ "old": side(old, pair[0], old_diff), "new": side(new, pair[1], new_diff) }),
            );
            let switch = |field: &str, label, on: TaskId| {
                html! {
                    span.faint { (label) }
                    span.switch id=(field) role="group" aria-label=(label) {
                        @for (task, _) in &with_work {
                            (look_button(task.name.as_str(), &json!({ field: task.id, "unfolded": [] }), task.id == on))
                        }
                    }
                }
            };
            comparison = Some(html! {
                div #bar { div.tools #tools {
                    (switch("old_try", "From", old.id)) (switch("new_try", "To", new.id)) (layout_switch(scene.look))
                } }
                div #files data-part {}
            });
        }
        let can_pick = group.is_undecided() && !group.tries.iter().any(Task::soldier_goes_on);
        let page = html! {
            div.change #change data-sides=[sides] {
                header #about {
                    h1 { "Tries of " (group.name) }
                    (prompt_card(&first.task.prompt, &html! {}))
                    div.tries #tries { @for one in &tries { (one.column(scene, can_pick)) } }
                }
                @if let Some(comparison) = comparison { (comparison) }
            }
        };
        parts.add("page", page);
        Ok((parts, json!({ "gives_orders": true, "name": group.name, "places": places })))
    }

    fn look_at(&mut self, project: &Project, task: &Task) -> Result<()> {
        let stamp = (task.updated_at, proof::tip(&project.repo, task)?);
        let holds = |it: &Try| it.stamp == stamp && it.looked_at.elapsed() < MAX_AGE;
        if !self.looked.get(&task.id).is_some_and(holds) {
            let diff = (task.kind == Kind::Mission).then(|| Diff::of(project, task).ok()).flatten();
            let tally = Tally::of(project, Records::of(project).show(task.clone()));
            self.looked.insert(task.id, Try { tally, diff, stamp, looked_at: Instant::now() });
        }
        Ok(())
    }
}

impl Try {
    fn column(&self, scene: &Scene, can_pick: bool) -> Markup {
        let tally @ Tally { task, size, .. } = &self.tally;
        let pick = Button::pick(task, self.diff.map(|diff| diff.range.tip));
        let said = task.attempt.output.as_deref().map(|said| excerpt::end(said.trim(), 2000));
        html! {
            article.card id={ "try-" (task.id) } aria-label=(task.name) data-forum-target=(target(task)) {
                h2 { (task.name) " " (badge(task)) " " (checks_badge(task)) }
                p.faint { (task.describe_agent()) }
                @if let Some(size) = size { p { (size.describe()) } }
                p { "It ran for " (tally.time()) @if let Some(usage) = &task.usage { " · " (usage.cost()) } }
                @if let Some(why) = task.state().reason().filter(|_| !task.status().is_success()) {
                    p.words { (with_code(&excerpt::start(&why, 500))) }
                }
                @if let Some(said) = said { blockquote.said { (markdown::render(&said)) } }
                @if can_pick && task.status() != Status::Struck { p { (pick) } }
                (controls::outcome(controls::outcome_for(&scene.outcomes, task)))
            }
        }
    }
}
