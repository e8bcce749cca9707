//! What the general can order for a task as it stands.

use maud::{Markup, html};

use super::work_cache::Work;
use crate::forum::orders::{Action, Outcome, ShownWork, Stage};
use crate::forum::pages::controls::Button;
use crate::project::HarnessName;
use crate::task::{CheckState, Decision, DecisionKind, Kind, ShownTask, State, Status, Timing};
use crate::words::counted;

pub struct Buttons<'a> {
    pub task: &'a ShownTask,
    pub work: Option<&'a Work>,
    pub outcome: Option<&'a Outcome>,
    pub conflicts_with_base: bool,
    /// The work of each mission that it needs, if all are on the board and ready to land.
    pub needed: Option<Vec<ShownWork>>,
    /// Whether a rival of its has yet to stop.
    pub has_running_rival: bool,
}

impl<'a> Buttons<'a> {
    fn button(&self, label: &'a str, action: Action) -> Button<'a> {
        Button::new(label, Some(self.task.id), action)
    }

    fn is_script(&self) -> bool {
        self.task.attempt.harness == HarnessName::Shell
    }

    /// Whether a command is at work on it, so that only Stop makes sense.
    fn is_busy(&self) -> bool {
        self.task.phase.is_some() && !self.task.needs_supervisor()
    }

    pub fn has_something_to_review(&self) -> bool {
        match self.task.kind {
            Kind::Mission => {
                self.work.is_some_and(|it| !it.files.is_empty())
                    || self.task.outward_status() == Status::Landed
            }
            Kind::Scout => self.task.attempt.report.as_ref().is_some_and(|it| it.exists()),
        }
    }

    pub fn orders(&self) -> Markup {
        let task = self.task;
        let buttons = match (task.open_decision(), task.status()) {
            (Some(decision), _) => self.answers(decision),
            _ if task.goes_on() || self.is_busy() => vec![self.button("Stop", Action::Stop)],
            (_, Status::Struck) if task.shelved.is_empty() => Vec::new(),
            (_, Status::Struck) => {
                let is_undo = task.outward_status() == Status::Struck
                    && self.outcome.is_some_and(|it| it.stage == Stage::Done);
                vec![self.button(if is_undo { "Undo" } else { "Restore" }, Action::Restore)]
            }
            (_, Status::Done) if task.is_unpicked && task.pr_url.is_none() => {
                let pick = Button::pick(task, self.work.map(|work| work.tip));
                (!self.has_running_rival)
                    .then_some(pick)
                    .into_iter()
                    .chain([self.clear_away()])
                    .collect()
            }
            (_, Status::Done) => self.for_work().into_iter().chain([self.clear_away()]).collect(),
            (_, Status::Landed | Status::Shipped) => vec![self.button("Strike", Action::Strike)],
            (_, status) => {
                let resume =
                    status.is_resumable().then(|| self.button("Resume", Action::Resume).primary());
                resume
                    .into_iter()
                    .chain([self.button("Ask the commander", Action::Explain), self.clear_away()])
                    .collect()
            }
        };
        html! { @for button in buttons { (button) } }
    }

    fn answers(&self, decision: &'a Decision) -> Vec<Button<'a>> {
        let request = || decision.id();
        let answer = |label, answer: &str| {
            self.button(label, Action::Decide { request: request(), answer: answer.into() })
        };
        let dismiss = |label| self.button(label, Action::Dismiss { request: request() });
        match decision.kind {
            DecisionKind::Permission => vec![
                answer("Allow", "allow").primary(),
                answer("Always", "always"),
                self.button("Stop", Action::Stop),
            ],
            DecisionKind::Budget => {
                vec![answer("Grant as much again", "more").primary(), dismiss("Keep what it has")]
            }
            DecisionKind::Question => {
                let options = decision.options.iter().map(|option| answer(option, option));
                options.chain([dismiss("Leave unanswered")]).collect()
            }
        }
    }

    /// For a mission that is done.
    fn for_work(&self) -> Vec<Button<'a>> {
        let (task, Some(work)) = (self.task, self.work) else { return Vec::new() };
        let (commit, base) = (work.tip, &task.camp_base);
        let has_passed = task.checks.as_ref().is_some_and(|it| it.state == CheckState::Passed);
        let verify = (!has_passed && !work.is_dirty)
            .then(|| self.button("Run the checks", Action::Verify { commit }));
        let fix = if work.is_dirty {
            Some("Your camp has uncommitted files. Commit those that belong to your work, and remove the others.".into())
        } else if let State::HeldBack(held) = task.state()
            && task.is_held_off_its_parent()
        {
            Some(format!(
                "Your work is held back, as {}. Run that, and resolve the conflicts.",
                held.why
            ))
        } else if self.conflicts_with_base && task.parent().is_none() {
            Some(format!(
                "Your work conflicts with {base}. Rebase it onto {base}, and resolve the conflicts."
            ))
        } else {
            task.fails_checks().then(|| {
                "Your work fails the project's checks. Run them, fix the cause, and commit.".into()
            })
        };
        let first = match fix {
            Some(_) if self.is_script() => Vec::new(),
            Some(text) => vec![
                self.button("Have it fixed", Action::Prompt { text, timing: Timing::AfterTurn })
                    .primary(),
            ],
            None if task.open_pull_request().is_some() => {
                vec![self.button("Update the pull request", Action::Ship { commit }).primary()]
            }
            None => {
                let label = if task.needs.is_empty() {
                    "Land and strike"
                } else {
                    "Land together and strike"
                };
                let land = |with| self.button(label, Action::Land { commit, with }).primary();
                let ship = self.button("Open a pull request", Action::Ship { commit });
                self.needed.clone().map(land).into_iter().chain([ship]).collect()
            }
        };
        first.into_iter().chain(verify).collect()
    }

    fn clear_away(&self) -> Button<'a> {
        let lost = self.work.filter(|it| it.commits > 0 || it.is_dirty).map(|work| {
            let loose = if work.is_dirty { " and its uncommitted files" } else { "" };
            format!(", with {}{loose}", counted(work.commits, "commit"))
        });
        let is_plain = match self.task.kind {
            Kind::Mission => self.work.is_some() && lost.is_none(),
            Kind::Scout => self.task.status() == Status::Done,
        };
        // A strike may refuse for what the card cannot see, such as a repository in the camp.
        if is_plain && self.outcome.is_none_or(|it| it.stage != Stage::Refused) {
            return self.button("Strike", Action::Strike);
        }
        let undo = if self.task.may_have_work_over_there() {
            "back only what has come home"
        } else {
            "it back"
        };
        let question = format!(
            "Discard {}{}? Restore brings {undo}.",
            self.task.name,
            lost.unwrap_or_default()
        );
        let (commit, epoch) = (self.work.map(|it| it.tip), self.task.internal.epoch);
        self.button("Discard", Action::Discard { commit, epoch }).asking(question)
    }

