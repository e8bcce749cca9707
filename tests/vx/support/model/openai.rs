//! The Responses API, as Codex speaks it.

use serde_json::{Value, json};

use super::{Speaker, Step, text_of, unique};

pub fn messages(request: &Value) -> Vec<(Speaker, String)> {
    let message = |item: &Value| match (item["type"].as_str(), item["role"].as_str()) {
        (Some("function_call_output"), _) => (Speaker::Tool, text_of(&item["output"])),
        (Some("function_call"), _) | (_, Some("assistant")) => {
            (Speaker::Model, text_of(&item["content"]))
        }
        _ => (Speaker::Other, text_of(&item["content"])),
    };
    request["input"].as_array().into_iter().flatten().map(message).collect()
}

pub fn events(_request: &Value, step: Step) -> Vec<Value> {
    let call = |name: &str, input: Value| json!({ "type": "function_call", "call_id": unique("call"), "name": name, "arguments": input.to_string() });
    let item = match step {
        Step::Say(text) => json!({
            "type": "message", "id": unique("msg"), "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
        Step::Shell(command) => {
            call("exec_command", json!({ "cmd": command, "login": false, "yield_time_ms": 30_000 }))
        }
        Step::Tool(name, input) => call(name, input),
        Step::Fail(..) | Step::Hang => unreachable!("neither is a stream"),
    };
    let id = unique("resp");
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "total_tokens": 110 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}
