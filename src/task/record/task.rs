//! A task, and the one function that changes its state.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::attempt::{Attempt, ShelvedAttempt};
use super::exchange::{Amendment, AmendmentSource, Decision, DecisionKind, Timing};
use super::internal::Internal;
use super::name::TaskName;
use super::orders::Order;
use super::remote_notes::RemoteNotes;
use super::state::{Interruption, State, Wait};
use super::status::Status;
use super::transition::{Transition, WakeCause, WakeEffect};
use super::usage::Usage;
use crate::camp::Lease;
use crate::context::Commander;
use crate::git::{BranchName, CommitId};
use crate::harness::UsageTotals;
use crate::project::{HarnessName, Permissions, Settings};
use crate::refusal::refusal;
use crate::store::{ProjectStore, TaskId, Unknown};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub name: TaskName,
    pub kind: Kind,
    pub prompt: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub attempt: Attempt,
    /// What `vx restore` can bring back, oldest first.
    pub shelved: Vec<ShelvedAttempt>,
    pub camp_slot: Option<u32>,
    pub camp_path: Option<PathBuf>,
    pub camp_branch: BranchName,
    /// The branch that it starts from and lands on.
    pub camp_base: BranchName,
    /// The worktree in which it was dispatched.
    pub checkout: PathBuf,
    /// The project that dispatched it, where that is another.
    pub origin: Option<PathBuf>,
    pub commander: Option<Commander>,
    pub after: Vec<TaskId>,
    pub amendments: Vec<Amendment>,
    pub redispatches: u32,
    pub usage: Option<Usage>,
    pub last_pushed_sha: Option<CommitId>,
    pub pr_url: Option<String>,
    pub internal: Internal,
    pub(super) unknown: Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Ends in commits.
    #[default]
    Mission,
    /// Ends in a report.
    Scout,
}

impl Task {
    /// A pending mission with no camp, on the default harness.
    pub fn new(
        id: TaskId,
        name: TaskName,
        prompt: String,
        base: BranchName,
        checkout: PathBuf,
    ) -> Self {
        let now = Timestamp::now();
        Self {
            id,
            name,
            kind: Kind::default(),
            prompt,
            created_at: now,
            updated_at: now,
            attempt: Attempt::pending(),
            shelved: Vec::new(),
            camp_slot: None,
            camp_path: None,
            camp_branch: BranchName::of_task(id),
            camp_base: base,
            checkout,
            origin: None,
            commander: None,
            after: Vec::new(),
            amendments: Vec::new(),
            redispatches: 0,
            usage: None,
            last_pushed_sha: None,
            pr_url: None,
            internal: Internal::default(),
            unknown: Unknown::new(),
        }
    }

    /// The state in which a new task is first recorded. It brings no wake, since the command that
    /// makes the task tells of it.
    pub fn beginning_as(mut self, state: State) -> Self {
        self.attempt.state = state;
        self
    }

    pub fn state(&self) -> &State {
        &self.attempt.state
    }

    pub fn status(&self) -> Status {
        self.state().status()
    }

