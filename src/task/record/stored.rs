//! A task as it is stored in `tasks/<id>.json`.
//!
//! A process of the first release may still be rewriting the file. It knows only `status`, `reason` and
//! `paused`, and carries `state` along unread. So `state` counts only for the epoch in which it was written.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::attempt::{Attempt, ShelvedAttempt};
use super::exchange::{Amendment, AmendmentSource, Decision, DecisionKind};
use super::internal::Internal;
use super::name::TaskName;
use super::orders::Orders;
use super::state::{Activity, Failure, Interruption, Silence, State, Wait};
use super::status::Status;
use super::task::{Kind, Task};
use super::usage::Usage;
use crate::context::Commander;
use crate::git::{BranchName, CommitId};
use crate::harness::UsageTotals;
use crate::project::{Backend, HarnessName, MachineName};
use crate::store::{Document, TaskId, Unknown};

#[derive(Serialize, Deserialize)]
pub struct StoredTask {
    id: TaskId,
    name: TaskName,
    kind: Kind,
    prompt: String,
    #[serde(flatten)]
    attempt: OuterPart,
    created_at: Timestamp,
    updated_at: Timestamp,
    camp_slot: Option<u32>,
    camp_path: Option<PathBuf>,
    camp_branch: BranchName,
    camp_base: BranchName,
    checkout: PathBuf,
    origin: Option<PathBuf>,
    commander: Option<Commander>,
    after: Vec<TaskId>,
    amendments: Vec<Amendment>,
    redispatches: u32,
    usage: Option<Usage>,
    last_pushed_sha: Option<CommitId>,
    pr_url: Option<String>,
    internal: StoredInternal,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Document for StoredTask {
    const HINT: &str = "it was left as it is, and its branch and camp are untouched: \
                        correct it, or move it aside and run `vx doctor --fix`";
}

#[derive(Serialize, Deserialize)]
struct StoredInternal {
    #[serde(flatten)]
    attempt: InnerPart,
    #[serde(default)]
    paused: bool,
    state_epoch: Option<u32>,
    #[serde(default)]
    shelved: Vec<StoredShelved>,
    #[serde(flatten)]
    rest: Internal,
}

#[derive(Serialize, Deserialize)]
struct StoredShelved {
    snapshot: Option<u32>,
    shelved_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    machine: Option<MachineName>,
    #[serde(flatten)]
    outer: OuterPart,
    #[serde(flatten)]
    inner: InnerPart,
    #[serde(flatten)]
    unknown: Unknown,
}

/// The part of the live attempt that lies at the top of the file.
#[derive(Serialize, Deserialize)]
struct OuterPart {
    status: Status,
    reason: Option<String>,
    harness: HarnessName,
    backend: Backend,
    model: Option<String>,
    effort: Option<String>,
    base_commit: Option<CommitId>,
    output: Option<String>,
    report: Option<PathBuf>,
    decision: Option<Decision>,
}

/// The part of it that lies in `internal`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct InnerPart {
    #[serde(deserialize_with = "state_if_known")]
    state: Option<State>,
    conversation: Option<String>,
    counted: UsageTotals,
    orders: Orders,
}

/// One that a later build has added is as good as none.
fn state_if_known<'de, D: Deserializer<'de>>(stored: D) -> Result<Option<State>, D::Error> {
    Ok(serde_json::from_value(serde_json::Value::deserialize(stored)?).ok())
}

impl From<Task> for StoredTask {
    fn from(task: Task) -> Self {
        let paused = task.state().is_paused();
        let (outer, inner) = split(task.attempt);
        let shelve = |ShelvedAttempt { snapshot, shelved_at, machine, attempt, unknown }| {
            let (outer, inner) = split(attempt);
            StoredShelved { snapshot, shelved_at, machine, outer, inner, unknown }
        };
        Self {
            attempt: outer,
            internal: StoredInternal {
                attempt: inner,
                paused,
                state_epoch: Some(task.internal.epoch),
                shelved: task.shelved.into_iter().map(shelve).collect(),
                rest: task.internal,
            },
            id: task.id,
            name: task.name,
            kind: task.kind,
            prompt: task.prompt,
            created_at: task.created_at,
            updated_at: task.updated_at,
            camp_slot: task.camp_slot,
            camp_path: task.camp_path,
            camp_branch: task.camp_branch,
            camp_base: task.camp_base,
            checkout: task.checkout,
            origin: task.origin,
            commander: task.commander,
            after: task.after,
            amendments: task.amendments.into_iter().map(to_stored_source).collect(),
            redispatches: task.redispatches,
            usage: task.usage,
            last_pushed_sha: task.last_pushed_sha,
            pr_url: task.pr_url,
            unknown: task.unknown,
        }
    }
}

