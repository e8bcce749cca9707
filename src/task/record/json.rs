//! A task as `--json` shows it. Programs rely on each field, so one may be added, but none changed.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::task::Task;

const SCHEMA_VERSION: u32 = 1;

impl Serialize for Task {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut json, attempt) = (serializer.serialize_map(None)?, &self.attempt);
        json.serialize_entry("schema_version", &SCHEMA_VERSION)?;
        json.serialize_entry("id", &self.id)?;
        json.serialize_entry("name", &self.name)?;
        json.serialize_entry("kind", &self.kind)?;
        json.serialize_entry("prompt", &self.prompt)?;
        json.serialize_entry("status", &self.status())?;
        json.serialize_entry("reason", &self.state().reason())?;
        json.serialize_entry("created_at", &self.created_at)?;
        json.serialize_entry("updated_at", &self.updated_at)?;
        json.serialize_entry("harness", &attempt.harness)?;
        json.serialize_entry("backend", &attempt.backend)?;
        json.serialize_entry("model", &attempt.model)?;
        json.serialize_entry("effort", &attempt.effort)?;
        json.serialize_entry("camp_slot", &self.camp_slot)?;
        json.serialize_entry("camp_path", &self.camp_path)?;
        json.serialize_entry("camp_branch", &self.camp_branch)?;
        json.serialize_entry("camp_base", &self.camp_base)?;
        json.serialize_entry("base_commit", &attempt.base_commit)?;
        json.serialize_entry("checkout", &self.checkout)?;
        json.serialize_entry("origin", &self.origin)?;
        json.serialize_entry("commander", &self.commander)?;
        json.serialize_entry("after", &self.after)?;
        json.serialize_entry("output", &attempt.output)?;
        json.serialize_entry("report", &attempt.report)?;
        json.serialize_entry("decision", &attempt.decision)?;
        json.serialize_entry("amendments", &self.amendments)?;
        json.serialize_entry("redispatches", &self.redispatches)?;
        json.serialize_entry("usage", &self.usage)?;
        json.serialize_entry("last_pushed_sha", &self.last_pushed_sha)?;
        json.serialize_entry("pr_url", &self.pr_url)?;
        json.end()
    }
}
