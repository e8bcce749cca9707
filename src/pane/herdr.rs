//! herdr: a tab in the commander's workspace, through herdr's socket.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use derive_more::Display;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Window;
use crate::os::environment::Environment;
use crate::os::socket;
use crate::project::HarnessName;
use crate::refusal::refusal;

/// herdr's calls have no deadline of their own.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    /// A pane's own id changes when it is moved, and is given to another after a restart.
    terminal: String,
    socket: PathBuf,
}

#[derive(Deserialize)]
struct PaneInfo {
    pane_id: String,
    terminal_id: String,
    agent: Option<String>,
    cwd: Option<PathBuf>,
}

pub fn is_inside(environment: &Environment) -> bool {
    environment.text("HERDR_ENV") == Some("1")
}

/// The pane that the caller runs in.
pub fn own_pane(environment: &Environment) -> Option<String> {
    environment.text("HERDR_PANE_ID").map(str::to_owned)
}

pub fn available(environment: &Environment) -> Result<()> {
    Server::find(environment)?.call::<Value>("ping", &json!({}), "/version").map(drop)
}

/// The pane in which `harness` works in `project`: the `remembered` one if that is still so, or
/// else any other.
pub fn agent_pane(
    harness: HarnessName,
    project: &Path,
    remembered: &str,
    environment: &Environment,
) -> Option<String> {
    let is_the_agent = |pane: &PaneInfo| {
        let folder = pane.cwd.as_ref().and_then(|folder| folder.canonicalize().ok());
        pane.agent == Some(harness.to_string())
            && folder.is_some_and(|folder| folder.starts_with(project))
    };
    let candidates = Server::find(environment).ok()?.panes().ok()?.into_iter().filter(is_the_agent);
    candidates.map(|pane| pane.pane_id).min_by_key(|id| id != remembered)
}

impl Pane {
    pub fn open(window: &Window, environment: &Environment) -> Result<Self> {
        let server = Server::find(environment)?;
        let command: Vec<_> = window.command.iter().map(|word| word.to_string_lossy()).collect();
        let open_in = |workspace: Option<String>| {
            // Never with a `tab_id`: that would destroy the tab and whatever runs in it.
            let params = json!({
                "workspace_id": workspace,
                "tab_label": window.name,
                "focus": false,
                "root": { "type": "pane", "cwd": window.folder, "command": command },
            });
            server.call::<String>("layout.apply", &params, "/layout/root/pane_id")
        };
        let id = match open_in(environment.text("HERDR_WORKSPACE_ID").map(str::to_owned)) {
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|Fault { code, .. }| code == "workspace_not_found") =>
            {
                let params = json!({ "cwd": window.folder, "label": "vexillum", "focus": false });
                open_in(Some(server.call(
                    "workspace.create",
                    &params,
                    "/workspace/workspace_id",
                )?))?
            }
            opened => opened?,
        };
        let pane: PaneInfo = server.call("pane.get", &json!({ "pane_id": id }), "/pane")?;
        Ok(Self { terminal: pane.terminal_id, socket: server.0 })
    }

    pub fn focus(&self) -> Result<()> {
        let server = Server(self.socket.clone());
        let pane = server.panes()?.into_iter().find(|pane| pane.terminal_id == self.terminal);
        let params = json!({ "pane_id": pane.context("its pane has closed")?.pane_id });
        server.call::<Value>("pane.focus", &params, "/pane").map(drop)
    }
}

/// The path of herdr's socket.
struct Server(PathBuf);

#[derive(Debug, Display, Deserialize)]
#[display("herdr: {message} ({code})")]
struct Fault {
    code: String,
    message: String,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    result: Value,
    error: Option<Fault>,
}

impl Server {
    fn find(environment: &Environment) -> Result<Self> {
        if let Some(path) = environment.path("HERDR_SOCKET_PATH") {
            return Ok(Self(path));
        }
        let config = environment.path("XDG_CONFIG_HOME");
        let config = config.or_else(|| Some(environment.user_home()?.join(".config")));
        let mut folder = config.context("there is no home folder")?.join("herdr");
        if let Some(session) = environment.text("HERDR_SESSION").filter(|name| *name != "default") {
            folder.extend(["sessions", session]);
        }
        Ok(Self(folder.join("herdr.sock")))
    }

    fn panes(&self) -> Result<Vec<PaneInfo>> {
        self.call("pane.list", &json!({}), "/panes")
    }

    /// Makes one call, and gives the part of its result that `pointer` names.
    fn call<T: DeserializeOwned>(&self, method: &str, params: &Value, pointer: &str) -> Result<T> {
        let stream = socket::connect(&self.0).with_context(|| {
            refusal!("herdr is not running at {}", self.0.display())
                .hint("start it, or pass `--backend headless`")
        })?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        socket::send(&stream, &json!({ "id": "vx", "method": method, "params": params }))?;
        let reply: Option<Reply> = socket::receive(&stream).next();
        let Reply { result, error } =
            reply.with_context(|| format!("herdr did not answer {method}"))?;
        if let Some(fault) = error {
            bail!(fault);
        }
        T::deserialize(result.pointer(pointer).unwrap_or(&Value::Null))
            .with_context(|| format!("herdr's answer to {method} has no {pointer}"))
    }
}
