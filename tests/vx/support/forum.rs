//! A review as a browser meets it, for the tests that need no browser.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::Instant;

use nix::unistd::Pid;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::{Call, PATIENCE, Sandbox, tools};

/// A review's address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// `127.0.0.1:PORT`.
    pub host: String,
    /// `/r/SESSION/SECRET/`.
    pub path: String,
}

/// A panel's socket, with all that it has been told.
pub struct Tab {
    socket: WebSocket<TcpStream>,
    pub state: Value,
    /// Of one of `vx`'s own pages.
    pub parts: Value,
}

impl Sandbox {
    /// Writes a small page, and opens its review.
    pub fn review(&self, file: impl AsRef<Path>) -> Address {
        self.write(&file, "<!doctype html><h1>Plan</h1>");
        Address::opened_by(self.vx(["forum"]).args([file.as_ref()]))
    }

    /// Runs the function `scenario` of `tests/browser/<file>.mjs` in Chromium, and gives what it prints.
    #[track_caller]
    pub fn play(&self, file: &str, scenario: &str) -> String {
        self.play_in("chromium", file, scenario)
    }

    #[track_caller]
    pub fn play_in(&self, browser: &str, file: &str, scenario: &str) -> String {
        self.install_node();
        self.install(browser, &which::which(browser).expect("the browser is on the PATH"));
        self.call("node")
            .args([tools::in_project("tests/browser/play.mjs")])
            .args([file, scenario, browser])
            .env("NODE_COMPILE_CACHE", tools::NODE_COMPILE_CACHE)
            .ok()
    }

    pub fn forum_server(&self) -> Pid {
        Pid::from_raw(self.read(self.vx_home().join("forum/server.pid")).trim().parse().unwrap())
    }

    /// The items that one `vx forum inbox` shows.
    pub fn inbox(&self) -> Vec<Value> {
        serde_json::from_value(self.vx(["forum", "inbox"]).json()["items"].take()).unwrap()
    }
}

impl Address {
    #[track_caller]
    pub fn opened_by(call: Call) -> Self {
        let opened = call.args(["--no-open"]).json();
        let url = opened["url"].as_str().unwrap().trim_start_matches("http://");
        let (host, path) = url.split_at(url.find('/').unwrap());
        Self { host: host.into(), path: path.into() }
    }

    pub fn session(&self) -> &str {
        self.path.split('/').nth(2).unwrap()
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
    }

    /// Sends `line`, such as `GET /`, as it stands, and gives the status and the whole answer.
    pub fn request(&self, line: &str, headers: &[&str], body: &[u8]) -> (u16, String) {
        let mut lines = vec![format!("{line} HTTP/1.1"), format!("Content-Length: {}", body.len())];
        lines.extend(headers.iter().map(ToString::to_string));
        for default in [format!("Host: {}", self.host), "Connection: close".into()] {
            if !headers.iter().any(|header| header[..4] == default[..4]) {
                lines.push(default);
            }
        }
        let mut stream = self.connect();
        // A server that refuses need not read to the end.
        let _ = stream.write_all(&[lines.join("\r\n").as_bytes(), b"\r\n\r\n", body].concat());
        let mut answer = Vec::new();
        let _ = stream.read_to_end(&mut answer);
        let answer = String::from_utf8_lossy(&answer).into_owned();
        (answer[9..12].parse().unwrap(), answer)
    }

    pub fn tab(&self) -> Tab {
        let url = format!("ws://{}{}socket", self.host, self.path);
        let mut tab = Tab {
            socket: tungstenite::client(url, self.connect()).unwrap().0,
            state: json!({}),
            parts: json!({}),
        };
        tab.hear();
        tab
    }
}

/// An item from the general, with a new uid.
pub fn item(prompt: &str) -> Value {
    let uid = &uuid::Uuid::new_v4().simple().to_string()[20..];
    json!({ "uid": uid, "tag": "message", "from": "general", "prompt": prompt })
}

/// The edits that queue `items` and send them.
pub fn sending(items: &[Value], by: &str, end: bool) -> Value {
    let uids: Vec<_> = items.iter().map(|item| &item["uid"]).collect();
    let puts = items.iter().map(|item| json!({ "op": "put", "item": item }));
    puts.chain([json!({ "op": "send", "uids": uids, "by": by, "end": end })]).collect()
}

impl Tab {
    fn hear(&mut self) -> Value {
        let mut news: Value =
            serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
        for (known, key) in [(&mut self.state, "state"), (&mut self.parts, "parts")] {
            for (field, value) in news[key].as_object().into_iter().flatten() {
                known[field] = value.clone();
            }
        }
        if !news["refused"].is_null() {
            self.state["refused"] = news["refused"].take();
        }
        news["receipt"].take()
    }

    /// Sends edits, and waits for nothing.
    pub fn post(&mut self, edits: &Value) {
        self.socket.send(Message::text(edits.to_string())).unwrap();
    }

    /// Waits for the next receipt, and gives the refusals in it.
    pub fn receipt(&mut self) -> Value {
        let start = Instant::now();
        let mut news = std::iter::from_fn(|| (start.elapsed() < PATIENCE).then(|| self.hear()));
        news.find(Value::is_object).expect("a receipt comes")["refused"].take()
    }

    pub fn edit(&mut self, edits: &Value) -> Value {
        self.post(edits);
        self.receipt()
    }

    /// Sends a message, and gives its uid.
    #[track_caller]
    pub fn say(&mut self, prompt: &str) -> String {
        let item = item(prompt);
        assert_eq!(self.edit(&sending(std::slice::from_ref(&item), "general", false)), json!([]));
        item["uid"].as_str().unwrap().to_owned()
    }

    /// Looks at one of `vx`'s own pages until it holds `text`, and gives all of its HTML.
    pub fn draws(&mut self, text: &str) -> String {
        self.post(&json!({ "look": {} }));
        loop {
            let parts = self.parts.as_object().unwrap().values();
            let html: String = parts.filter_map(Value::as_str).collect();
            if html.contains(text) {
                return html;
            }
            self.hear();
        }
    }

    /// Waits until a field of the state has this value.
    pub fn sees(&mut self, field: &str, value: impl Into<Value>) {
        let (value, start) = (value.into(), Instant::now());
        while self.state[field] != value {
            assert!(start.elapsed() < PATIENCE, "{field} never was {value}: {}", self.state);
            self.hear();
        }
    }
}
