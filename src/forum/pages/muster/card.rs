//! A task's card: all that is needed to decide.

use maud::{Markup, html};

use super::buttons::Buttons;
use super::work_cache::WorkCache;
use crate::excerpt;
use crate::forum::markdown;
use crate::forum::orders::ShownWork;
use crate::forum::pages::controls::{self, with_code};
use crate::forum::pages::document::{age, badge, checks_badge, counts, target, tone};
use crate::forum::pages::scene::{Parts, Scene};
use crate::os::watch::Watch;
use crate::project::HarnessName;
use crate::task::work::radar::SharedFiles;
use crate::task::{Activity, DecisionKind, Records, ShownTask, State, Status, Task};
use crate::words::{self, counted};

const MAX_WORDS: usize = 8 << 10;
const MAX_FILES: usize = 50;
/// The end of a log that is shown.
const MAX_LOG: usize = 32 << 10;

pub struct Card<'a> {
    pub scene: &'a Scene<'a>,
    pub records: &'a Records,
    pub task: &'a ShownTask,
    pub work_cache: &'a WorkCache,
    /// All that are on the board.
    pub tasks: &'a [(Records, ShownTask)],
}

impl Card<'_> {
    pub fn draw(&self, parts: &mut Parts, watch: &mut Watch) -> Markup {
        let &Self { scene, task, work_cache, .. } = self;
        let outcome = controls::outcome_for(&scene.outcomes, task);
        let conflicts_with_base = work_cache.conflicts(task.id).any(|it| it.tasks.len() == 1);
        let shown_work = |other: &Task| {
            let work = work_cache
                .work(other.id)
                .filter(|it| !it.is_dirty && other.status() == Status::Done);
            work.map(|work| ShownWork { task: other.id, commit: work.tip })
        };
        let is_running_rival =
            |(_, it): &(_, ShownTask)| task.is_rival_of(it.id) && it.soldier_goes_on();
        let buttons = Buttons {
            task,
            work: work_cache.work(task.id),
            outcome,
            conflicts_with_base,
            needed: task.needs.iter().map(shown_work).collect(),
            has_running_rival: task.is_unpicked && self.tasks.iter().any(is_running_rival),
        };
        let shows_log = scene.look.logs.contains(&task.id);
        html! {
            article.(if task.fails_checks() { "bad" } else { tone(task.outward_status()) })
                aria-label=(task.name) data-forum-target=(target(task)) {
                (self.header())
                (self.situation())
                @if task.status() != Status::Struck { (self.words()) (self.warnings()) (self.details()) }
                div.choices id={ "choices-" (task.id) } {
                    (buttons.orders())
                    span.links {
                        @if let Some(group) = task.group().filter(|_| task.is_unpicked && task.status() != Status::Struck) {
                            button.quiet type="button" id={ "compare-" (task.id) } data-review=(group) { "Compare ↗" }
                        }
                        @if buttons.has_something_to_review() {
                            button.quiet type="button" id={ "review-" (task.id) } data-review=(task.id) { "Review ↗" }
                        }
                        button.quiet type="button" id={ "logs-" (task.id) } data-log=(task.id) aria-pressed=(shows_log) { "Log" }
                    }
                }
                (buttons.with_words())
                (controls::outcome(outcome))
                @if shows_log { (parts.add(format!("log-{}", task.id), self.log(watch))) }
            }
        }
    }

    fn header(&self) -> Markup {
        let task = self.task;
        let is_loose =
            !task.goes_on() && self.work_cache.work(task.id).is_some_and(|it| it.is_dirty);
        let active =
            (task.status() == Status::Running).then(|| self.records.log(task.id).last_activity());
        html! {
            header {
                h3 { (task.name) } (badge(task))
                @if let Some(phase) = task.phase { span.badge { (phase) } }
                @if task.needs_user_to_start() { span.badge.bad { "cannot start" } }
                (checks_badge(task))
                @if self.work_cache.conflicts(task.id).next().is_some() { span.badge.bad { "conflicts" } }
                @if is_loose { span.badge.warn { "uncommitted files" } }
                @if let Some(parent) = task.parent() { span.badge.note { "on " (parent.name) } }
                @if let Some(group) = task.group().filter(|_| task.is_unpicked) { span.badge.note { "try of " (group) } }
                @if let Some(other) = &task.internal.companion { span.badge.note { "with " (other.name) } }
                @if task.origin.is_some() { span.badge.note title=(task.checkout.display()) { "in " (self.records.key.repo()) } }
                span.faint {
                    (task.kind) " · " (task.describe_agent())
                    @if let Some(cost) = task.usage.as_ref().and_then(|it| it.cost_usd) { " · " (words::dollars(cost)) }
                }
                span.when { @if let Some(at) = active.flatten() { "active " (age(at)) } @else { (age(task.updated_at)) } }
            }
        }
    }

    /// Why it has its status, and what it is at.
    fn situation(&self) -> Markup {
        let task = self.task;
        let reason = match task.state() {
            State::Running(Activity::Paused { until, why }) => {
                Some(format!("Paused until {}: {why}", words::local_time(*until)))
            }
            // The question and the pull request have places of their own.
            State::Blocked { .. } | State::Shipped { .. } => None,
            State::Struck { .. } => task
                .state_before_strike()
                .reason()
                .filter(|_| task.outward_status() == Status::Landed),
            state => state.reason(),
        };
        let activity = task.activity.as_ref().filter(|_| !task.state().is_paused());
        html! {
            p.prompt.faint { (excerpt::start(task.prompt.lines().next().unwrap_or_default(), 200)) }
            @if let Some(reason) = reason { p.words { (with_code(&excerpt::start(&reason, 2000))) } }
            @if !task.needs.is_empty() && task.pr_url.is_none() { p.faint { "It cannot land alone: " code { (task.land_command()) } } }
            @if let Some(at) = task.resumes_at() { p { "It goes on by itself at " (words::local_time(at)) "." } }
            @if task.status() == Status::Running || activity.is_some() { p.activity { code { (activity.map_or("", String::as_str)) } } }
        }
    }

    /// The soldier's last message, and what it asks.
    fn words(&self) -> Markup {
        let (task, asked) = (self.task, self.task.open_decision());
        let is_current =
            !task.needs_supervisor() && !task.is_over_budget() && task.status() != Status::Landed;
        let message = task.attempt.output.as_deref().filter(|_| is_current).unwrap_or_default();
        let question = asked.and_then(|_| message.rfind("needs-decision:"));
        let message = excerpt::end(question.map_or(message, |at| &message[..at]).trim(), MAX_WORDS);
        html! {
            @if !message.is_empty() {
                blockquote.said {
                    @if task.attempt.harness == HarnessName::Shell { p.words { (message) } } @else { (markdown::render(&message)) }
                }
            }
            @match asked {
                Some(asked) if asked.kind == DecisionKind::Permission => {
                    p.question { "It asks to be allowed:" } pre { (asked.question) }
                }
                Some(asked) => p.words.question { (excerpt::start(&asked.question, MAX_WORDS)) },
                None => {},
            }
        }
    }

    fn warnings(&self) -> Markup {
        let (task, notes) = (self.task, &self.task.internal.soldier);
        let conflict = |conflict: &SharedFiles| {
            let mut others = self
                .tasks
                .iter()
                .filter(|(_, it)| it.id != task.id && conflict.tasks.contains(&it.id));
            html! {
                p.conflict {
                    "It conflicts with "
                    @if let Some((_, other)) = others.next() { b { (other.name) } } @else {
                        @if task.parent().is_some() { "its parent, " } @else { "its base, " } b { (task.parent_or_base()) } ","
                    }
                    " in " @for file in conflict.files.iter().take(20) { code { (file) } " " }
                }
            }
        };
        html! {
            @for each in self.work_cache.conflicts(task.id).take(5) { (conflict(each)) }
            @if !notes.refused_hosts.is_empty() { p.faint { "Its sandbox refused " (notes.refused_hosts.join(", ")) "." } }
            @for warning in &notes.warnings { p.faint { (with_code(warning)) } }
            @if let Some(url) = task.pr_url.as_ref().filter(|it| it.starts_with("http")) {
                p { a href=(url) { "Its pull request" } @if let Some(brief) = task.pull_request_in_brief() { " " (brief) } }
                @for detail in task.pull_request_news().iter().flat_map(|news| &news.details) { p.words.faint { (detail) } }
            }
        }
    }

    fn details(&self) -> Markup {
        let task = self.task;
        let fold = |name: &str, summary: Markup, content: Markup| {
            html! { details id={ (name) "-" (task.id) } { summary { (summary) } (content) } }
        };
        let work = self.work_cache.work(task.id).filter(|it| !it.files.is_empty());
        html! {
            div.folds id={ "folds-" (task.id) } {
                (fold("prompt", html! { "Prompt" }, html! { p.words { (excerpt::start(&task.prompt, MAX_WORDS)) } }))
                @if let Some(work) = work {
                    (fold(
                        "files",
                        html! { (counted(work.files.len(), "file")) " at " code { (work.tip.short()) } (counts(&work.files)) },
                        html! {
                            @for file in work.files.iter().take(MAX_FILES) { p.file { code { (file.path) } (counts([file])) } }
                            @if work.files.len() > MAX_FILES { p.faint { "The review has the others." } }
                        },
                    ))
                }
                @if let Some(checks) = task.checks.as_ref().filter(|_| !task.goes_on()) {
                    (fold("checks", html! { "Checks" }, html! {
                        p { (with_code(&checks.describe())) }
                        @if let Some(output) = &checks.output { pre { (console::strip_ansi_codes(output)) } }
                    }))
                }
            }
        }
    }

    fn log(&self, watch: &mut Watch) -> Markup {
        let (run, log) = (self.records.store.run(self.task.id), self.records.log(self.task.id));
        watch.add(run.path());
        let text = log.last_bytes(MAX_LOG).unwrap_or_else(|error| format!("{error:#}"));
        html! { pre.log tabindex="0" aria-label="Log" { (console::strip_ansi_codes(&text)) } }
    }
}
