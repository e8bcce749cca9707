//! The tools of `vx mcp`, and their arguments.

use std::collections::BTreeSet;

use serde_json::json;

use super::{assert_unbroken, frozen_by, keep_observed};
use crate::mcp::client::Client;
use crate::support::Sandbox;

const LIST: &str = "mcp-tools.txt";

#[test]
fn every_released_tool_still_takes_its_arguments_and_needs_no_other() {
    let sandbox = Sandbox::new();
    let listing = Client::of(sandbox.vx(["mcp"])).request("tools/list", &json!({}));
    let mut facts = BTreeSet::new();
    for tool in listing["result"]["tools"].as_array().unwrap() {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        facts.insert(format!("{name}: needs {}", schema.get("required").unwrap_or(&json!([]))));
        for (argument, form) in schema["properties"].as_object().into_iter().flatten() {
            facts.insert(format!("{name}: {argument} is {}", form["type"]));
        }
    }
    keep_observed(LIST, facts.iter().cloned());

    let mut gone = frozen_by("0.2.0", LIST);
    gone.retain(|fact| !facts.contains(fact));

    assert_unbroken(LIST, &gone);
}