    /// Changes the state, and notes which wake is owed. Refuses what cannot happen in this state.
    pub fn apply(&mut self, transition: Transition) -> Result<()> {
        let (name, from): (&str, _) = ((&transition).into(), self.status());
        let asked = if let Transition::Ask(decision) = &transition { Some(decision) } else { None };
        let asked = asked.cloned();
        // The general has typed in its pane, or another attempt takes its place.
        let leaves_fix = match transition {
            Transition::Work => !from.is_active() && from != Status::Blocked,
            Transition::PutAway => true,
            _ => false,
        };
        let keeps_remote_turn = match transition {
            Transition::Mirror(_) | Transition::FallSilent(_) | Transition::Work => true,
            Transition::Continue { .. } => self.state().is_mid_turn(),
            _ => false,
        };
        let (state, wake) = transition.applied_to(self.state()).with_context(|| {
            refusal!("{} is {from} by now, so the step `{name}` no longer applies", self.name)
                .hint(format!("`{}` shows where it stands", self.command("status")))
        })?;
        tracing::debug!(task = %self.id, transition = name, %from, to = %state.status(), ?wake, "transition");
        // A struck task that comes back gets another camp.
        self.internal.set_up &= state.status() != Status::Struck;
        if matches!(state, State::Struck { .. } | State::Interrupted(Interruption::PutAway)) {
            self.internal.checks.set_up_on = None;
        }
        if state.status() == Status::Landed {
            self.internal.landed_at.get_or_insert_with(Timestamp::now);
        } else if state.status() != Status::Struck {
            self.internal.landed_at = None;
        }
        if let Some(notes) = &mut self.internal.as_try {
            notes.follow_transition(from, state.status());
        }
        if let Some(notes) = self.internal.remote.as_mut().filter(|_| !keeps_remote_turn) {
            notes.recall();
        }
        self.internal.soldier.resumes_at = None;
        self.attempt.state = state;
        self.attempt.decision = asked.or(self.attempt.decision.take());
        if leaves_fix {
            self.forget_fix();
        }
        // The follower pushes the fix that it has asked for, and tells if it cannot.
        let is_followers = self.status() == Status::Done && self.unpushed().is_some();
        let wake = match wake {
            WakeEffect::Post(_) if is_followers => WakeEffect::Withdraw,
            wake => wake,
        };
        (self.internal.unposted_wake, self.internal.wake_held_back) = match wake {
            WakeEffect::Post(cause) => (Some(cause), false),
            WakeEffect::Withdraw => (None, false),
            WakeEffect::HoldBack => (None, true),
            WakeEffect::Keep => return Ok(()),
        };
        self.internal.epoch += 1;
        if let Some(notes) = &mut self.internal.pull_request {
            notes.follow_transition(from, self.attempt.state.status());
        }
        Ok(())
    }

    /// Keeps a copy of the live attempt, whose work is in the snapshot with this number.
    pub fn shelve_attempt(&mut self, snapshot: Option<u32>) {
        let mut attempt = self.attempt.clone();
        // A struck task has a camp only if a command was killed, and still stands as it last did.
        attempt.state = self.state_before_strike().clone();
        // Beside real work, an attempt with none would only be in the way of `vx restore`.
        if self.shelved.iter().all(|old| snapshot.is_some() && old.snapshot != snapshot) {
            let (shelved_at, unknown) = (Timestamp::now(), Unknown::new());
            let machine = self.internal.remote.as_ref().map(|notes| notes.machine.clone());
            self.shelved.push(ShelvedAttempt { snapshot, shelved_at, attempt, machine, unknown });
        }
    }

    /// Makes a shelved attempt the live one again.
    pub fn reinstate(&mut self, shelved: ShelvedAttempt) -> Result<()> {
        self.apply(Transition::Restore(shelved.attempt.state.clone()))?;
        self.shelved.retain(|other| *other != shelved);
        self.attempt = Attempt { state: self.state().clone(), ..shelved.attempt };
        (self.internal.put_away, self.internal.remote) =
            (None, shelved.machine.map(RemoteNotes::on));
        Ok(())
    }

    /// Has the next turn begin a new conversation, with the brief and its amendments.
    pub fn forget_conversation(&mut self) {
        self.attempt.conversation = None;
        self.attempt.counted = UsageTotals::default();
        let orders = std::mem::take(&mut self.attempt.orders);
        self.attempt.orders.open_fix_request = (0..self.amendments.len())
            .rfind(|&at| self.amendments[at].source.is_fix_request() && orders.is_open(at));
    }

    /// The decision that the task is blocked on.
    pub fn open_decision(&self) -> Option<&Decision> {
        self.attempt.decision.as_ref().filter(|_| self.status() == Status::Blocked)
    }

