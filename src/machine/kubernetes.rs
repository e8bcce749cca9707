//! The user's `kubectl`, with their own contexts and logins.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::pod::{self, CONTAINER, Location};
use super::pod_state::{self, fix, state_of};
use super::{Machine, Pod, PodName, PodState};
use crate::excerpt;
use crate::os::streams;
use crate::progress::{self, Progress};
use crate::project::{ClusterSetting, MachineName};
use crate::refusal::refusal;
use crate::store::input::Limit;
use crate::store::{ProjectKey, short_hash};

/// In milliseconds, at most.
const PAUSES_WHEN_BUSY: [u64; 5] = [500, 1000, 2000, 4000, 8000];

#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub(super) machine: &'a Machine,
    pub(super) setting: &'a ClusterSetting,
}

impl<'a> Cluster<'a> {
    pub fn name(self) -> &'a MachineName {
        &self.machine.name
    }

    /// A pod that has yet to be [created](Self::create).
    pub fn new_pod(self) -> Result<Pod> {
        let (name, created_at) = (PodName::random(), Timestamp::now());
        Ok(Pod { name, location: self.location()?, spec: self.spec_digest(), created_at })
    }

    /// Whether `pod` is as a new one would be.
    pub fn is_like_new(self, pod: &Pod) -> bool {
        let (ClusterSetting { context, namespace, .. }, its) = (self.setting, &pod.location);
        let is_named = context.is_some() && (context, namespace) == (&its.context, &its.namespace);
        pod.spec == self.spec_digest() && (is_named || self.location().is_ok_and(|it| it == *its))
    }

    pub fn create(self, pod: &Pod, project: &ProjectKey) -> Result<()> {
        let labels = self.labels(project).map(|(key, value)| (key.to_owned(), value.into()));
        let own = json!({ "name": pod.name, "labels": serde_json::Map::from_iter(labels) });
        let manifest = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": pod::metadata(self.setting, own),
            "spec": pod::spec(self.setting),
        });
        let mut pauses = PAUSES_WHEN_BUSY.into_iter();
        loop {
            let mut create = self.request(&pod.location, ["create", "--filename=-"])?;
            create.stdin(streams::input(manifest.to_string().as_bytes())?);
            let Err(said) = attempt(&mut create)? else { return Ok(()) };
            // An earlier try has made it after all.
            if said.contains("(AlreadyExists)") {
                return Ok(());
            } else if pod_state::is_busy(&said)
                && let Some(pause) = pauses.next()
            {
                thread::sleep(Duration::from_millis(fastrand::u64(pause / 2..pause)));
            } else if said.starts_with("Error from server") || said.contains("is invalid") {
                bail!(refusal!("{} refuses a pod: {said}", self.name()).hint(fix(&said)));
            } else {
                return Err(self.machine.out_of_reach(&said));
            }
        }
    }

    pub fn state(self, Pod { name, location, .. }: &Pod) -> Result<PodState> {
        let get = ["get", "pod", &name.to_string(), "--ignore-not-found", "--output=json"];
        let printed = self.output(&mut self.request(location, get)?)?;
        if !printed.is_empty() {
            return Ok(state_of(&serde_json::from_slice(&printed)?));
        }
        // Two kubeconfigs may each have a context of that name.
        if self.resolve(location.clone())?.server != location.server {
            return Err(self.machine.out_of_reach("its context now leads to another cluster"));
        }
        Ok(pod_state::deleted())
    }

    /// Waits until the pod runs, or has ended. One that cannot start is a refusal.
    pub fn await_start(self, pod: &Pod, progress: &dyn Progress) -> Result<PodState> {
        let (start, mut told) = (Instant::now(), String::new());
        // Each kind of hold-up has its own patience, from when it was first seen.
        let mut first_seen = HashMap::new();
        loop {
            let state = self.state(pod)?;
            let PodState::Starting { why, patience } = state else { return Ok(state) };
            if first_seen.entry(patience).or_insert_with(Instant::now).elapsed() >= patience {
                bail!(refusal!("its pod cannot start: {why}").hint(fix(&why)));
            } else if why != told {
                progress.step(&format!("Waiting for its pod {}: {why}", pod.name));
                progress.allow_silence();
                told = why;
            }
            progress::refuse_cancelled(progress)?;
            let pause = start.elapsed() / 3;
            thread::sleep(pause.clamp(Duration::from_millis(200), Duration::from_secs(5)));
        }
    }

    pub fn delete(self, pods: &[Pod]) -> Result<()> {
        pods.chunk_by(|one, other| one.location == other.location).try_for_each(|pods| {
            let delete =
                ["delete", "pod", "--ignore-not-found", "--wait=false", "--interactive=false"];
            let mut delete = self.request(&pods[0].location, delete)?;
            self.output(delete.args(pods.iter().map(|pod| pod.name.to_string()))).map(drop)
        })
    }

    /// The pods that this home has made for `project`, each with its state.
    pub fn pods(self, project: &ProjectKey) -> Result<Vec<(Pod, PodState)>> {
        let selector = self.labels(project).map(|(key, value)| format!("{key}={value}")).join(",");
        let like = self.new_pod()?;
        let list = ["get", "pods", "--output=json", "--selector", &selector];
        let list: Value =
            serde_json::from_slice(&self.output(&mut self.request(&like.location, list)?)?)?;
        let pods = list["items"].as_array().into_iter().flatten();
        let pods = pods.filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        let entry = |pod: &Value| {
            let name = pod["metadata"]["name"].as_str()?.parse().ok()?;
            Some((Pod { name, ..like.clone() }, state_of(pod)))
        };
        Ok(pods.filter_map(entry).collect())
    }

    pub(super) fn exec(self, pod: &Pod, script: &str, has_terminal: bool) -> Result<Command> {
        let mut exec = self.kubectl(&pod.location)?;
        exec.args(["exec", "--stdin", "--quiet", "--container", CONTAINER, &pod.name.to_string()]);
        exec.args(has_terminal.then_some("--tty")).args(["--", "sh", "-c", script]);
        // It runs for as long as its soldier does, so it is told to take little memory.
        exec.env("GOMAXPROCS", "1").env("GOGC", "50");
        Ok(exec)
    }

    fn spec_digest(self) -> String {
        short_hash(json!([pod::spec(self.setting), self.setting.metadata]).to_string())
    }

    /// Where the setting leads at this moment.
    fn location(self) -> Result<Location> {
        let ClusterSetting { context, namespace, .. } = self.setting.clone();
        self.resolve(Location { context, namespace, server: None })
    }

    /// Fills in what the kubeconfig says. Inside a cluster there may be none.
    fn resolve(self, given: Location) -> Result<Location> {
        let mut view = self.kubectl(&given)?;
        view.args(["config", "view", "--minify", "--output=json"]).stdin(Stdio::null());
        let printed = attempt(&mut view)?;
        let config: Value =
            serde_json::from_slice(&printed.unwrap_or_default()).unwrap_or_default();
        let text = |path| config.pointer(path)?.as_str().map(str::to_owned);
        let (context, server) = (text("/contexts/0/name"), text("/clusters/0/cluster/server"));
        let usual = context.is_some().then(|| "default".to_owned());
        let namespace = given.namespace.or(text("/contexts/0/context/namespace")).or(usual);
        Ok(Location { context: given.context.or(context), namespace, server })
    }

    fn labels(self, project: &ProjectKey) -> [(&'static str, String); 4] {
        [
            ("app.kubernetes.io/managed-by", "vexillum".into()),
            ("vexillum/owner", self.machine.guest_id.to_string()),
            ("vexillum/machine", short_hash(self.name().to_string())),
            ("vexillum/project", short_hash(project.to_string())),
        ]
    }

    fn kubectl(self, location: &Location) -> Result<Command> {
        let mut kubectl = self.machine.command()?;
        kubectl.args(location.context.iter().map(|it| format!("--context={it}")));
        kubectl.args(location.namespace.iter().map(|it| format!("--namespace={it}")));
        Ok(kubectl)
    }

    fn request<const N: usize>(self, location: &Location, args: [&str; N]) -> Result<Command> {
        let mut kubectl = self.kubectl(location)?;
        // With that flag, a `kubectl` inside a cluster would not use its pod's own login.
        kubectl.args(location.context.is_some().then_some("--request-timeout=30s"));
        kubectl.args(args).stdin(Stdio::null());
        Ok(kubectl)
    }

    fn output(self, command: &mut Command) -> Result<Vec<u8>> {
        attempt(command)?.map_err(|said| self.machine.out_of_reach(&said))
    }
}

