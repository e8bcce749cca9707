//! Adding values to a user's JSON in its own style, and taking them out again.
//!
//! An addition is one inserted run of bytes, and its removal cuts that same run. `jsonc-parser`'s
//! own editing is not used, since it also lays out the values around. Places are JSON pointers.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value, json};

use super::Source;
use crate::refusal::refusal;
use crate::store::input;

pub struct Json<'edit> {
    source: &'edit mut Source,
    /// What vx added to this file, on this run or an earlier one.
    pub added: &'edit mut BTreeSet<String>,
}

/// Where a value lies, and where its members do. That of an object starts at its key.
struct Location {
    span: Range<usize>,
    members: Vec<Range<usize>>,
    /// Its position among the members of its parent.
    position: usize,
}

impl<'edit> Json<'edit> {
    pub fn new(source: &'edit mut Source, added: &'edit mut BTreeSet<String>) -> Self {
        Self { source, added }
    }

    /// The value at `pointer`. A blank file has none.
    pub fn get(&self, pointer: &str) -> Result<Option<Value>> {
        if self.source.ascii().trim_ascii().is_empty() {
            return Ok(None);
        }
        let text = String::from_utf8_lossy(self.source.slice(0..self.source.ascii().len()));
        let mut root: Value = serde_json::from_str(&text).map_err(|error| {
            refusal!("it is not valid JSON: {error}").hint(input::json_hint(&text, &error))
        })?;
        Ok(root.pointer_mut(pointer).map(Value::take))
    }

    /// Creates the list at `pointer` and the objects above it, where they are missing.
    pub fn make_list(&mut self, pointer: &str) -> Result<()> {
        self.make_parents(pointer)?;
        self.make(pointer, &json!([]))
    }

    pub fn make_parents(&mut self, pointer: &str) -> Result<()> {
        pointer.match_indices('/').try_for_each(|(end, _)| self.make(&pointer[..end], &json!({})))
    }

    /// Adds the `items` that `list` lacks. If they are not wanted, it takes out those that vx added.
    pub fn keep_items(&mut self, list: &str, items: &[String], are_wanted: bool) -> Result<()> {
        for item in items {
            let found =
                self.get(list)?.and_then(|all| all.as_array()?.iter().position(|it| it == item));
            match found {
                None if are_wanted => {
                    self.make_list(list)?;
                    self.insert(list, None, &json!(item), items.len() > 1)?;
                    self.added.insert(item.clone());
                }
                Some(at) if !are_wanted && self.added.contains(item) => {
                    self.remove(&format!("{list}/{at}"))?
                }
                _ => {}
            }
        }
        if are_wanted { Ok(()) } else { self.unmake_list(list) }
    }

    fn make(&mut self, pointer: &str, empty: &Value) -> Result<()> {
        match self.get(pointer)? {
            Some(found) if discriminant(&found) == discriminant(empty) => return Ok(()),
            Some(_) => {
                let line = self.source.line_number(self.locate(pointer)?.span.start);
                let what = match pointer.rsplit_once('/') {
                    Some((_, key)) => format!("`{key}`"),
                    None => "the value".into(),
                };
                let kind = if empty.is_array() { "a list" } else { "an object" };
                bail!(refusal!("{what} on line {line} should be {kind}").hint("correct that line"));
            }
            None if pointer.is_empty() => self.source.splice(0..0, "{}\n"),
            None => self.set(pointer, empty)?,
        }
        self.added.insert(format!("#{pointer}"));
        Ok(())
    }

    /// Takes out what [`make_list`](Self::make_list) made, as far as it is empty.
    pub fn unmake_list(&mut self, pointer: &str) -> Result<()> {
        let is_empty = self.get(pointer)?.is_some_and(|now| now == json!([]) || now == json!({}));
        if is_empty && self.added.remove(&format!("#{pointer}")) {
            self.remove(pointer)?;
        }
        pointer.rsplit_once('/').map_or(Ok(()), |(parent, _)| self.unmake_list(parent))
    }

    /// Sets the member of an object.
    pub fn set(&mut self, pointer: &str, value: &Value) -> Result<()> {
        match self.get(pointer)? {
            Some(found) if found == *value => {}
            Some(_) => self.source.splice(self.locate(pointer)?.span, &value.to_string()),
            None => {
                let (object, key) = pointer.rsplit_once('/').context("the root is no member")?;
                self.insert(object, Some(key), value, true)?;
            }
        }
        Ok(())
    }

    /// Adds to the end of a list.
    pub fn push(&mut self, list: &str, value: &Value) -> Result<()> {
        self.insert(list, None, value, true)
    }

