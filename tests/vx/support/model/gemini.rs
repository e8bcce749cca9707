//! The Gemini API, as Gemini CLI speaks it.

use serde_json::{Value, json};

use super::{Api, Reply, Speaker, items, text_of};

pub const API: Api = Api { messages, tools, events };

fn messages(request: &Value) -> Vec<(Speaker, String)> {
    let mut messages = Vec::new();
    for content in items(&request["contents"]) {
        if content["role"] == "model" {
            messages.push((Speaker::Model, text_of(&content["parts"])));
            continue;
        }
        messages.extend(items(&content["parts"]).map(|part| match part.get("functionResponse") {
            Some(result) => (Speaker::Tool, result["response"].to_string()),
            None => (Speaker::Other, text_of(part)),
        }));
    }
    messages
}

fn tools(request: &Value) -> Vec<&str> {
    let functions = items(&request["tools"]).flat_map(|tool| items(&tool["functionDeclarations"]));
    functions.filter_map(|function| function["name"].as_str()).collect()
}

fn events(_request: &Value, reply: Reply) -> Vec<Value> {
    let part = match reply {
        Reply::Text(text) => json!({ "text": text }),
        Reply::Call(name, args) => json!({ "functionCall": { "name": name, "args": args } }),
    };
    vec![json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110 },
    })]
}