/// What it printed, or else why it failed.
fn attempt(command: &mut Command) -> Result<Result<Vec<u8>, String>> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) =
        child.stdout.take().zip(child.stderr.take()).context("both are piped")?;
    // Past the limit its pipe is closed, which ends it.
    let (limit, what) = (Limit::REMOTE_MESSAGE, "what `kubectl` prints");
    let said = thread::spawn(move || limit.read(what, stderr));
    let printed = limit.read(what, stdout);
    let status = child.wait()?;
    let (printed, said) = (printed?, said.join().expect("reading does not panic")?);
    let said = String::from_utf8_lossy(&said);
    let lines = said.lines().filter(|line| !is_log_line(line) && !line.starts_with("Warning:"));
    let said = excerpt::start(&lines.collect::<Vec<_>>().join(" "), 400);
    Ok(if status.success() { Ok(printed) } else { Err(said) })
}

/// Such as `E0102 15:04:05.000000 1 memcache.go:265] …`.
fn is_log_line(line: &str) -> bool {
    line.starts_with(['E', 'I', 'W']) && line.get(1..5).is_some_and(|it| it.parse::<u16>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_past_the_limit_is_refused() {
        let error = attempt(Command::new("head").args(["-c", "70000000", "/dev/zero"])).map(drop);
        assert!(error.unwrap_err().to_string().contains("is over 64 MiB"));
    }
}
