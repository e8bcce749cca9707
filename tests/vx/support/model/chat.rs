//! The Chat Completions API, as Copilot CLI and Qwen Code speak it.

use serde_json::{Value, json};

use super::{Api, Reply, Speaker, items, text_of, unique};

pub const API: Api = Api { messages, tools, events };

fn messages(request: &Value) -> Vec<(Speaker, String)> {
    let message = |message: &Value| {
        let speaker = match message["role"].as_str() {
            Some("assistant") => Speaker::Model,
            Some("tool") => Speaker::Tool,
            _ => Speaker::Other,
        };
        (speaker, text_of(&message["content"]))
    };
    items(&request["messages"]).map(message).collect()
}

fn tools(request: &Value) -> Vec<&str> {
    items(&request["tools"]).filter_map(|tool| tool["function"]["name"].as_str()).collect()
}

fn events(request: &Value, reply: Reply) -> Vec<Value> {
    let (delta, reason) = match reply {
        Reply::Text(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Reply::Call(name, input) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": unique("call"), "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
    };
    let id = unique("chat");
    let chunk = |choice: Value, usage: Value| {
        json!({
            "id": id, "object": "chat.completion.chunk", "created": 1, "model": request["model"],
            "choices": [choice], "usage": usage,
        })
    };
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110 });
    vec![
        chunk(json!({ "index": 0, "delta": delta }), Value::Null),
        chunk(json!({ "index": 0, "delta": {}, "finish_reason": reason }), usage),
        json!("[DONE]"),
    ]
}
