//! The least that a client of `vx mcp` must be.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::support::{Call, PATIENCE};

pub struct Client {
    pub server: Child,
    pub greeting: Value,
    messages: Receiver<Value>,
    last_id: u64,
}

impl Client {
    pub fn of(mut server: Call) -> Self {
        let mut server =
            server.command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, messages)) =
            (BufReader::new(server.stdout.take().unwrap()).lines(), mpsc::channel());
        thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut client = Self { server, greeting: Value::Null, messages, last_id: 0 };
        let info = json!({ "name": "test-client", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info });
        client.greeting = client.request("initialize", &hello)["result"].take();
        client.notify("notifications/initialized", &json!({}));
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn notify(&mut self, method: &str, params: &Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    fn begin(&mut self, method: &str, params: &Value) -> u64 {
        self.last_id += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        );
        self.last_id
    }

    /// The next message that is `wanted`.
    #[track_caller]
    pub fn next(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.messages.recv_timeout(PATIENCE).unwrap())
            .find(wanted)
            .unwrap()
    }

    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        let id = self.begin(method, params);
        self.next(|message| message["id"] == id)
    }

    /// Calls a tool, with its progress asked for, and gives the call's id.
    pub fn begin_call(&mut self, tool: &str, arguments: &Value) -> u64 {
        let call =
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": tool } });
        self.begin("tools/call", &call)
    }

    /// The JSON of a call that has gone well, or all texts of one that has not.
    pub fn result(&self, id: u64) -> Result<Value, String> {
        let result = self.next(|message| message["id"] == id)["result"].take();
        let texts: Vec<_> = result["content"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["text"].as_str().unwrap())
            .collect();
        assert!(texts.concat().len() < 24_000);
        if result["isError"] == true {
            Err(texts.join("\n"))
        } else {
            Ok(serde_json::from_str(texts[0]).unwrap())
        }
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<Value, String> {
        let id = self.begin_call(tool, arguments);
        self.result(id)
    }

    /// Dispatches a `shell` mission.
    pub fn dispatch(&mut self, name: &str, script: &str) -> Value {
        self.call("dispatch", &json!({ "harness": "shell", "name": name, "prompt": script }))
            .unwrap()
    }
}
