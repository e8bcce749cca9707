//! The fields of JSON documents, each with the types that it was seen to have.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Fields that hold one of a few words. Those words stand in the place of their type.
const ENUMERATED: &[&str] = &[
    "action",
    "backend",
    "camp",
    "cause",
    "deletion",
    "delivery",
    "ended",
    "from",
    "harness",
    "kind",
    "level",
    "order",
    "permissions",
    "place",
    "queued_by",
    "schema_version",
    "severity",
    "source",
    "state",
    "status",
    "session.subject",
    "wake_owed",
];

/// The type of a field that some objects lack.
const ABSENT: &str = "absent";

#[derive(Default)]
pub struct Shape(BTreeMap<String, BTreeSet<String>>);

/// A document, and the command or the file that it is from.
pub type Document = (String, Value);

impl Shape {
    pub fn of(documents: &[Document]) -> Self {
        let mut by_source = BTreeMap::<_, Vec<_>>::new();
        for (source, document) in documents {
            by_source.entry(source).or_default().push(document);
        }
        let (mut shape, mut tasks) = (Self::default(), Vec::new());
        for (source, documents) in by_source {
            shape.add(source, &documents, &mut tasks);
        }
        // Many commands print a task. One that drops a field makes it `absent` here.
        shape.add_fields("task", &tasks, &mut Vec::new());
        shape
    }

    /// From lines such as `land.landed[].commit: null | string`.
    pub fn parse(lines: &[String]) -> Self {
        let field = |line: &String| {
            let (path, types) = line.split_once(": ").unwrap();
            (path.to_owned(), types.split(" | ").map(str::to_owned).collect())
        };
        Self(lines.iter().map(field).collect())
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(path, types)| format!("{path}: {}", listed(types)))
    }

    /// Where `today` would fail a program that reads `--json`: a field or a word is gone, or a field
    /// has a new type. It may have new words, and need not be null or absent again.
    pub fn breaks_for_a_program(&self, today: &Self) -> Vec<String> {
        self.breaks(today, |released, now| {
            let is_kept = |it: &String| now.contains(it) || it == "null" || it == ABSENT;
            let has_words = released.iter().any(|it| is_word(it));
            let is_known = |it: &String| released.contains(it) || (has_words && is_word(it));
            released.iter().all(is_kept) && now.iter().all(is_known)
        })
    }

    /// Where `today` would fail a released process that reads a file: a field is gone, or has a new
    /// type or a new word.
    pub fn breaks_for_a_process(&self, today: &Self) -> Vec<String> {
        self.breaks(today, |released, now| now.is_subset(released))
    }

    fn breaks(
        &self,
        today: &Self,
        fits: impl Fn(&BTreeSet<String>, &BTreeSet<String>) -> bool,
    ) -> Vec<String> {
        let judge = |(path, released)| match today.0.get(path) {
            None => Some(format!("{path} is gone")),
            Some(now) if fits(released, now) => None,
            Some(now) => Some(format!("{path} was {}, and is {}", listed(released), listed(now))),
        };
        self.0.iter().filter_map(judge).collect()
    }

    fn add<'a>(&mut self, path: &str, values: &[&'a Value], tasks: &mut Vec<&'a Value>) {
        let is_enumerated = ENUMERATED
            .iter()
            .any(|field| path.strip_suffix(field).is_some_and(|rest| rest.ends_with(['.', '/'])));
        let (mut objects, mut items) = (Vec::new(), Vec::new());
        for &value in values {
            let name = match value {
                Value::Null => "null",
                Value::Bool(_) => "boolean",
                // `camp` is a word where a task is struck, and a path in its record.
                Value::String(text) if text.starts_with('/') => "string",
                Value::String(_) | Value::Number(_) if is_enumerated => &value.to_string(),
                Value::String(_) => "string",
                Value::Number(number) if number.is_f64() => "number",
                Value::Number(_) => "integer",
                Value::Array(its) => {
                    items.extend(its);
                    "array"
                }
                Value::Object(_) if is_printed_task(value) => {
                    tasks.push(value);
                    "task"
                }
                Value::Object(_) => {
                    objects.push(value);
                    "object"
                }
            };
            self.0.entry(path.to_owned()).or_default().insert(name.to_owned());
        }
        if !items.is_empty() {
            self.add(&format!("{path}[]"), &items, tasks);
        }
        self.add_fields(path, &objects, tasks);
    }

    fn add_fields<'a>(&mut self, path: &str, objects: &[&'a Value], tasks: &mut Vec<&'a Value>) {
        let keys: BTreeSet<_> =
            objects.iter().flat_map(|it| it.as_object().unwrap().keys()).collect();
        for key in keys {
            let path = format!("{path}.{key}");
            let values: Vec<_> = objects.iter().filter_map(|object| object.get(key)).collect();
            self.add(&path, &values, tasks);
            if values.len() < objects.len() {
                self.0.entry(path).or_default().insert(ABSENT.to_owned());
            }
        }
    }
}

fn is_printed_task(value: &Value) -> bool {
    value.get("camp_branch").is_some() && value.get("internal").is_none()
}

fn is_word(name: &str) -> bool {
    name.starts_with('"')
}

fn listed(types: &BTreeSet<String>) -> String {
    types.iter().map(String::as_str).collect::<Vec<_>>().join(" | ")
}
