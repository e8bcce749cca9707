//! How a pod stands, from what the cluster says of it.

use std::time::Duration;

use serde_json::Value;

use super::pod::CONTAINER;
use crate::excerpt;

/// An autoscaler may need this long for a node.
const TIME_TO_BE_SCHEDULED: Duration = Duration::from_mins(10);
const TIME_TO_START: Duration = Duration::from_mins(30);
const TIME_TO_RETRY: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub enum PodState {
    Running,
    /// With what holds it up, and how long that is worth waiting for.
    Starting {
        why: String,
        patience: Duration,
    },
    /// With what became of it: "was deleted".
    Ended(String),
}

pub(super) fn deleted() -> PodState {
    PodState::Ended("was deleted".into())
}

pub(super) fn state_of(pod: &Value) -> PodState {
    let status = &pod["status"];
    let items = |key: &str| status[key].as_array().into_iter().flatten();
    let in_words = |it: &Value| {
        let parts: Vec<_> =
            ["reason", "message"].iter().filter_map(|key| it[key].as_str()).collect();
        (!parts.is_empty()).then(|| excerpt::start(&parts.join(": "), 300))
    };
    let own = items("containerStatuses").find(|it| it["name"] == CONTAINER);
    let own = own.map_or(&Value::Null, |it| &it["state"]);
    let disruption = items("conditions").find(|it| it["type"] == "DisruptionTarget");
    if !pod["metadata"]["deletionTimestamp"].is_null() {
        let why = disruption.and_then(in_words);
        return why.map_or_else(deleted, |why| PodState::Ended(format!("was evicted ({why})")));
    }
    if own["terminated"]["reason"] == "StartError" {
        let why = in_words(&own["terminated"]).unwrap_or_default();
        return PodState::Starting { why, patience: Duration::ZERO };
    }
    if matches!(status["phase"].as_str(), Some("Failed" | "Succeeded"))
        || own["terminated"].is_object()
    {
        let why = in_words(status).or_else(|| in_words(&own["terminated"]));
        return PodState::Ended(format!("has ended ({})", why.unwrap_or("no cause given".into())));
    }
    if own["running"].is_object() {
        return PodState::Running;
    }
    let containers = items("initContainerStatuses").chain(items("containerStatuses"));
    let mut waiting = containers.map(|it| &it["state"]["waiting"]);
    let is_failing = |it: &&Value| {
        let reason = it["reason"].as_str().unwrap_or_default();
        ["Err", "Invalid", "BackOff"].iter().any(|sign| reason.contains(sign))
    };
    if let Some(why) = waiting.find(is_failing).and_then(in_words) {
        // The node tries a pull again, and a registry may only be busy.
        let is_lasting = ["Invalid", "NeverPull", "not found", "denied", "nauthorized"]
            .iter()
            .any(|it| why.contains(it));
        return PodState::Starting {
            why,
            patience: if is_lasting { Duration::ZERO } else { TIME_TO_RETRY },
        };
    }
    let unscheduled =
        items("conditions").find(|it| it["type"] == "PodScheduled" && it["status"] == "False");
    let why = unscheduled.and_then(in_words).unwrap_or("it is starting".into());
    PodState::Starting {
        why,
        patience: if unscheduled.is_some() { TIME_TO_BE_SCHEDULED } else { TIME_TO_START },
    }
}

/// Whether the refusal that the cluster has `said` may pass. Two pods that are made at once may conflict
/// over a quota's count.
pub(super) fn is_busy(said: &str) -> bool {
    let reasons = ["Conflict", "InternalError", "ServiceUnavailable", "Timeout", "TooManyRequests"];
    reasons.iter().any(|reason| said.contains(&format!("{reason})")))
}

/// What to do about the failure of which the cluster has `said` this.
pub(super) fn fix(said: &str) -> &'static str {
    let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    if says(&["exceeded quota"]) {
        "strike tasks that are over, run `vx camp gc --all`, or lower the machine's `max_soldiers`"
    } else if says(&["ErrImage", "ImagePull", "ImageName"]) {
        "correct the machine's `image`, or give `imagePullSecrets` in its `pod`"
    } else if says(&["StartError"]) {
        "the machine's `image` needs `sh` and the usual tools, such as `date` and `sleep`"
    } else if says(&["Unschedulable"]) {
        "make room in the cluster, or ask for less in the machine's `pod`"
    } else if says(&["cannot create", "cannot get", "cannot list", "cannot delete"]) {
        "ask for the role that the manual's page on machines gives"
    } else if says(&["failed quota", "PodSecurity", "is invalid", "BadRequest", "CreateContainer"])
    {
        "correct the machine's `pod`"
    } else {
        "see that `kubectl get pods` works with the machine's `context` and `namespace`"
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_with_no_room_says_so_and_an_evicted_one_too() {
        let waiting = json!({ "status": { "phase": "Pending", "conditions": [{
            "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "Insufficient cpu",
        }] } });
        assert!(matches!(
            state_of(&waiting),
            PodState::Starting { why, patience: TIME_TO_BE_SCHEDULED } if why == "Unschedulable: Insufficient cpu"
        ));
        let evicted =
            json!({ "status": { "phase": "Failed", "reason": "Evicted", "message": "no memory" } });
        assert!(
            matches!(state_of(&evicted), PodState::Ended(how) if how == "has ended (Evicted: no memory)")
        );
    }

    #[test]
    fn a_pull_is_given_time_unless_the_image_is_known_not_to_be_there() {
        let patience = |message: &str| {
            let waiting = json!({ "name": CONTAINER, "state": { "waiting": { "reason": "ErrImagePull", "message": message } } });
            let state = state_of(&json!({ "status": { "containerStatuses": [waiting] } }));
            let PodState::Starting { patience, .. } = state else { panic!("{state:?}") };
            patience
        };
        assert_eq!(
            ["dev:2: not found", "429 Too Many Requests"].map(patience),
            [Duration::ZERO, TIME_TO_RETRY]
        );
    }
}