impl From<StoredTask> for Task {
    fn from(stored: StoredTask) -> Self {
        let StoredInternal { attempt: mut inner, state_epoch, shelved, rest, .. } = stored.internal;
        inner.state.take_if(|_| state_epoch != Some(rest.epoch));
        let unshelve = |StoredShelved { snapshot, shelved_at, machine, outer, inner, unknown }| {
            ShelvedAttempt { snapshot, shelved_at, machine, attempt: join(outer, inner), unknown }
        };
        Self {
            attempt: join(stored.attempt, inner),
            shelved: shelved.into_iter().map(unshelve).collect(),
            internal: rest,
            id: stored.id,
            name: stored.name,
            kind: stored.kind,
            prompt: stored.prompt,
            created_at: stored.created_at,
            updated_at: stored.updated_at,
            camp_slot: stored.camp_slot,
            camp_path: stored.camp_path,
            camp_branch: stored.camp_branch,
            camp_base: stored.camp_base,
            checkout: stored.checkout,
            origin: stored.origin,
            commander: stored.commander,
            after: stored.after,
            amendments: stored.amendments.into_iter().map(from_stored_source).collect(),
            redispatches: stored.redispatches,
            usage: stored.usage,
            last_pushed_sha: stored.last_pushed_sha,
            pr_url: stored.pr_url,
            unknown: stored.unknown,
        }
    }
}

/// The first release could not read a record with the source `verify`, so a key beside it says that.
const BY_VERIFY: &str = "by_verify";

fn to_stored_source(mut amendment: Amendment) -> Amendment {
    if amendment.source == AmendmentSource::Verify {
        amendment.source = AmendmentSource::Land;
        amendment.unknown.insert(BY_VERIFY.into(), true.into());
    }
    amendment
}

fn from_stored_source(mut amendment: Amendment) -> Amendment {
    if amendment.unknown.remove(BY_VERIFY).is_some() {
        amendment.source = AmendmentSource::Verify;
    }
    amendment
}

fn split(attempt: Attempt) -> (OuterPart, InnerPart) {
    let Attempt { state, conversation, counted, orders, .. } = attempt;
    let outer = OuterPart {
        status: state.status(),
        reason: state.reason(),
        harness: attempt.harness,
        backend: attempt.backend,
        model: attempt.model,
        effort: attempt.effort,
        base_commit: attempt.base_commit,
        output: attempt.output,
        report: attempt.report,
        decision: attempt.decision,
    };
    (outer, InnerPart { state: Some(state), conversation, counted, orders })
}

fn join(
    outer: OuterPart,
    InnerPart { state, conversation, counted, orders }: InnerPart,
) -> Attempt {
    let state = state.filter(|state| state.status() == outer.status);
    Attempt {
        state: state.unwrap_or_else(|| state_from_words(&outer)),
        base_commit: outer.base_commit,
        harness: outer.harness,
        backend: outer.backend,
        model: outer.model,
        effort: outer.effort,
        conversation,
        counted,
        orders,
        output: outer.output,
        report: outer.report,
        decision: outer.decision,
    }
}

/// The state of a record that the first release wrote, by that release's wording.
fn state_from_words(OuterPart { status, reason, decision, .. }: &OuterPart) -> State {
    let text = reason.clone().unwrap_or_default();
    match status {
        Status::Pending if text.is_empty() => State::Pending(Wait::Admission),
        Status::Pending if text.starts_with("cannot start") => State::Pending(Wait::User(text)),
        Status::Pending => State::Pending(Wait::OtherTasks(text)),
        Status::Running => State::Running(activity_from_words(&text).unwrap_or(Activity::Working)),
        Status::Blocked => State::Blocked {
            kind: decision.as_ref().map_or(DecisionKind::Question, |decision| decision.kind),
            question: Failure::split(&text).detail.unwrap_or(text),
        },
        Status::Failed => State::Failed(Failure::split(&text)),
        Status::Interrupted if text == "stopped on request" => {
            State::Interrupted(Interruption::Stopped)
        }
        Status::Interrupted if text.starts_with("its work was put away") => {
            State::Interrupted(Interruption::PutAway)
        }
        Status::Interrupted => State::Interrupted(Interruption::Unexpected(text)),
        Status::Unconfirmed => State::Unconfirmed { why: text },
        Status::Done => State::Done { summary: text },
        Status::Shipped => State::Shipped { url: text },
        Status::Landed => State::Landed { summary: text },
        Status::Struck => State::Struck { note: reason.clone() },
    }
}

