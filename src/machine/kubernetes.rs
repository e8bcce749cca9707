//! The user's `kubectl`, with their own contexts and logins.

use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::pod::{self, CONTAINER};
use super::{Machine, PodName};
use crate::excerpt;
use crate::os::streams;
use crate::progress::{self, Progress};
use crate::project::{ClusterSetting, MachineName};
use crate::refusal::{Refusal, refusal};
use crate::store::{ProjectKey, short_hash};
use crate::words;

/// An autoscaler may need this long for a node.
const TIME_TO_BE_SCHEDULED: Duration = Duration::from_mins(10);
const TIME_TO_START: Duration = Duration::from_mins(30);

#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub(super) machine: &'a Machine,
    pub(super) setting: &'a ClusterSetting,
}

#[derive(Debug)]
pub enum PodState {
    Running,
    /// With what it waits for.
    Starting {
        why: String,
        is_scheduled: bool,
    },
    CannotStart(Refusal),
    /// With what became of it: "was deleted".
    Ended(String),
}

impl<'a> Cluster<'a> {
    pub fn name(self) -> &'a MachineName {
        &self.machine.name
    }

    /// Two pods with the same digest can take each other's place.
    pub fn digest(self) -> String {
        let ClusterSetting { context, namespace, .. } = self.setting;
        short_hash(json!([context, namespace, pod::spec(self.setting)]).to_string())
    }

    pub fn create(self, name: &PodName, project: &ProjectKey) -> Result<()> {
        let labels = self.labels(project).map(|(key, value)| (key.to_owned(), value.into()));
        let manifest = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": { "name": name, "labels": serde_json::Map::from_iter(labels) },
            "spec": pod::spec(self.setting),
        });
        let mut create = self.request(["create", "--filename=-"])?;
        create.stdin(streams::input(manifest.to_string().as_bytes())?);
        match Self::attempt(&mut create)? {
            Err(said) if said.starts_with("Error from server") || said.starts_with("The Pod") => {
                let refusal = refusal!("{} refuses a pod: {said}", self.machine.name);
                bail!(refusal.hint(fix(&said)))
            }
            said => said.map(drop).map_err(|said| self.machine.out_of_reach(&said)),
        }
    }

    pub fn state(self, name: &PodName) -> Result<PodState> {
        let get = ["get", "pod", &name.to_string(), "--ignore-not-found", "--output=json"];
        let printed = self.output(&mut self.request(get)?)?;
        Ok(if printed.is_empty() {
            deleted()
        } else {
            state_of(&serde_json::from_slice(&printed)?)
        })
    }

    /// Waits while the pod is starting, and gives what comes of that.
    pub fn await_start(self, name: &PodName, progress: &dyn Progress) -> Result<PodState> {
        let (start, mut told) = (Instant::now(), String::new());
        loop {
            let state = self.state(name)?;
            let PodState::Starting { why, is_scheduled } = state else { return Ok(state) };
            let patience = if is_scheduled { TIME_TO_START } else { TIME_TO_BE_SCHEDULED };
            if start.elapsed() > patience {
                let patience = words::duration(patience);
                let refusal = refusal!("its pod has not started in {patience}: {why}");
                return Ok(PodState::CannotStart(refusal.hint(fix(&why))));
            } else if why != told {
                progress.step(&format!("Waiting for its pod {name}: {why}"));
                progress.allow_silence();
                told = why;
            }
            progress::refuse_cancelled(progress)?;
            thread::sleep(
                (start.elapsed() / 3).clamp(Duration::from_millis(200), Duration::from_secs(5)),
            );
        }
    }

    pub fn delete(self, names: &[PodName]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let mut delete = self.request(["delete", "pod", "--ignore-not-found", "--wait=false"])?;
        self.output(delete.args(names.iter().map(PodName::to_string))).map(drop)
    }

    /// The pods that this home has made for `project`, and whether each has ended.
    pub fn pods(self, project: &ProjectKey) -> Result<Vec<(PodName, bool)>> {
        let selector = self.labels(project).map(|(key, value)| format!("{key}={value}")).join(",");
        let list = ["get", "pods", "--output=json", "--selector", &selector];
        let list: Value = serde_json::from_slice(&self.output(&mut self.request(list)?)?)?;
        let pods = list["items"].as_array().into_iter().flatten();
        let pods = pods.filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        let entry = |pod: &Value| {
            let name = pod["metadata"]["name"].as_str()?.parse().ok()?;
            Some((name, matches!(state_of(pod), PodState::Ended(_))))
        };
        Ok(pods.filter_map(entry).collect())
    }

    pub(super) fn exec(self, name: &PodName, script: &str, has_terminal: bool) -> Result<Command> {
        let mut exec = self.kubectl()?;
        exec.args(["exec", "--stdin", "--quiet", "--container", CONTAINER, &name.to_string()]);
        exec.args(has_terminal.then_some("--tty")).args(["--", "sh", "-c", script]);
        // One of these runs for as long as each soldier does.
        exec.env("GOMAXPROCS", "1").env("GOGC", "50");
        Ok(exec)
    }

    fn labels(self, project: &ProjectKey) -> [(&'static str, String); 4] {
        [
            ("app.kubernetes.io/managed-by", "vexillum".into()),
            ("vexillum/owner", self.machine.guest_id.to_string()),
            ("vexillum/machine", short_hash(self.machine.name.to_string())),
            ("vexillum/project", short_hash(project.to_string())),
        ]
    }

    fn kubectl(self) -> Result<Command> {
        let (mut kubectl, setting) = (self.machine.command()?, self.setting);
        kubectl.args(setting.context.iter().map(|it| format!("--context={it}")));
        kubectl.args(setting.namespace.iter().map(|it| format!("--namespace={it}")));
        Ok(kubectl)
    }

    fn request<const N: usize>(self, args: [&str; N]) -> Result<Command> {
        let mut kubectl = self.kubectl()?;
        kubectl.arg("--request-timeout=30s").args(args).stdin(Stdio::null());
        Ok(kubectl)
    }

    fn output(self, command: &mut Command) -> Result<Vec<u8>> {
        Self::attempt(command)?.map_err(|said| self.machine.out_of_reach(&said))
    }

    /// What it printed, or else why it failed.
    fn attempt(command: &mut Command) -> Result<Result<Vec<u8>, String>> {
        let output = command.output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let lines = said.lines().filter(|line| !is_log_line(line) && !line.starts_with("Warning:"));
        let said = excerpt::start(&lines.collect::<Vec<_>>().join(" "), 400);
        Ok(if output.status.success() { Ok(output.stdout) } else { Err(said) })
    }
}

