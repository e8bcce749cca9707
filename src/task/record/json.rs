//! A task as `--json` shows it. Programs rely on each field, so one may be added, but none changed.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::json;

use super::exchange::Decision;
use super::task::Task;

const SCHEMA_VERSION: u32 = 1;

/// The fields that come from the record alone.
pub struct RecordJson<'a>(pub &'a Task);

impl Serialize for RecordJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut json, task, attempt) = (serializer.serialize_map(None)?, self.0, &self.0.attempt);
        json.serialize_entry("schema_version", &SCHEMA_VERSION)?;
        json.serialize_entry("id", &task.id)?;
        json.serialize_entry("name", &task.name)?;
        json.serialize_entry("kind", &task.kind)?;
        json.serialize_entry("prompt", &task.prompt)?;
        json.serialize_entry("status", &task.status())?;
        json.serialize_entry("reason", &task.state().reason())?;
        json.serialize_entry("created_at", &task.created_at)?;
        json.serialize_entry("updated_at", &task.updated_at)?;
        json.serialize_entry("harness", &attempt.harness)?;
        json.serialize_entry("backend", &attempt.backend)?;
        json.serialize_entry("permissions", &task.internal.permissions)?;
        json.serialize_entry("machine", &task.machine())?;
        let remote = task.internal.remote.as_ref();
        json.serialize_entry("pod", &remote.and_then(|it| Some(&it.pod.as_ref()?.name)))?;
        json.serialize_entry(
            "out_of_reach_since",
            &remote.and_then(|it| Some(it.outage.as_ref()?.since)),
        )?;
        json.serialize_entry("model", &attempt.model)?;
        json.serialize_entry("effort", &attempt.effort)?;
        json.serialize_entry("camp_slot", &task.camp_slot)?;
        json.serialize_entry("camp_path", &task.camp_path)?;
        json.serialize_entry("camp_branch", &task.camp_branch)?;
        json.serialize_entry("camp_base", &task.camp_base)?;
        json.serialize_entry("base_commit", &attempt.base_commit)?;
        json.serialize_entry("checkout", &task.checkout)?;
        json.serialize_entry("origin", &task.origin)?;
        json.serialize_entry("commander", &task.commander)?;
        json.serialize_entry("after", &task.after)?;
        json.serialize_entry("parent", &task.parent().map(|parent| parent.id))?;
        json.serialize_entry("group", &task.group())?;
        json.serialize_entry("with", &task.internal.companion.as_ref().map(|it| it.id))?;
        json.serialize_entry("output", &attempt.output)?;
        json.serialize_entry("report", &attempt.report)?;
        json.serialize_entry("decision", &attempt.decision.as_ref().map(decision))?;
        json.serialize_entry("amendments", &amendments(task))?;
        json.serialize_entry("warnings", &task.internal.soldier.warnings)?;
        json.serialize_entry("redispatches", &task.redispatches)?;
        json.serialize_entry("usage", &task.usage)?;
        json.serialize_entry("resumes_at", &task.resumes_at())?;
        json.serialize_entry("last_pushed_sha", &task.last_pushed_sha)?;
        json.serialize_entry("pr_url", &task.pr_url)?;
        json.serialize_entry("pull_request", &pull_request(task))?;
        json.serialize_entry("issue_url", &task.internal.issue.as_ref().map(|issue| &issue.url))?;
        json.end()
    }
}

#[derive(Serialize)]
struct Identified<'a, T> {
    id: String,
    #[serde(flatten)]
    fields: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    heard: Option<bool>,
}

fn decision(decision: &Decision) -> impl Serialize {
    Identified { id: decision.id(), fields: decision, heard: None }
}

fn amendments(task: &Task) -> Vec<impl Serialize> {
    let amendments = task.amendments.iter().enumerate();
    let shown = amendments.map(|(at, fields)| Identified {
        id: fields.id(),
        fields,
        heard: Some(task.has_heard(at)),
    });
    shown.collect()
}

fn pull_request(task: &Task) -> Option<impl Serialize> {
    let notes = task.pull_request()?;
    let follow = notes.following.as_ref().filter(|_| task.is_followed());
    Some(json!({
        "forge": notes.repository.site.kind,
        "number": notes.number,
        "url": notes.url,
        "state": notes.seen.state,
        "head": notes.seen.head,
        "ci": notes.seen.ci,
        "review": notes.seen.review,
        "mergeable": notes.is_mergeable(),
        "follow": follow.map(|it| json!({ "fix": it.max_rounds > 0, "merge": it.merge })),
    }))
}
