//! Each harness's events, with parts missing, added, and of the wrong type.

use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

use super::{Answer, Event, Session, Turn, Urgency};
use crate::fuzz::{config, oddity, places};
use crate::os::environment::Environment;
use crate::project::{HarnessName, Permissions};
use crate::store::RunDir;

/// An event of each kind that a session knows, one a line, in the order of a conversation.
const CLAUDE: &str = r#"{"type":"system","subtype":"init","session_id":"s","permissionMode":"auto"}
{"vexillum":"start","cost":0.25}
{"type":"user","isReplay":true,"message":{"content":"t"}}
{"type":"system","subtype":"background_tasks_changed","tasks":[{}]}
{"type":"system","subtype":"api_retry","error_status":529}
{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":1}}}}
{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}}}
{"type":"stream_event","event":{"type":"message_stop"}}
{"vexillum":"request","cost":0.5,"usage":{"input_tokens":1}}
{"type":"assistant","parent_tool_use_id":null,"message":{"content":[{"type":"text","text":"t"},{"type":"tool_use","name":"Bash","input":{"command":"ls"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":[{"text":"t"}]}]}}
{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"ls"}}}
{"type":"result","is_error":true,"errors":["e"],"api_error_status":429,"total_cost_usd":0.5,"usage":{"input_tokens":1,"output_tokens":2},"permission_denials":[{"auto_mode_unchecked":"x"}]}"#;
const CLAUDE_IN_PANE: &str = r#"{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"t","transcript_path":"/t"}
{"hook_event_name":"PermissionRequest","tool_name":"Bash","tool_input":{"command":"ls"}}
{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"ls"},"tool_response":{"stdout":"o"}}
{"type":"assistant","message":{"id":"m","usage":{"input_tokens":1}}}
{"hook_event_name":"Stop","last_assistant_message":"t","background_tasks":[{"status":"running"}]}
{"vexillum":"end","reason":"answer","cost":0.5}
{"hook_event_name":"StopFailure","error":"rate_limit"}
{"hook_event_name":"Notification","notification_type":"idle_prompt"}"#;
const PI: &str = r#"{"type":"response","success":true,"data":{"sessionId":"s"}}
{"type":"agent_start"}
{"type":"message_end","message":{"role":"user","content":"t"}}
{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"text":"t"},{"type":"toolCall","name":"bash","arguments":{"command":"ls"}}],"usage":{"input":1,"cost":{"total":0.5}}}}
{"type":"extension_ui_request","id":"r","method":"confirm","title":"t","message":"m"}
{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"401"}}
{"type":"message_end","message":{"role":"toolResult","content":"t"}}
{"type":"agent_settled","aborted":false}"#;
const OPENCODE_IN_PANE: &str = r#"{"type":"began","sessionID":"s"}
{"type":"took","text":"t"}
{"type":"text","part":{"text":"t"}}
{"type":"permission_asked","id":"p","permission":"bash","patterns":["ls"]}
{"type":"permission_replied","requestID":"p"}
{"type":"tool_end","part":{"tool":"bash","state":{"input":{"command":"ls"},"error":"rejected permission"}}}
{"type":"step_finish","part":{"cost":0.5,"tokens":{"output":1,"reasoning":2,"cache":{"read":3}}}}
{"type":"error","error":{"name":"APIError","data":{"message":"m","statusCode":401}}}
{"type":"idle"}"#;
const CODEX: &str = r#"{"id":1,"result":{}}
{"id":2,"result":{"config":{"sandbox_workspace_write":{"writable_roots":["/a"]}}}}
{"id":3,"result":{"thread":{"id":"s"}}}
{"method":"turn/started","params":{"threadId":"s","turn":{"id":"t"}}}
{"method":"item/completed","params":{"threadId":"s","item":{"type":"userMessage","content":[{"text":"t"}]}}}
{"method":"item/started","params":{"threadId":"s","item":{"type":"fileChange","id":"i","changes":[{"path":"a"}]}}}
{"id":7,"method":"item/fileChange/requestApproval","params":{"itemId":"i","reason":"r"}}
{"method":"serverRequest/resolved","params":{"requestId":7}}
{"method":"rawResponse/completed","params":{"threadId":"s","usage":{"inputTokens":1,"cachedInputTokens":2}}}
{"method":"thread/tokenUsage/updated","params":{"threadId":"s","tokenUsage":{"total":{"inputTokens":1}}}}
{"method":"turn/completed","params":{"threadId":"s","turn":{"status":"failed","error":{"message":"m"}}}}"#;
const ACP: &str = r#"{"id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}}
{"id":2,"result":{"sessionId":"s","configOptions":[{"id":"m","category":"model"}]}}
{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"t"},"_meta":{"usage":{"inputTokens":1}}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c","kind":"edit","status":"in_progress","locations":[{"path":"a"}]}}}
{"id":7,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c"},"options":[{"kind":"allow_once","optionId":"y"}]}}
{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"content":{"text":"t"}}]}}}
{"id":8,"method":"craft/drainMidTurnQueue","params":{}}
{"method":"session/update","params":{"update":{"sessionUpdate":"usage_update","used":3,"cost":{"amount":0.5,"currency":"USD"}}}}
{"id":3,"result":{"stopReason":"end_turn","usage":{"inputTokens":1,"cachedReadTokens":2,"totalTokens":3}}}"#;