/// Such as `E0102 15:04:05.000000 1 memcache.go:265] …`.
fn is_log_line(line: &str) -> bool {
    line.starts_with(['E', 'I', 'W']) && line.get(1..5).is_some_and(|it| it.parse::<u16>().is_ok())
}

fn deleted() -> PodState {
    PodState::Ended("was deleted".into())
}

fn state_of(pod: &Value) -> PodState {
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
        let refusal = refusal!("its pod cannot start: {why}");
        return PodState::CannotStart(
            refusal.hint("the image needs `sh`, `date`, `cat` and `sleep`"),
        );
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
    let is_final = |it: &&Value| {
        let reason = it["reason"].as_str().unwrap_or_default();
        ["Err", "Invalid", "BackOff"].iter().any(|sign| reason.contains(sign))
    };
    if let Some(why) = waiting.find(is_final).and_then(in_words) {
        return PodState::CannotStart(refusal!("its pod cannot start: {why}").hint(fix(&why)));
    }
    let unscheduled =
        items("conditions").find(|it| it["type"] == "PodScheduled" && it["status"] == "False");
    let why = unscheduled.and_then(in_words).unwrap_or("it is starting".into());
    PodState::Starting { why, is_scheduled: unscheduled.is_none() }
}

/// What to do about the failure of which the cluster has `said` this.
pub(super) fn fix(said: &str) -> &'static str {
    let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    if says(&["exceeded quota"]) {
        "strike tasks that are over, run `vx camp gc --all`, or lower the machine's `max_soldiers`"
    } else if says(&["ErrImage", "ImagePull", "ImageName"]) {
        "correct the machine's `image`, or give `imagePullSecrets` in its `pod`"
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
    use super::*;

    #[test]
    fn a_pod_with_no_room_says_so_and_an_evicted_one_too() {
        let waiting = json!({ "status": { "phase": "Pending", "conditions": [{
            "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "Insufficient cpu",
        }] } });
        assert!(matches!(
            state_of(&waiting),
            PodState::Starting { why, is_scheduled: false } if why == "Unschedulable: Insufficient cpu"
        ));
        let evicted =
            json!({ "status": { "phase": "Failed", "reason": "Evicted", "message": "no memory" } });
        assert!(
            matches!(state_of(&evicted), PodState::Ended(how) if how == "has ended (Evicted: no memory)")
        );
    }
}