    pub fn needs_user_to_start(&self) -> bool {
        matches!(self.state(), State::Pending(Wait::User(_)))
    }

    pub fn was_stopped(&self) -> bool {
        *self.state() == State::Interrupted(Interruption::Stopped)
    }

    pub fn is_over_budget(&self) -> bool {
        matches!(self.state(), State::Blocked { kind: DecisionKind::Budget, .. })
    }

    /// Whether the task's status is true only while a supervisor lives.
    pub fn needs_supervisor(&self) -> bool {
        self.state().needs_supervisor()
    }

    /// When it goes on by itself, having failed on a limit or an outage.
    pub fn resumes_at(&self) -> Option<Timestamp> {
        self.internal.soldier.resumes_at.filter(|_| self.status() == Status::Failed)
    }

    /// Its last wake has said that nobody need do anything, so another is owed.
    pub fn give_up_resuming(&mut self) {
        self.internal.soldier.resumes_at = None;
        self.wake_anew();
    }

    /// For news that has come with no turn, and that no command tells of.
    pub fn wake_anew(&mut self) {
        self.internal.unposted_wake = Some(WakeCause::Stopped);
    }

    /// Whether its soldier is under way, or will be again with nobody's help.
    pub fn soldier_goes_on(&self) -> bool {
        self.status().is_active() || self.resumes_at().is_some()
    }

    /// The same, or its pull request is followed and needs nobody.
    pub fn goes_on(&self) -> bool {
        self.soldier_goes_on() || self.is_left_to_follower()
    }

    /// Whether `vx wait` has yet to return for it.
    pub fn is_unsettled(&self) -> bool {
        self.status().is_active() || self.is_left_to_follower()
    }

    /// Whether it stands still, short of being shipped or landed, or its pull request does.
    pub fn needs_somebody(&self) -> bool {
        let has_arrived = matches!(self.status(), Status::Landed | Status::Shipped);
        !self.goes_on() && (!has_arrived || self.pull_request_need().is_some())
    }

    /// Its state, or for a struck task the one that it had before.
    pub fn state_before_strike(&self) -> &State {
        let before = self.shelved.last().filter(|_| self.status() == Status::Struck);
        before.map_or(self.state(), |shelved| shelved.attempt.state())
    }

    /// Its status, but work that has landed shows so also once it is struck.
    pub fn outward_status(&self) -> Status {
        Some(self.state_before_strike().status())
            .filter(|&it| it == Status::Landed)
            .unwrap_or(self.status())
    }

    /// Whether the checks run when its turn ends, before it is done.
    pub fn verifies(&self, settings: &Settings) -> bool {
        let chosen = self.internal.checks.verify.or(settings.verify);
        self.kind == Kind::Mission
            && !settings.checks.is_empty()
            && chosen.unwrap_or(self.attempt.harness != HarnessName::Shell)
    }

    /// Queues a follow-up for the soldier.
    pub fn amend(&mut self, amendment: Amendment) {
        let is_running = self.status() == Status::Running;
        if amendment.source == AmendmentSource::Prompt && !is_running {
            self.forget_fix();
        }
        let orders = &mut self.attempt.orders;
        let joins_brief = !is_running && orders.holds(&Order::Brief);
        if !joins_brief {
            orders.add(Order::FollowUp { amendment: self.amendments.len() });
        }
        self.amendments.push(amendment);
    }

    /// Whether the soldier has shown that it heard the amendment at this position.
    pub fn has_heard(&self, amendment: usize) -> bool {
        let orders = &self.attempt.orders;
        let is_answer = self.amendments[amendment].source == AmendmentSource::Decide
            && self.amendments[amendment + 1..]
                .iter()
                .all(|it| it.source != AmendmentSource::Decide);
        !orders.iter().any(|order| match order {
            Order::Brief => true,
            Order::Answer { .. } => is_answer,
            order => *order == Order::FollowUp { amendment },
        })
    }