    /// The field for the general's own words, with the buttons that send them. Enter presses the first.
    pub fn with_words(&self) -> Markup {
        let task = self.task;
        let tell = |label, timing| {
            self.button(label, Action::Prompt { text: String::new(), timing }).needing_words("text")
        };
        let hint = if self.is_script() { "A script to run" } else { "Tell it more" };
        let (hint, buttons) = match task.open_decision().map(|it| (it.kind, it.id())) {
            Some((DecisionKind::Question, request)) => {
                let answer = Action::Decide { request, answer: String::new() };
                ("Your own answer", vec![self.button("Answer", answer).needing_words("answer")])
            }
            Some((DecisionKind::Permission, request)) => {
                let deny = Action::Deny { request, text: String::new() };
                ("Why not (optional)", vec![self.button("Deny", deny).taking_words("text")])
            }
            Some((DecisionKind::Budget, _)) => (hint, Vec::new()),
            None if matches!(task.status(), Status::Struck | Status::Landed) => (hint, Vec::new()),
            None if task.status() == Status::Running => (
                hint,
                vec![
                    tell("Steer", Timing::Steer),
                    tell("Interrupt", Timing::Now),
                    tell("After its turn", Timing::AfterTurn),
                ],
            ),
            None => (hint, vec![tell("Follow up", Timing::AfterTurn)]),
        };
        // With no button it is hidden, unless something is written in it.
        html! {
            div.speak id={ "speak-" (task.id) } {
                textarea id={ "words-" (task.id) } rows="1" aria-label={ "Words for " (task.name) } placeholder=(hint) {}
                @for button in buttons { (button) }
            }
        }
    }
}
