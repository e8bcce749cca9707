//! The Messages API, as Claude Code, Pi and `OpenCode` speak it.

use serde_json::{Value, json};

use super::{Speaker, Step, text_of, unique};

pub fn messages(request: &Value) -> Vec<(Speaker, String)> {
    let mut messages = Vec::new();
    for message in request["messages"].as_array().into_iter().flatten() {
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

pub fn events(request: &Value, step: Step) -> Vec<Value> {
    let call = |name: &str, input: Value| {
        let block = json!({ "type": "tool_use", "id": unique("toolu"), "name": name, "input": {} });
        (
            block,
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        )
    };
    let (block, delta, stop_reason) = match step {
        Step::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Step::Shell(command) => {
            let mut names = request["tools"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|tool| tool["name"].as_str());
            let name = names.find(|name| name.eq_ignore_ascii_case("bash")).expect("a shell tool");
            call(name, json!({ "command": command, "description": "Run a command" }))
        }
        Step::Tool(name, input) => call(name, input),
        Step::Fail(..) | Step::Hang => unreachable!("neither is a stream"),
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
