//! A soldier's pod: its manifest, and how long it stays.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use derive_more::Display;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::random_id::RandomId;
use crate::os::environment::Environment;
use crate::os::variable;
use crate::project::ClusterSetting;
use crate::store::atomic;

pub(super) const CONTAINER: &str = "soldier";
const VOLUME: &str = "/vexillum";

/// The cluster ends a pod after this, whatever it is doing.
const DEADLINE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The pod's first process. It is no `vx`, since the image need have none. When it is told to end, it
/// leaves a moment for uncommitted work to be sent home. With no connection in its first hour, it ends.
const WAIT_FOR_END: &str = r#"trap 'echo 0 >"$VX_POD_END"; sleep 4; exit' TERM
first=$(date +%s)
while [ "$(date +%s)" -lt "$(cat "$VX_POD_END" 2>/dev/null || echo $((first + 3600)))" ]; do
  sleep 5 & wait
done"#;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pod {
    pub name: PodName,
    /// Kept, so that the pod is still found after the user has switched to another context.
    pub(super) location: Location,
    /// A digest of its spec.
    pub(super) spec: String,
    pub(super) created_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Location {
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub server: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Display, SerializeDisplay, DeserializeFromStr)]
#[display("vx-{_0}")]
pub struct PodName(RandomId);

/// How long a pod goes on, if nothing more is heard.
#[derive(Clone, Copy)]
pub enum PodStay {
    /// A turn is under way, or home has yet to hear how it ended.
    UntilDeadline,
    /// Its task may need its conversation and its camp again.
    ForTask,
    /// It has no task.
    Warm,
}

impl Pod {
    /// Whether another task would still have most of the time until its deadline.
    pub fn is_young(&self) -> bool {
        Timestamp::now().duration_since(self.created_at) < DEADLINE / 7
    }
}

impl PodName {
    pub(super) fn random() -> Self {
        Self(RandomId::generate())
    }
}

impl FromStr for PodName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let id = text.strip_prefix("vx-").and_then(|id| id.parse().ok());
        id.map(Self).with_context(|| format!("{text:?} is not the name of a soldier's pod"))
    }
}

impl PodStay {
    pub fn end(self) -> Timestamp {
        let stay = match self {
            Self::UntilDeadline => DEADLINE,
            Self::ForTask => SignedDuration::from_hours(24),
            Self::Warm => SignedDuration::from_mins(10),
        };
        Timestamp::now() + stay
    }

    /// Sets when the pod that this process runs in ends. Outside a pod it does nothing.
    pub fn set(self, own: &Environment) -> Result<()> {
        let Some(file) = own.path(variable::POD_END) else { return Ok(()) };
        atomic::write(&file, self.end().as_second().to_string().as_bytes())
    }

    /// Whether that pod has been told to end.
    pub fn is_over(own: &Environment) -> bool {
        let is_zero = |file: &Path| std::fs::read(file).is_ok_and(|end| end == b"0\n");
        own.absolute_path(variable::POD_END).is_some_and(is_zero)
    }
}

/// No setting changes the `own` part, by which the pod is found.
pub(super) fn metadata(setting: &ClusterSetting, own: Value) -> Value {
    // An autoscaler would move it to save a node, and its camp would be lost.
    let mut metadata = json!({ "annotations": {
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
    } });
    merge(&mut metadata, Value::Object(setting.metadata.clone()));
    merge(&mut metadata, own);
    metadata
}

/// It meets the `restricted` security standard, unless the setting `pod` weakens it.
pub(super) fn spec(setting: &ClusterSetting) -> Value {
    let mut spec = json!({
        "restartPolicy": "Never",
        "activeDeadlineSeconds": DEADLINE.as_secs(),
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": 1000,
            "runAsGroup": 1000,
            "fsGroup": 1000,
            "seccompProfile": { "type": "RuntimeDefault" },
        },
        "volumes": [{ "name": "vexillum", "emptyDir": {} }],
        "containers": [{
            "name": CONTAINER,
            "image": setting.image,
            "command": ["sh", "-c", WAIT_FOR_END],
            "env": [
                { "name": variable::HOME, "value": VOLUME },
                { "name": variable::POD_END, "value": format!("{VOLUME}/end") },
            ],
            "volumeMounts": [{ "name": "vexillum", "mountPath": VOLUME }],
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": { "drop": ["ALL"] },
            },
        }],
    });
    let mut own = setting.pod.clone();
    let containers = own.get_mut("containers").and_then(Value::as_array_mut).into_iter().flatten();
    for container in containers.filter_map(Value::as_object_mut) {
        container.entry("name").or_insert(CONTAINER.into());
    }
    merge(&mut spec, Value::Object(own));
    spec
}

/// Objects are merged key by key, and `null` takes a key away. In a list, an item joins the one that has
/// its name, or else is added.
fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => merge_objects(into, more),
        (Value::Array(into), Value::Array(more)) => {
            for item in more {
                let name = item.get("name");
                match into.iter().position(|old| name.is_some() && old.get("name") == name) {
                    Some(at) => merge(&mut into[at], item),
                    None => into.push(item),
                }
            }
        }
        (into, more) => *into = more,
    }
}

fn merge_objects(into: &mut Map<String, Value>, more: Map<String, Value>) {
    for (key, value) in more {
        if value.is_null() {
            into.remove(&key);
        } else {
            merge(into.entry(key).or_insert(Value::Null), value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_user_adds_labels_and_cannot_change_those_of_vx() {
        let labels = json!({ "team": "web", "vexillum/owner": "me" });
        let annotations = json!({ "karpenter.sh/do-not-disrupt": null });
        let setting =
            json!({ "image": "dev", "metadata": { "labels": labels, "annotations": annotations } });
        let own = json!({ "labels": { "vexillum/owner": "1" } });

        assert_eq!(
            metadata(&serde_json::from_value(setting).unwrap(), own),
            json!({
                "annotations": { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" },
                "labels": { "team": "web", "vexillum/owner": "1" },
            })
        );
    }

    #[test]
    fn the_users_part_is_merged_into_the_spec() {
        let pod = json!({
            "securityContext": { "runAsUser": null },
            "volumes": [{ "name": "cache", "emptyDir": {} }],
            "containers": [
                { "resources": { "requests": { "cpu": "2" } }, "env": [{ "name": "A", "value": "b" }] },
                { "name": "other", "image": "helper" },
            ],
        });
        let spec = spec(&serde_json::from_value(json!({ "image": "dev", "pod": pod })).unwrap());

        let soldier = &spec["containers"][0];
        assert_eq!([&soldier["image"], &soldier["resources"]["requests"]["cpu"]], ["dev", "2"]);
        assert_eq!([&soldier["env"][0]["name"], &soldier["env"][2]["name"]], ["VX_HOME", "A"]);
        assert_eq!(
            [&spec["containers"][1]["name"], &spec["volumes"][1]["name"]],
            ["other", "cache"]
        );
        assert_eq!(spec["securityContext"].get("runAsUser"), None);
        assert_eq!(spec["securityContext"]["runAsNonRoot"], true);
    }
}