fn activity_from_words(text: &str) -> Option<Activity> {
    if text.starts_with("it has shown no sign of life") {
        return Some(Activity::Silent(Silence::NoOutput));
    }
    if text.starts_with("it has not begun") {
        return Some(Activity::Silent(Silence::NotBegun));
    }
    let (until, why) = text.strip_prefix("paused until ")?.split_once(": ")?;
    Some(Activity::Paused { until: until.parse().ok()?, why: why.into() })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::task::test_project::bare_task;

    fn stored(state: State) -> Value {
        let mut task = bare_task();
        if let State::Blocked { kind, question } = &state {
            task.attempt.decision = Some(Decision::new(*kind, question.clone(), Vec::new()));
        }
        task = task.beginning_as(state);
        task.shelve_attempt(Some(1));
        serde_json::to_value(StoredTask::from(task)).unwrap()
    }

    fn read(record: Value) -> Task {
        serde_json::from_value::<StoredTask>(record).unwrap().into()
    }

    #[test]
    fn every_state_is_read_back_also_from_the_words_of_the_first_release() {
        let until = "2030-01-01T10:30:00Z".parse().unwrap();
        for state in [
            State::Pending(Wait::Admission),
            State::Pending(Wait::OtherTasks("waits for a place (max_soldiers is 1)".into())),
            State::Pending(Wait::User("cannot start until this is mended: a typo".into())),
            State::WORKING,
            State::Running(Activity::Paused { until, why: "CI: slow".into() }),
            State::Running(Activity::Silent(Silence::NoOutput)),
            State::Running(Activity::Silent(Silence::NotBegun)),
            State::Blocked { kind: DecisionKind::Question, question: "which: a or b?".into() },
            State::Blocked { kind: DecisionKind::Permission, question: "rm -r build".into() },
            State::Failed(Failure::from_message("its script exited with status 1: no: never")),
            State::Interrupted(Interruption::Stopped),
            State::Interrupted(Interruption::PutAway),
            State::Interrupted(Interruption::Unexpected("the machine restarted".into())),
            State::Unconfirmed { why: "its turn ended with no commit".into() },
            State::Done { summary: "1 commit, 1 file changed".into() },
            State::Shipped { url: "https://example.com/pull/1".into() },
            State::Landed { summary: "1 commit on main".into() },
            State::Struck { note: None },
            State::Struck { note: Some("its work was discarded".into()) },
        ] {
            let mut record = stored(state.clone());
            assert_eq!(*read(record.clone()).state(), state);

            record["internal"].as_object_mut().unwrap().remove("state");
            record["internal"]["shelved"][0].as_object_mut().unwrap().remove("state");
            let task = read(record);
            assert_eq!([task.state(), task.shelved[0].attempt.state()], [&state; 2]);
        }
    }

    #[test]
    fn a_stored_state_counts_for_more_than_words_but_only_in_its_own_epoch() {
        let mut record = stored(State::Running(Activity::Silent(Silence::NoOutput)));
        record["reason"] = Value::Null;
        assert_eq!(
            *read(record.clone()).state(),
            State::Running(Activity::Silent(Silence::NoOutput))
        );

        record["internal"]["epoch"] = json!(1);
        assert_eq!(*read(record).state(), State::WORKING);
    }

    #[test]
    fn what_a_later_build_has_added_is_kept_once_and_stops_nothing() {
        let mut record = stored(State::WORKING);
        record["later"] = json!(1);
        record["internal"]["later"] = json!(2);
        record["internal"]["shelved"][0]["later"] = json!(3);
        let rewritten = serde_json::to_string(&StoredTask::from(read(record.clone()))).unwrap();

        assert_eq!(serde_json::from_str::<Value>(&rewritten).unwrap(), record);
        assert_eq!(rewritten.len(), record.to_string().len());

        record["internal"]["state"] = json!({ "running": "checking" });
        assert_eq!(*read(record).state(), State::WORKING);
    }
}
