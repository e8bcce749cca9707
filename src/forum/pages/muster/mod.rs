//! The muster: the board of a project's tasks, drawn from their records.

mod buttons;
mod card;
mod overview;
mod work_cache;

use std::cmp::Reverse;

use anyhow::Result;
use maud::{Markup, html};
use serde_json::{Value, json};

use self::card::Card;
use self::work_cache::WorkCache;
use super::controls::{self, Button, with_code};
use super::document::age;
use super::scene::{Parts, Scene};
use crate::excerpt;
use crate::forum::orders::{Action, CardId, Shape};
use crate::os::watch::Watch;
use crate::project::Project;
use crate::project::models::Models;
use crate::store::atomic;
use crate::task::pending_decisions::{self, PendingDecision};
use crate::task::storage::lookup;
use crate::task::{Kind, Records, ShownTask, Status, Task, Viewer};

/// Of tasks that are struck, only so many of the latest are shown.
const MAX_STRUCK: usize = 20;

#[derive(Default)]
pub struct Board {
    work_cache: WorkCache,
}

/// Where a task's card goes, in the order of the page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Asking,
    Done,
    Stuck,
    UnderWay,
    Finished,
}

impl Group {
    fn of(task: &ShownTask) -> Self {
        match task.status() {
            Status::Blocked => Self::Asking,
            _ if task.needs_user_to_start() => Self::Stuck,
            _ if task.goes_on() || task.phase.is_some() => Self::UnderWay,
            Status::Done => Self::Done,
            Status::Shipped if task.needs_somebody() => Self::Stuck,
            Status::Shipped | Status::Landed | Status::Struck => Self::Finished,
            _ => Self::Stuck,
        }
    }
}

impl Board {
    pub fn draw(&mut self, scene: &Scene, watch: &mut Watch) -> Result<(Parts, Value)> {
        let project = scene.session.project(&scene.review.home)?;
        for folder in [project.store.tasks(), project.store.pending_decisions()] {
            atomic::make_folder(&folder)?;
            watch.add(&folder);
        }
        let listing = lookup::list_tasks(&Records::of(&project), true)?;
        let decisions = pending_decisions::list(&project.store)?;
        let everything: Vec<_> = listing.found.iter().map(|(_, task)| task).collect();
        let mut viewer = Viewer::default();
        let show = |(records, task): &(Records, Task)| {
            (records.clone(), viewer.show(records, task.clone()))
        };
        let tasks: Vec<_> = recent(&listing.found).map(show).collect();
        self.work_cache.update(&tasks, watch);

        let mut parts = Parts::default();
        let mut cards = Vec::new();
        for (records, task) in &tasks {
            let card = Card { scene, records, task, work_cache: &self.work_cache, tasks: &tasks };
            let content = card.draw(&mut parts, watch);
            cards.push((
                Group::of(task),
                task.updated_at,
                parts.add(CardId::Task(task.id), content),
            ));
        }
        cards.sort_by_key(|&(group, at, _)| {
            (group, (group == Group::Finished).then_some(Reverse(at)))
        });
        let of = |groups: &'static [Group]| {
            cards.iter().filter(|it| groups.contains(&it.0)).map(|it| it.2.clone())
        };
        let asked = decisions
            .found
            .iter()
            .map(|it| parts.add(CardId::Decision(it.id.clone()), decision(scene, it)));
        let waiting: Vec<_> =
            of(&[Group::Asking]).chain(asked).chain(of(&[Group::Done, Group::Stuck])).collect();

        let settings = project.settings().err();
        let errors = listing.damaged.iter().chain(&decisions.damaged).chain(&settings);
        let errors = errors.map(|error| format!("{error:#}")).chain(self.work_cache.errors());
        let page = html! {
            h1 { "Muster" }
            (tally(&everything, waiting.len()))
            @if !scene.can_act {
                p.callout.warn { (with_code("The server was restarted, so buttons ask the commander. After `vx muster` they act at once again.")) }
            }
            @for error in errors { p.callout.bad { (with_code(&error)) } }
            (parts.add(CardId::Dispatch, dispatch(scene, &project)))
            @if tasks.is_empty() && waiting.is_empty() { p.card.faint { "No tasks yet. Send a soldier here, or ask your commander to." } }
            (section("attention", "Needs you", waiting.iter().cloned()))
            (section("under-way", "Under way", of(&[Group::UnderWay])))
            (section("finished", "Finished", of(&[Group::Finished])))
            (parts.add("timeline", overview::timeline(&tasks)))
            (parts.add("usage", overview::usage(&tasks, &everything)))
        };
        parts.add("page", page);
        Ok((parts, json!({ "waiting": waiting.len(), "gives_orders": true })))
    }
}