    /// An empty `parent` stays on its line unless it `spreads`, as formatters keep a list of one string.
    fn insert(
        &mut self,
        parent: &str,
        key: Option<&str>,
        value: &Value,
        spreads: bool,
    ) -> Result<()> {
        let (root, parent) = (self.locate("")?, self.locate(parent)?);
        // The file's step of indentation, unless it is all on one line.
        let step = root.members.first().map_or(Some("  "), |first| self.own_line(first.start));
        let member = |indent: Option<&str>| render(key, value, indent.zip(step));
        let (at, text) = match (parent.members.last(), step) {
            (Some(last), _) => match self.own_line(last.start) {
                Some(indent) => (last.end, format!(",\n{indent}{}", member(Some(indent)))),
                None if step.is_some() => (last.end, format!(", {}", member(None))),
                None => (last.end, format!(",{}", member(None))),
            },
            (None, Some(step)) if spreads => {
                let outer = self.indent_at(parent.span.start);
                let inner = format!("{outer}{step}");
                (parent.span.start + 1, format!("\n{inner}{}\n{outer}", member(Some(&inner))))
            }
            (None, _) => (parent.span.start + 1, member(None)),
        };
        self.source.splice(at..at, &text);
        Ok(())
    }

    pub fn remove(&mut self, pointer: &str) -> Result<()> {
        let Location { span, position, .. } = self.locate(pointer)?;
        let line_end = self.source.line_end();
        let past = |end: usize, text: &str| {
            end + if self.source.ascii()[end..].starts_with(text) { text.len() } else { 0 }
        };
        let span = match pointer.rsplit_once('/') {
            None => span.start..past(span.end, line_end),
            Some((parent, _)) => {
                let Location { span: outer, members, .. } = self.locate(parent)?;
                match (position, &members[..]) {
                    (0, [only]) if self.own_line(only.start).is_none() => only.clone(),
                    (0, [only]) => {
                        let closing = format!("{line_end}{}", self.indent_at(outer.start));
                        outer.start + 1..past(only.end, &closing)
                    }
                    (0, _) => members[0].start..members[1].start,
                    _ => members[position - 1].end..members[position].end,
                }
            }
        };
        self.source.splice(span, "");
        Ok(())
    }

    fn locate(&self, pointer: &str) -> Result<Location> {
        let (collect, options) = Default::default();
        let root = jsonc_parser::parse_to_ast(self.source.ascii(), &collect, &options)?.value;
        let (mut value, mut position) = (root.as_ref(), 0);
        for key in pointer.split('/').skip(1) {
            let members = value.map(members).unwrap_or_default();
            // Of two equal keys the later counts.
            position = members.iter().rposition(|(name, ..)| name == key).unwrap_or(usize::MAX);
            value = members.get(position).map(|&(.., value)| value);
        }
        let value = value.with_context(|| format!("there is nothing at {pointer}"))?;
        let members = members(value).into_iter().map(|(_, span, _)| span).collect();
        Ok(Location { span: value.start()..value.end(), members, position })
    }

    /// What stands on the line before `offset`.
    fn line_before(&self, offset: usize) -> &str {
        self.source.ascii()[..offset].rsplit('\n').next().unwrap_or_default()
    }

    fn indent_at(&self, offset: usize) -> &str {
        let line_before = self.line_before(offset);
        &line_before[..line_before.len() - line_before.trim_start_matches([' ', '\t']).len()]
    }

    /// The indentation before `offset`, if nothing else stands there.
    fn own_line(&self, offset: usize) -> Option<&str> {
        Some(self.indent_at(offset)).filter(|indent| *indent == self.line_before(offset))
    }
}

/// The name, the range and the value of each member of an object or a list.
fn members<'ast, 'text>(
    value: &'ast ast::Value<'text>,
) -> Vec<(String, Range<usize>, &'ast ast::Value<'text>)> {
    match value {
        ast::Value::Object(object) => (object.properties.iter())
            .map(|member| {
                (member.name.as_str().into(), member.start()..member.end(), &member.value)
            })
            .collect(),
        ast::Value::Array(list) => (list.elements.iter().enumerate())
            .map(|(at, element)| (at.to_string(), element.start()..element.end(), element))
            .collect(),
        _ => Vec::new(),
    }
}

/// A member on one line, or spread out from an indentation in the given steps.
fn render(key: Option<&str>, value: &Value, spread: Option<(&str, &str)>) -> String {
    let key = |colon| key.map(|key| format!("{}{colon}", json!(key))).unwrap_or_default();
    let Some((indent, step)) = spread else { return format!("{}{value}", key(":")) };
    let mut text = Vec::new();
    let formatter = PrettyFormatter::with_indent(step.as_bytes());
    let written = value.serialize(&mut Serializer::with_formatter(&mut text, formatter));
    written.expect("a value can be written to memory");
    key(": ") + &String::from_utf8_lossy(&text).replace('\n', &format!("\n{indent}"))
}
