//! An agent that sends its messages in any order, broken, or without end.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{AcpSession, Dialect};
use crate::fuzz::{config, damage, damaged};
use crate::harness::fuzz::{samples, with_turn};
use crate::harness::{Answer, Event, Session, Turn, Urgency};
use crate::store::input::Limit;

const DIALECTS: &[Dialect] =
    &[Dialect::Standard, Dialect::Gemini, Dialect::Copilot, Dialect::Qwen, Dialect::Opencode];

const HANDSHAKE: &str = r#"{"id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}}
{"id":2,"result":{"sessionId":"s","models":{},"configOptions":[{"id":"e","category":"thought_level"}]}}
{"id":3,"result":{}}
{"id":4,"result":{}}"#;
const DURING_TURN: &str = r#"{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"Error: 429"}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","title":"rm a","rawInput":{"command":"rm a","cwd":"b"}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"failed"}}}
{"id":7,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c"},"options":[{"kind":"allow_always","optionId":"always"},{"kind":"allow_once","optionId":"once"}]}}
{"method":"$/cancel_request","params":{"requestId":7}}
{"id":8,"method":"craft/drainMidTurnQueue","params":{}}
{"id":"r","method":"fs/read_text_file","params":{"path":"a"}}
{"id":4,"result":{"stopReason":"cancelled"}}
{"id":5,"result":{"stopReason":"end_turn","usage":{"inputTokens":1}}}
{"id":6,"error":{"code":-32000,"message":"m","data":{"details":"d"}}}"#;

/// One that has had the first `steps` of the handshake.
fn session(dialect: Dialect, conversation: Option<&str>, steps: usize) -> AcpSession {
    let (model, effort) = (Some("m"), Some("e"));
    let mut session =
        with_turn(|turn| AcpSession::new(dialect, &Turn { conversation, model, effort, ..turn }));
    session.open();
    for reply in samples(HANDSHAKE).take(steps) {
        session.read(&reply);
    }
    session
}

fn message() -> impl Strategy<Value = Value> {
    let all: Vec<_> = samples(HANDSHAKE).chain(samples(DURING_TURN)).collect();
    (select(all), weighted(0.3, damage()))
        .prop_map(|(message, damage)| damaged(message, &damage.unwrap_or_default()))
}

/// What `events` send in reply to a request.
fn replies(events: &[Event]) -> impl Iterator<Item = &Value> {
    events.iter().filter_map(|event| match event {
        Event::Send(_, sent) if sent["method"].is_null() => Some(sent),
        _ => None,
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn each_request_gets_one_reply_and_only_an_answer_allows_anything(
        dialect in select(DIALECTS),
        conversation in select(&[None, Some("s")]),
        steps in 0..8_usize,
        messages in vec((message(), weighted(0.2, select(&[Urgency::Now, Urgency::NextRequest]))), 1..16),
    ) {
        let mut session = session(dialect, conversation, steps);
        for (message, urgency) in messages {
            let mut events = session.read(&message);
            prop_assert!(replies(&events).all(|it| it["result"]["outcome"]["outcome"] != "selected"));
            if let Some(Event::Asks(request)) = events.last() {
                events = session.answer(request, &Answer::Allow);
            }
            prop_assert!(replies(&events).all(|it| it["result"]["outcome"]["optionId"] != "always"));
            if message["method"].is_string() && !message["id"].is_null() {
                let ids: Vec<_> = replies(&events).map(|it| &it["id"]).collect();
                prop_assert_eq!(ids, [&message["id"]]);
            }
            if let Some(urgency) = urgency {
                session.tell("t", urgency);
            }
        }
    }
}

#[test]
fn a_message_whose_pieces_never_end_fails_the_turn() {
    let mut session = session(Dialect::Standard, None, 4);
    let content = json!({ "text": "a".repeat(1 << 20) });
    let update = json!({ "sessionUpdate": "agent_message_chunk", "content": content });
    let piece = json!({ "method": "session/update", "params": { "update": update } });

    let most = Limit::EVENT.bytes() >> 20;
    let failed = (0..=most).find(|_| matches!(session.read(&piece)[..], [Event::Failed(_)]));

    assert_eq!(failed, Some(most));
}