    fn timing_of(&self, order: &Order) -> Timing {
        let Order::FollowUp { amendment } = order else { return Timing::AfterTurn };
        self.amendments.get(*amendment).map(|amendment| amendment.timing).unwrap_or_default()
    }

    /// The queued orders that do not wait for the end of a turn.
    pub fn urgent_orders(&self) -> impl Iterator<Item = &Order> {
        self.attempt.orders.iter().filter(|order| self.timing_of(order) != Timing::AfterTurn)
    }

    /// Whether it has ever had a camp.
    pub fn has_started(&self) -> bool {
        self.attempt.base_commit.is_some()
    }

    /// The folder of the task's camp, or why it has none.
    pub fn camp(&self) -> Result<&Path> {
        self.camp_path.as_deref().with_context(|| {
            let refusal = refusal!("{} is {} and has no camp", self.name, self.status());
            match self.status() {
                Status::Struck => {
                    refusal.hint(format!("`{}` brings it back", self.command("restore")))
                }
                Status::Pending | Status::Running => refusal,
                _ => refusal.hint(format!("`{}` gives it one", self.command("resume"))),
            }
        })
    }

    /// What it asks of the pool. A branch that does not exist yet starts at `commit`.
    pub fn lease(&self, commit: CommitId) -> Lease<'_> {
        let (branch, checkout, is_fresh) =
            (&self.camp_branch, &*self.checkout, self.internal.wants_fresh_camp);
        // Nothing that has come from another machine is run here either.
        let is_sandboxed = self.is_isolated();
        Lease { task: self.id, branch, commit, checkout, settings: None, is_fresh, is_sandboxed }
    }

    pub fn is_sandboxed(&self) -> bool {
        self.internal.permissions == Permissions::Sandboxed
    }

    /// Whether its soldier has a git directory of its own, and none of the user's hooks or keys.
    pub fn is_isolated(&self) -> bool {
        self.is_sandboxed() || self.internal.remote.is_some()
    }

    /// Where its soldier writes a report.
    pub fn report_file(&self, store: &ProjectStore) -> PathBuf {
        self.attempt.report.clone().unwrap_or_else(|| store.report(&self.agent(), self.id))
    }

    /// The soldier's name.
    pub fn agent(&self) -> String {
        format!("vx-{}-{}", self.name.slug(), self.id.short())
    }

    pub fn is_out_of_reach(&self) -> bool {
        self.internal.remote.as_ref().is_some_and(|notes| notes.outage.is_some())
    }

    /// What the soldier is and where it runs: "claude sonnet medium, tmux, sandboxed".
    pub fn describe_agent(&self) -> String {
        let choice = self
            .attempt
            .model
            .iter()
            .chain(&self.attempt.effort)
            .fold(self.attempt.harness.to_string(), |text, word| text + " " + word);
        let confinement = if self.is_sandboxed() { ", sandboxed" } else { "" };
        match &self.internal.remote {
            Some(notes) => format!("{choice}, on {}{confinement}", notes.machine),
            None => format!("{choice}, {}{confinement}", self.attempt.backend),
        }
    }

    /// The command `vx <verb> <this task>`, ready to paste.
    pub fn command(&self, verb: &str) -> String {
        format!("vx {verb} {}", self.word())
    }

    /// What names it in a command. A name is unique only among one project's unstruck tasks.
    pub fn word(&self) -> String {
        if self.status() == Status::Struck || self.origin.is_some() {
            self.id.to_string()
        } else {
            self.name.quoted()
        }
    }

    /// Counts `now` in place of `before`, which are both all that one process has used.
    pub fn recount_usage(&mut self, before: UsageTotals, now: UsageTotals) {
        self.usage.get_or_insert_default().replace(before, now);
        self.attempt.counted.replace(before, now);
    }

    /// Its sum over all turns and attempts.
    pub fn used(&self) -> UsageTotals {
        self.usage.as_ref().map(Usage::totals).unwrap_or_default()
    }
}
