//! The Messages API, as Claude Code, Pi and `OpenCode` speak it.

use serde_json::{Value, json};

use super::{Api, Reply, Speaker, items, named_tools, text_of, unique};

pub const API: Api = Api { messages, tools: named_tools, events };

fn messages(request: &Value) -> Vec<(Speaker, String)> {
    let mut messages = Vec::new();
    for message in items(&request["messages"]) {
        let content = &message["content"];
        if message["role"] == "assistant" {
            messages.push((Speaker::Model, text_of(content)));
            continue;
        }
        for block in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
            messages.push(if block["type"] == "tool_result" {
                (Speaker::Tool, text_of(&block["content"]))
            } else {
                (Speaker::Other, text_of(block))
            });
        }
    }
    messages
}

fn events(request: &Value, reply: Reply) -> Vec<Value> {
    let (block, delta, stop_reason) = match reply {
        Reply::Text(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Reply::Call(name, input) => (
            json!({ "type": "tool_use", "id": unique("toolu"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let message = json!({
        "id": unique("msg"), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "usage": { "input_tokens": 100, "output_tokens": 0 },
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": 10 } }),
        json!({ "type": "message_stop" }),
    ]
}
