//! The client's side of JSON-RPC, which Codex and the Agent Client Protocol both speak.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::json::text;
use super::{Channel, Event};

pub struct Rpc {
    channel: Channel,
    last_id: u64,
    /// The method of each call that has no reply yet.
    open: HashMap<u64, &'static str>,
}

pub enum Incoming<'a> {
    /// To our call of this method: its result, or its error.
    Reply(&'static str, Result<&'a Value, &'a Value>),
    Request {
        method: &'a str,
        id: &'a Value,
        params: &'a Value,
    },
    Notification {
        method: &'a str,
        params: &'a Value,
    },
}

impl Rpc {
    pub fn over(channel: Channel) -> Self {
        Self { channel, last_id: 0, open: HashMap::new() }
    }

    pub fn read<'a>(&mut self, message: &'a Value) -> Option<Incoming<'a>> {
        let (id, params) = (&message["id"], &message["params"]);
        Some(match message["method"].as_str() {
            Some(method) if id.is_null() => Incoming::Notification { method, params },
            Some(method) => Incoming::Request { method, id, params },
            None => {
                let error = Some(&message["error"]).filter(|error| !error.is_null());
                Incoming::Reply(
                    self.open.remove(&id.as_u64()?)?,
                    error.map_or(Ok(&message["result"]), Err),
                )
            }
        })
    }

    /// The first of `methods` whose call has no reply yet.
    pub fn awaits(&self, methods: &[&'static str]) -> Option<&'static str> {
        methods.iter().copied().find(|method| self.open.values().any(|open| open == method))
    }

    pub fn call(&mut self, method: &'static str, params: Value) -> Event {
        self.last_id += 1;
        self.open.insert(self.last_id, method);
        self.send([("id", self.last_id.into()), ("method", method.into()), ("params", params)])
    }

    pub fn notify(&self, method: &str, params: Value) -> Event {
        self.send([("method", method.into()), ("params", params)])
    }

    pub fn reply(&self, id: &Value, result: Value) -> Event {
        self.send([("id", id.clone()), ("result", result)])
    }

    pub fn reply_unknown_method(&self, id: &Value) -> Event {
        let error = json!({ "code": -32601, "message": "Method not found" });
        self.send([("id", id.clone()), ("error", error)])
    }

    fn send<const N: usize>(&self, fields: [(&str, Value); N]) -> Event {
        Event::Send(self.channel, [("jsonrpc", "2.0".into())].into_iter().chain(fields).collect())
    }
}

/// An error's words. Agents often put the cause beside a message such as "Internal error".
pub fn cause(error: &Value) -> &str {
    let data = &error["data"];
    [data, &data["details"]].into_iter().find_map(Value::as_str).unwrap_or(text(&error["message"]))
}

/// How `vx` names itself in a handshake.
pub fn client_info() -> Value {
    json!({ "name": "vexillum", "version": env!("CARGO_PKG_VERSION") })
}
