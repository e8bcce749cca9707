//! Each harness's events, with parts missing, added, and of the wrong type.

use std::ffi::OsString;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::{Answer, Event, EventReader, Turn};
use crate::fuzz::{config, jumble};
use crate::os::environment::Environment;
use crate::project::{HarnessName, Permissions};
use crate::store::RunDir;

/// An event of each kind that a reader knows, one a line.
const CLAUDE: &str = r#"{"type":"system","subtype":"init","session_id":"s"}
{"type":"system","subtype":"background_tasks_changed","tasks":[{}]}
{"type":"system","subtype":"api_retry","error_status":529}
{"type":"assistant","parent_tool_use_id":null,"message":{"content":[{"type":"text","text":"t"},{"type":"tool_use","name":"Bash","input":{"command":"ls"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":[{"text":"t"}]}]}}
{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"ls"}}}
{"type":"result","is_error":true,"errors":["e"],"api_error_status":429,"total_cost_usd":0.5,"usage":{"input_tokens":1,"output_tokens":2},"permission_denials":[{"auto_mode_unchecked":"x"}]}"#;
const CLAUDE_IN_PANE: &str = r#"{"hook_event_name":"UserPromptSubmit","session_id":"s"}
{"hook_event_name":"PermissionRequest","tool_name":"Bash","tool_input":{"command":"ls"}}
{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"ls"},"tool_response":{"stdout":"o"}}
{"hook_event_name":"Stop","last_assistant_message":"t","background_tasks":[{"status":"running"}]}
{"hook_event_name":"StopFailure","error":"rate_limit"}
{"hook_event_name":"Notification","notification_type":"idle_prompt"}"#;
const PI: &str = r#"{"type":"session","id":"s"}
{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"text":"t"},{"type":"toolCall","name":"bash","arguments":{"command":"ls"}}],"usage":{"input":1,"cost":{"total":0.5}}}}
{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"401"}}
{"type":"message_end","message":{"role":"toolResult","content":"t"}}
{"type":"agent_settled","aborted":false}"#;
const OPENCODE: &str = r#"{"type":"text","sessionID":"s","part":{"text":"t"}}
{"type":"permission_asked","id":"p","permission":"bash","patterns":["ls"]}
{"type":"permission_replied","requestID":"p"}
{"type":"tool_use","part":{"tool":"bash","state":{"input":{"command":"ls"},"error":"rejected permission"}}}
{"type":"step_finish","part":{"cost":0.5,"tokens":{"output":1,"reasoning":2,"cache":{"read":3}}}}
{"type":"error","error":{"name":"APIError","data":{"message":"m","statusCode":401}}}
{"type":"idle"}"#;
const CODEX: &str = r#"{"type":"thread.started","thread_id":"s"}
{"type":"item.started","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a"}]}}
{"type":"item.completed","item":{"type":"agent_message","text":"t"}}
{"type":"turn.completed","usage":{"input_tokens":1,"cached_input_tokens":2}}
{"type":"turn.failed","error":{"message":"m"}}"#;
const CODEX_IN_PANE: &str = r#"{"type":"session_meta","payload":{"id":"s"}}
{"timestamp":"2999-01-01T00:00:00Z","type":"response_item","payload":{"type":"message","role":"assistant","content":[{"text":"t"}]}}
{"timestamp":"2999-01-01T00:00:00Z","type":"response_item","payload":{"type":"function_call","name":"shell","arguments":"{}"}}
{"timestamp":"2999-01-01T00:00:00Z","type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":1,"cached_input_tokens":2}}}}
{"timestamp":"2999-01-01T00:00:00Z","type":"event_msg","payload":{"type":"task_complete","error":{"message":"m"}}}"#;

/// A harness, whether it is in a pane, and its events there.
const DIALECTS: &[(HarnessName, bool, &str)] = &[
    (HarnessName::Claude, false, CLAUDE),
    (HarnessName::Claude, true, CLAUDE_IN_PANE),
    (HarnessName::Pi, false, PI),
    (HarnessName::Opencode, false, OPENCODE),
    (HarnessName::Opencode, true, OPENCODE),
    (HarnessName::Codex, false, CODEX),
    (HarnessName::Codex, true, CODEX_IN_PANE),
];

fn reader(harness: HarnessName, in_pane: bool) -> Box<dyn EventReader> {
    let folder = tempfile::tempdir().unwrap();
    let turn = Turn {
        agent: "soldier",
        message: "",
        run: &RunDir::at(folder.path()),
        conversation: None,
        model: None,
        effort: None,
        permissions: Permissions::Guarded,
        environment: &Environment::default(),
        camp: folder.path(),
        git_dirs: &[],
        shared_dirs: &[],
        hook: in_pane.then_some(&[] as &[OsString]),
    };
    super::get(harness).launch(&turn).unwrap().reader.unwrap()
}

fn samples(lines: &str) -> impl Iterator<Item = Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap())
}

/// The pointer to each part of `value`.
fn places(value: &Value) -> Vec<String> {
    let members: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect()
        }
        _ => Vec::new(),
    };
    let below = members.into_iter().flat_map(|(key, member)| {
        places(member).into_iter().map(move |place| format!("/{key}{place}"))
    });
    below.chain([String::new()]).collect()
}

fn oddity() -> impl Strategy<Value = Value> {
    let plain = json!([null, true, -1, 1e308, u64::MAX, "", "--flag", [], [null], {}, {"text": 1}]);
    let text = jumble(&["-", "429", "İ", "\n", "\0", "../"]).prop_map(Value::from);
    prop_oneof![3 => select(plain.as_array().unwrap().clone()), 1 => text]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_is_read_from_a_broken_event_can_be_acted_on(
        (harness, in_pane, lines) in select(DIALECTS),
        changes in vec((any::<Index>(), oddity()), 1..12),
    ) {
        let mut reader = reader(harness, in_pane);
        for (mut event, change) in samples(lines).flat_map(|event| changes.iter().map(move |change| (event.clone(), change))) {
            let (place, oddity) = change;
            let place = place.get(&places(&event)).clone();
            *event.pointer_mut(&place).unwrap() = oddity.clone();
            let read = reader.read(&event);
            for (at, heard) in read.iter().enumerate() {
                match heard {
                    // It becomes an argument, and a part of a path.
                    Event::Conversation(id) => {
                        prop_assert!(!id.is_empty() && !id.starts_with('-') && !id.contains(['\0', '/']), "{event}");
                    }
                    Event::Asks(request) => prop_assert!(!reader.answer(request, &Answer::Allow).is_null()),
                    // The supervisor reads no further.
                    Event::TurnEnded | Event::Aborted => prop_assert_eq!(at + 1, read.len()),
                    _ => {}
                }
            }
        }
    }

    #[test]
    fn a_field_that_a_later_release_adds_changes_nothing(
        (harness, in_pane, lines) in select(DIALECTS),
        place: Index,
        oddity in oddity(),
    ) {
        let (mut plain, mut later) = (reader(harness, in_pane), reader(harness, in_pane));
        let without_tickets = |mut events: Vec<Event>| {
            for event in &mut events {
                if let Event::Asks(request) = event {
                    request.ticket = Value::Null;
                }
            }
            events
        };
        for event in samples(lines) {
            let mut grown = event.clone();
            if let Some(Value::Object(fields)) = grown.pointer_mut(place.get(&places(&event)).as_str()) {
                fields.insert("later".into(), oddity.clone());
            }
            prop_assert_eq!(without_tickets(later.read(&grown)), without_tickets(plain.read(&event)));
        }
    }
}
