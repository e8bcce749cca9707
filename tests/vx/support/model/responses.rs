//! The Responses API, as Codex speaks it.

use serde_json::{Value, json};

use super::{Api, Reply, Speaker, items, named_tools, text_of, unique};

pub const API: Api = Api { messages, tools: named_tools, events };

fn messages(request: &Value) -> Vec<(Speaker, String)> {
    let message = |item: &Value| match (item["type"].as_str(), item["role"].as_str()) {
        (Some("function_call_output"), _) => (Speaker::Tool, text_of(&item["output"])),
        (Some("function_call"), _) | (_, Some("assistant")) => {
            (Speaker::Model, text_of(&item["content"]))
        }
        _ => (Speaker::Other, text_of(&item["content"])),
    };
    items(&request["input"]).map(message).collect()
}

fn events(_request: &Value, reply: Reply) -> Vec<Value> {
    let item = match reply {
        Reply::Text(text) => json!({
            "type": "message", "id": unique("msg"), "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
        Reply::Call(name, input) => {
            // The tools of an MCP server are in a namespace.
            let (namespace, name) =
                name.rsplit_once("__").map_or((None, &*name), |(space, name)| (Some(space), name));
            json!({
                "type": "function_call", "call_id": unique("call"),
                "namespace": namespace, "name": name, "arguments": input.to_string(),
            })
        }
    };
    let id = unique("resp");
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "total_tokens": 110 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}