/// A harness, whether it is in a pane, and its events there.
const DIALECTS: &[(HarnessName, bool, &str)] = &[
    (HarnessName::Claude, false, CLAUDE),
    (HarnessName::Claude, true, CLAUDE_IN_PANE),
    (HarnessName::Pi, false, PI),
    (HarnessName::Opencode, false, ACP),
    (HarnessName::Opencode, true, OPENCODE_IN_PANE),
    (HarnessName::Codex, false, CODEX),
    (HarnessName::Codex, true, CODEX),
    (HarnessName::Gemini, false, ACP),
    (HarnessName::Copilot, false, ACP),
    (HarnessName::Qwen, false, ACP),
];

/// Gives `make` the first turn of a guarded soldier with no pane.
pub(super) fn with_turn<T>(make: impl FnOnce(Turn) -> T) -> T {
    let folder = Path::new("/camp");
    make(Turn {
        agent: "soldier",
        message: "t",
        run: &RunDir::at(folder),
        socket: folder,
        conversation: None,
        earlier_cost: None,
        model: None,
        effort: None,
        permissions: Permissions::Guarded,
        environment: &Environment::default(),
        camp: folder,
        git_dirs: &[],
        shared_dirs: &[],
        lacks_auto_mode: false,
        in_pane: false,
        vx: Path::new("vx"),
    })
}

fn session(harness: HarnessName, in_pane: bool) -> Box<dyn Session> {
    let launch =
        with_turn(|turn| super::built_in(harness).unwrap().launch(&Turn { in_pane, ..turn }));
    let mut session = launch.unwrap().session.unwrap();
    session.open();
    session
}

pub(super) fn samples(lines: &str) -> impl Iterator<Item = Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_is_read_from_a_broken_event_can_be_acted_on(
        (harness, in_pane, lines) in select(DIALECTS),
        first_broken: Index,
        changes in vec((any::<Index>(), oddity(), any::<Option<bool>>()), 1..12),
    ) {
        let mut session = session(harness, in_pane);
        let mut samples = samples(lines);
        // Only a sound handshake leads to the rest.
        for event in samples.by_ref().take(first_broken.index(lines.lines().count())) {
            session.read(&event);
        }
        for (mut event, change) in samples.flat_map(|event| changes.iter().map(move |change| (event.clone(), change))) {
            let (place, oddity, message_is_urgent) = change;
            let place = place.get(&places(&event)).clone();
            *event.pointer_mut(&place).unwrap() = oddity.clone();
            for heard in session.read(&event) {
                match heard {
                    // It becomes an argument, and a part of a path.
                    Event::Conversation(id) => {
                        prop_assert!(!id.is_empty() && !id.starts_with('-') && !id.contains(['\0', '/']), "{event}");
                    }
                    Event::Asks(request) => {
                        let answer = session.answer(&request, &Answer::Allow);
                        prop_assert!(matches!(answer[..], [Event::Send(..)]), "{event}");
                    }
                    // The record is JSON, which has no infinity.
                    Event::Used(used) => prop_assert!(used.cost_usd.is_none_or(f64::is_finite), "{event}"),
                    _ => {}
                }
            }
            if let Some(is_urgent) = *message_is_urgent {
                session.tell("t", if is_urgent { Urgency::Now } else { Urgency::NextRequest });
            }
        }
    }

    #[test]
    fn a_field_that_a_later_release_adds_changes_nothing(
        (harness, in_pane, lines) in select(DIALECTS),
        place: Index,
        oddity in oddity(),
    ) {
        let (mut plain, mut later) = (session(harness, in_pane), session(harness, in_pane));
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