/// Oldest first.
fn recent(tasks: &[(Records, Task)]) -> impl Iterator<Item = &(Records, Task)> {
    let struck_at = |task: &Task| (task.status() == Status::Struck).then_some(task.updated_at);
    let mut times: Vec<_> = tasks.iter().filter_map(|(_, task)| struck_at(task)).collect();
    times.sort();
    let last_hidden = times.into_iter().rev().nth(MAX_STRUCK);
    tasks.iter().filter(move |(_, task)| struck_at(task).is_none_or(|at| Some(at) > last_hidden))
}

fn tally(tasks: &[&Task], waiting: usize) -> Markup {
    let count = |status| {
        tasks.iter().filter(|it| it.outward_status() == status && !it.needs_user_to_start()).count()
    };
    let counts = [
        ("warn", waiting, "waiting for you"),
        ("note", count(Status::Running), "running"),
        ("", count(Status::Pending), "pending"),
        ("good", count(Status::Shipped), "shipped"),
        ("good", count(Status::Landed), "landed"),
    ];
    html! {
        p #tally {
            @for (tone, count, what) in counts {
                @if count > 0 { span.(tone) { b { (count) } " " (what) } }
            }
        }
    }
}

/// It is there with no cards too, so that the one under the pointer can stay in it.
fn section(id: &str, title: &str, cards: impl Iterator<Item = Markup>) -> Markup {
    html! { section.cards id=(id) { h2 { (title) } div.rows id={ (id) "-cards" } { @for card in cards { (card) } } } }
}

fn dispatch(scene: &Scene, project: &Project) -> Markup {
    let models = Models::load(&project.home, &project.checkout());
    let [text, name, profile] = [const { String::new() }; 3];
    let action =
        Action::Dispatch { text, kind: Kind::Mission, name, profile, shape: Shape::default() };
    html! {
        details #send-a-soldier {
            summary { "Send a soldier" }
            div.speak {
                textarea #words-dispatch rows="3" aria-label="Prompt" placeholder="What is it to do?" {}
                select #dispatch-kind name="kind" aria-label="Kind" {
                    option value="mission" { "Mission" } option value="scout" { "Scout" }
                }
                select #dispatch-profile name="profile" aria-label="Profile" {
                    option value="" { "Default profile" }
                    @for name in models.iter().flat_map(Models::names) { option value=(name) { (name) } }
                }
                input #dispatch-name name="name" aria-label="Name" placeholder="Name (optional)";
                (Button::new("Dispatch", None, action).needing_words("text").primary())
                details #dispatch-more {
                    summary { "More" }
                    @for (field, label, example) in [
                        ("base", "Base", "a branch, or a mission to build on"),
                        ("from", "From", "a tag or a commit"),
                        ("with", "With", "a mission of any project"),
                        ("branch", "Push as", "feature/login"),
                        ("tries", "Tries", "2 or more rivals"),
                    ] {
                        label { (label) input id={ "dispatch-" (field) } name=(field) placeholder=(example); }
                    }
                    label {
                        "Your changes"
                        select #dispatch-with-changes name="with_changes" {
                            option value="" { "Stay here" } option value="true" { "Go along" }
                        }
                    }
                }
            }
            (controls::outcome(scene.outcomes.get(&CardId::Dispatch)))
        }
    }
}

fn decision(scene: &Scene, decision: &PendingDecision) -> Markup {
    let PendingDecision { id, text, options, recommend, created_at, .. } = decision;
    let settle = |label, answer: &str| {
        Button::new(label, None, Action::Settle { decision: id.clone(), answer: answer.into() })
    };
    html! {
        article.warn data-forum-target=(json!({ "decision": id })) aria-label="The commander asks" {
            header { h3 { "The commander asks" } span.badge.warn { "decision" } (age(*created_at)) }
            p.words.question { (excerpt::start(text, 2000)) }
            div.choices {
                @for option in options { (settle(option, option)) }
                @if let Some(option) = recommend { span.faint { "Recommended: " (option) } }
            }
            div.speak {
                textarea id={ "words-" (id) } rows="1" aria-label="Your answer" placeholder="Your own answer" {}
                (settle("Answer", "").needing_words("answer"))
            }
            (controls::outcome(scene.outcomes.get(&CardId::Decision(id.clone()))))
        }
    }
}
