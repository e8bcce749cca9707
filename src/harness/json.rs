//! Reading an agent's JSON, in which any field may be missing or of another type.

use serde_json::Value;

/// One event, as JavaScript writes it. A text that was cut short there may end in half a character,
/// which no `String` can hold.
pub fn parse(line: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(line).or_else(|_| {
        let line = String::from_utf8_lossy(line);
        let mut pieces = line.split(r"\ud");
        let start = pieces.next().unwrap_or_default().to_owned();
        let whole = pieces.fold(start, |text, piece| {
            match piece.get(3..).filter(|_| piece >= "8" && !text.ends_with('\\')) {
                Some(rest) => text + "\u{fffd}" + rest,
                None => text + r"\ud" + piece,
            }
        });
        serde_json::from_str(&whole)
    })
}

/// A field that should be text. Anything else reads as none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The words in a message's content, which is either text or a list of blocks.
pub fn words(content: &Value) -> String {
    let blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

/// The field `key` of each of `list`'s items, as far as that is text.
pub fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    items(list).iter().filter_map(|item| item[key].as_str()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn half_a_character_does_not_spoil_an_event() {
        let event = parse(br#"{"a": "x\ud83d", "b": "\ude00\ud55c \\ud83d"}"#).unwrap();
        assert_eq!(event, json!({ "a": "x\u{fffd}", "b": "\u{fffd}한 \\ud83d" }));
    }
}
