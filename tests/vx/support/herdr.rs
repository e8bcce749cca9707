//! A stand-in for herdr. It runs real processes in real terminals, and checks every message in both
//! directions against herdr's published schema, whose path is in `HERDR_API_SCHEMA`.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, fs, thread};

use jsonschema::Validator;
use serde_json::{Value, json};

use super::{PATIENCE, Sandbox, output_of};

pub struct Herdr(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub requests: Vec<Value>,
    /// What `pane.list` answers. A test may add its own.
    pub panes: Vec<Value>,
    pub workspaces: Vec<String>,
    violations: Vec<String>,
    /// The server's own environment, which its panes inherit.
    environment: Vec<(OsString, OsString)>,
}

impl Herdr {
    /// Starts it with one workspace, and puts the sandbox inside that.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let path = env::var_os("HERDR_API_SCHEMA").expect("HERDR_API_SCHEMA names herdr's schema");
        let schema: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let [request, success, error] =
            ["request", "success_response", "error_response"].map(|name| {
                let mut whole = schema.clone();
                whole["$ref"] = format!("#/schemas/{name}").into();
                jsonschema::validator_for(&whole).unwrap()
            });
        let tmux = sandbox.call("tmux").command;
        let environment =
            tmux.get_envs().map(|(name, value)| (name.into(), value.unwrap().into())).collect();
        let state = Arc::new(Mutex::new(State {
            environment,
            workspaces: vec!["w1".into()],
            ..State::default()
        }));

        let socket = sandbox.root().join("herdr.sock");
        let listener = UnixListener::bind(&socket).unwrap();
        sandbox.set_env("HERDR_SOCKET_PATH", socket);
        sandbox.set_env("HERDR_ENV", "1");
        sandbox.set_env("HERDR_WORKSPACE_ID", "w1");
        let herdr = Self(state.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut line = String::new();
                stream.set_read_timeout(Some(PATIENCE)).unwrap();
                BufReader::new(&stream).read_line(&mut line).unwrap();
                let Ok(message) = serde_json::from_str::<Value>(&line) else { continue };
                let mut state = state.lock().unwrap();
                state.check(&request, &message);
                let (validator, reply) = match state.answer(&message) {
                    Ok(result) => (&success, json!({ "id": message["id"], "result": result })),
                    Err(code) => (
                        &error,
                        json!({ "id": message["id"], "error": { "code": code, "message": code } }),
                    ),
                };
                state.check(validator, &reply);
                state.requests.push(message);
                let _ = writeln!(stream, "{reply}");
            }
        });
        herdr
    }

    pub fn with<T>(&self, look: impl FnOnce(&mut State) -> T) -> T {
        look(&mut self.0.lock().unwrap())
    }
}

impl Drop for Herdr {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(self.with(|state| state.violations.clone()), [""; 0]);
        }
    }
}

pub fn pane(id: &str) -> Value {
    json!({
        "pane_id": id, "terminal_id": format!("term-{id}"), "workspace_id": "w1", "tab_id": "w1:t1",
        "focused": false, "agent_status": "unknown", "revision": 0,
    })
}

impl State {
    fn check(&mut self, validator: &Validator, message: &Value) {
        if let Err(error) = validator.validate(message) {
            self.violations.push(format!("{error:.400} in {message}"));
        }
    }

    fn answer(&mut self, request: &Value) -> Result<Value, &'static str> {
        let params = &request["params"];
        match request["method"].as_str().unwrap_or_default() {
            "ping" => Ok(json!({ "type": "pong", "version": "0.8.2", "protocol": 20 })),
            "layout.apply" => self.open_tab(params),
            "workspace.create" => {
                self.workspaces.push("w9".into());
                let counts = json!({ "number": 1, "label": "", "focused": false, "pane_count": 1, "agent_status": "unknown" });
                let (mut workspace, mut tab) = (counts.clone(), counts);
                (workspace["workspace_id"], workspace["tab_count"], workspace["active_tab_id"]) =
                    ("w9".into(), 1.into(), "w9:t1".into());
                (tab["workspace_id"], tab["tab_id"]) = ("w9".into(), "w9:t1".into());
                Ok(
                    json!({ "type": "workspace_created", "workspace": workspace, "tab": tab, "root_pane": pane("w9:p0") }),
                )
            }
            "pane.list" => Ok(json!({ "type": "pane_list", "panes": self.panes })),
            "pane.get" | "pane.focus" => {
                let found = self.panes.iter().find(|pane| pane["pane_id"] == params["pane_id"]);
                Ok(json!({ "type": "pane_info", "pane": found.ok_or("pane_not_found")? }))
            }
            _ => Err("invalid_request"),
        }
    }

    fn open_tab(&mut self, params: &Value) -> Result<Value, &'static str> {
        if !params["tab_id"].is_null() {
            self.violations.push("a tab_id destroys that tab".into());
        }
        let wanted = params["workspace_id"].as_str();
        let workspace = self.workspaces.iter().find(|id| wanted.is_none_or(|wanted| wanted == *id));
        let workspace = workspace.ok_or("workspace_not_found")?.clone();
        let id = format!("{workspace}:p{}", self.panes.len() + 1);
        let words =
            params["root"]["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        // tmux only lends its terminal.
        let mut tmux = Command::new("tmux");
        tmux.env_clear()
            .envs(self.environment.clone())
            .current_dir(params["root"]["cwd"].as_str().unwrap());
        tmux.args(["-u", "-f", "/dev/null", "new-session", "-d", "-x", "140", "-y", "50"]);
        tmux.args([
            "env",
            "-u",
            "TMUX",
            "-u",
            "TMUX_PANE",
            "HERDR_ENV=1",
            &format!("HERDR_PANE_ID={id}"),
        ]);
        if !output_of(tmux.args(words)).status.success() {
            return Err("layout_apply_failed");
        }
        self.panes.push(pane(&id));
        let root = json!({ "type": "pane", "pane_id": id });
        let layout = json!({ "workspace_id": workspace, "tab_id": "w1:t2", "zoomed": false, "focused_pane_id": id, "root": root });
        Ok(json!({ "type": "layout_apply", "layout": layout }))
    }
}
