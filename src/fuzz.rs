//! What the property tests of the parsers share.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// The same few cases each time. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more, or others.
pub fn config() -> Config {
    let asked = Config::default();
    let rng_seed =
        if asked.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { asked.rng_seed };
    Config { rng_seed, failure_persistence: None, ..asked }
}

pub fn one_of(words: &'static [&'static str]) -> impl Strategy<Value = &'static str> + Clone {
    select(words)
}

/// Text that is mostly made of `words`, with any character between them.
pub fn jumble(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    let piece = prop_oneof![9 => one_of(words).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

/// The pointer to each part of `value`.
pub fn places(value: &Value) -> Vec<String> {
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

/// A value that fits nowhere.
pub fn oddity() -> impl Strategy<Value = Value> {
    let plain = json!([null, true, -1, 1e308, u64::MAX, "", "--flag", [], [null], {}, {"text": 1}]);
    let text = jumble(&["-", "429", "İ", "\n", "\0", "../"]).prop_map(Value::from);
    prop_oneof![3 => select(plain.as_array().unwrap().clone()), 1 => text]
}

/// Parts of a value, each with what is to take its place.
pub fn damage() -> impl Strategy<Value = Vec<(Index, Value)>> {
    prop::collection::vec((any::<Index>(), oddity()), 1..4)
}

pub fn damaged(mut value: Value, damage: &[(Index, Value)]) -> Value {
    for (place, oddity) in damage {
        let place = place.get(&places(&value)).clone();
        if let Some(part) = value.pointer_mut(&place) {
            part.clone_from(oddity);
        }
    }
    value
}
