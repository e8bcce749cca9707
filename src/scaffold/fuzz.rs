//! The block's markers and the edits of JSON, in files of any shape.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::parts::block::{Language, Markers, State};
use super::text::{Json, Source};
use crate::fuzz::{config, jumble, one_of};

const MARKDOWN: &[&str] = &[
    "<!-- BEGIN VEXILLUM v:1 hash:0 -->\n",
    "<!-- END VEXILLUM -->\n",
    "<!-- END VEXILLUM -->",
    "<!-- BEGIN VEXILLUM ",
    "v:99999999999",
    "-->",
    "<!--",
    "<pre>",
    "<div>",
    "```",
    "~~~",
    "`",
    "\n",
    "\n",
    "\r\n",
    "\r",
    "    ",
    "\t",
    "- ",
    "> ",
    "[a]: ",
    "\\",
    "é",
    "\u{feff}",
    "\u{b}",
    "\u{c}",
    "text",
];

fn markdown() -> impl Strategy<Value = Source> {
    jumble(MARKDOWN).prop_filter_map("it is text", |text| Source::new(text.as_bytes()).ok())
}

/// JSON with any white space between its tokens, whose keys are often those that get edited.
fn json() -> impl Strategy<Value = String> {
    let space = || one_of(&["", "", " ", "\n", "\n  ", "\r\n\t", "\r", " \n\n"]);
    let key =
        || one_of(&[r#""hooks""#, r#""Stop""#, r#""h\u006foks""#, r#""ñ""#, r#""""#, r#""0""#]);
    let object = move |value: BoxedStrategy<String>| {
        let member = (space(), key(), space(), value)
            .prop_map(|(a, key, b, value)| format!("{a}{key}{b}:{value}"));
        (vec(member, 0..3), space())
            .prop_map(|(members, end)| format!("{{{}{end}}}", members.join(",")))
    };
    let leaf = one_of(&[
        "null",
        "-0.0E+1",
        r#""}],\"\\""#,
        r#""\ud83d\ude00é//""#,
        "\"\u{7f}\"",
        "[]",
        "{}",
    ]);
    let value = leaf.prop_map(String::from).prop_recursive(3, 12, 3, move |inner| {
        let padded =
            (space(), inner, space()).prop_map(|(a, value, b)| format!("{a}{value}{b}")).boxed();
        let list = (vec(padded.clone(), 0..3), space())
            .prop_map(|(items, end)| format!("[{}{end}]", items.join(",")));
        prop_oneof![list, object(padded)]
    });
    (space(), object(value.boxed()), space()).prop_map(|(a, root, b)| format!("{a}{root}{b}"))
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\"{}\"", self.to_bytes().escape_ascii())
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn markers_are_whole_lines_and_never_overlap(source in markdown()) {
        let Markers { block, strays } = Markers::of(&source);
        prop_assert!(strays.is_sorted_by_key(|stray| stray.start));
        let mut spans: Vec<_> = strays.into_iter().chain(block.map(|block| block.lines)).collect();
        spans.sort_by_key(|span| span.start);
        prop_assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start));
        for span in spans {
            prop_assert!(source.lines().any(|line| line.span.start == span.start));
            prop_assert!(source.lines().any(|line| line.span.end == span.end));
        }
    }

    #[test]
    fn a_block_that_was_added_is_found_and_can_be_cut_out(before in markdown()) {
        let mut source = before.clone();
        if Markers::of(&source).are_absent() && source.append_prose(&Language::English.block()).is_ok() {
            let Markers { block, strays } = Markers::of(&source);
            prop_assert!(strays.is_empty() && block.is_some());
            let block = block.unwrap();
            prop_assert_eq!(block.state(&source, Language::English, None), State::Current);
            source.cut(block.lines);
            prop_assert_eq!(source.to_bytes(), before.to_bytes());
        }
    }

    #[test]
    fn an_addition_to_json_means_just_that_and_can_be_taken_out(text in json()) {
        let (mut source, mut added) = (Source::new(text.as_bytes()).unwrap(), BTreeSet::new());
        let mut json = Json::new(&mut source, &mut added);
        let mut expected: Value = serde_json::from_str(&text)?;
        let fits = expected.get("hooks").is_none_or(|hooks| {
            hooks.is_object() && hooks.get("Stop").is_none_or(Value::is_array)
        });
        prop_assert_eq!(json.make_list("/hooks/Stop").is_ok(), fits);
        if fits {
            let entry = json!({ "hooks": [{ "command": "vx \"é\"\n" }] });
            let mut list = expected["hooks"]["Stop"].as_array().cloned().unwrap_or_default();
            let place = format!("/hooks/Stop/{}", list.len());
            list.push(entry.clone());
            expected["hooks"]["Stop"] = list.into();

            json.push("/hooks/Stop", &entry).unwrap();
            prop_assert_eq!(json.get("").unwrap(), Some(expected));
            json.remove(&place).unwrap();
            json.unmake_list("/hooks/Stop").unwrap();
        }
        prop_assert_eq!(String::from_utf8(source.to_bytes())?, text);
    }
}
