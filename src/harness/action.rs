//! A tool call in words. Two requests with the same words count as the same request.

use serde_json::Value;

/// A command that runs elsewhere than at the top of the camp is another action.
pub fn command_action(tool: &str, folder: Option<&str>, command: &str) -> String {
    folder.map_or_else(|| format!("{tool}: {command}"), |it| format!("{tool}, in {it}: {command}"))
}

/// A tool call, by the argument that tells a person most.
pub fn action(tool: &str, input: &Value) -> String {
    let telling = ["command", "file_path", "filePath", "path", "url", "pattern", "query"];
    // Of somebody else's tool, nobody knows which arguments matter.
    let argument = telling.iter().find_map(|name| input[name].as_str());
    let argument = argument.filter(|_| !tool.starts_with("mcp__"));
    let place = if input["dangerouslyDisableSandbox"] == true { ", unsandboxed" } else { "" };
    format!("{tool}{place}: {}", argument.map_or_else(|| input.to_string(), str::to_owned))
}
