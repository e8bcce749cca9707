//! Cutting a result to what a model should be given at once.

use serde_json::Value;

const MOST_BYTES: usize = 20_000;

/// Room for the note that says how to get the rest.
const NOTE_BYTES: usize = 400;

/// Leaves the field `paged` from `offset` on, as far as it fits, and shortens whatever else is too long.
/// What is missing then, the field `cut` says.
pub fn to_size(result: &mut Value, whole_from: &str, paged: Option<&str>, offset: usize) {
    let paged = paged.and_then(|field| Some((field, result.get_mut(field)?.take())));
    let has_pages = paged.as_ref().is_some_and(|(_, whole)| !whole.is_null());
    let room = MOST_BYTES - NOTE_BYTES;
    let mut is_shortened = shorten(result, if has_pages { room / 4 } else { room });

    let mut notes = Vec::new();
    if let Some((field, whole)) = paged {
        let page = Page::of(whole, offset, room.saturating_sub(size(result)));
        is_shortened |= page.is_shortened;
        result[field] = page.value;
        notes.extend(page.rest.map(|(next, total)| {
            format!("`{field}` goes on: call again with `offset` {next}, of {total}")
        }));
    }
    if is_shortened {
        notes.push(format!(
            "what ends in … is shortened: `status` with one `task` has more of it, and \
             `vx {whole_from} --json` in a shell all"
        ));
    }
    if !notes.is_empty() {
        result["cut"] = notes.join("; ").into();
    }
}

struct Page {
    value: Value,
    /// Where the next begins, and the whole length: bytes of a text, or items of a list.
    rest: Option<(usize, usize)>,
    is_shortened: bool,
}

impl Page {
    fn of(whole: Value, offset: usize, room: usize) -> Self {
        let (mut is_shortened, mut left) = (false, room);
        let mut fits = |bytes| left.checked_sub(bytes).map(|rest| left = rest).is_some();
        let (value, end, total) = match whole {
            Value::String(text) => {
                let start = text.floor_char_boundary(offset);
                let letters = text[start..].chars();
                let page: String =
                    letters.take_while(|c| fits(size(&c.to_string().into()) - 2)).collect();
                let end = start + page.len();
                (page.into(), end, text.len())
            }
            Value::Array(items) => {
                let (total, mut page) = (items.len(), Vec::new());
                for mut item in items.into_iter().skip(offset) {
                    let is_shorter =
                        shorten(&mut item, if total == 1 { room - 1 } else { room / 4 });
                    if !fits(size(&item) + 1) {
                        break;
                    }
                    is_shortened |= is_shorter;
                    page.push(item);
                }
                let end = offset.saturating_add(page.len());
                (page.into(), end, total)
            }
            other => (other, 0, 0),
        };
        Self { value, rest: (end < total).then_some((end, total)), is_shortened }
    }
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// Halves the largest part of `value` until it has at most `room` bytes. Says whether that was needed.
fn shorten(value: &mut Value, room: usize) -> bool {
    let mut is_shortened = false;
    while size(value) > room && halve_largest(value) {
        is_shortened = true;
    }
    is_shortened
}

/// Says whether there was anything left to halve.
fn halve_largest(value: &mut Value) -> bool {
    let whole = size(value);
    match value {
        Value::String(text) if text.len() > 80 => {
            *text = format!("{}…", &text[..text.floor_char_boundary(text.len() / 2)]);
            true
        }
        Value::Array(items) if items.len() > 2 && items.iter().all(|it| size(it) < whole / 3) => {
            items.truncate(items.len() / 2);
            items.push("…".into());
            true
        }
        Value::Array(items) => halve_one_of(items.iter_mut()),
        Value::Object(fields) => halve_one_of(fields.values_mut()),
        _ => false,
    }
}

fn halve_one_of<'a>(parts: impl Iterator<Item = &'a mut Value>) -> bool {
    let mut parts: Vec<_> = parts.collect();
    parts.sort_by_cached_key(|part| size(part));
    parts.into_iter().rev().any(halve_largest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Every page of `whole`'s `field`, each of which must fit.
    fn pages(whole: &Value, field: &str) -> Vec<Value> {
        let (mut pages, mut next) = (Vec::new(), Some(0));
        while let Some(offset) = next {
            let mut result = whole.clone();
            to_size(&mut result, "tool", Some(field), offset);
            assert!(size(&result) <= MOST_BYTES && pages.len() < 100);
            let note = result["cut"].as_str().and_then(|note| note.split_once("`offset` "));
            next = note.map(|(_, rest)| rest.split(',').next().unwrap().parse().unwrap());
            pages.push(result[field].take());
        }
        pages
    }

    #[test]
    fn the_pages_of_a_text_or_a_list_make_up_the_whole() {
        let text = "é\"\n\u{1}日本 plain ".repeat(5000);
        let files: Vec<_> = (0..3000).map(|number| json!({ "path": number })).collect();
        let whole = json!({ "files": files, "patch": text });

        let texts = pages(&whole, "patch");
        assert_eq!(texts.iter().map(|page| page.as_str().unwrap()).collect::<String>(), text);
        let lists = pages(&whole, "files");
        assert_eq!(
            lists.iter().flat_map(|page| page.as_array().unwrap().clone()).collect::<Vec<_>>(),
            files
        );
    }

    #[test]
    fn only_what_is_too_long_is_shortened() {
        let (small, mut large) =
            (json!({ "log": "short" }), json!({ "id": "a", "prompt": "x".repeat(1 << 20) }));
        let mut result = small.clone();
        to_size(&mut result, "log", Some("log"), 0);
        assert_eq!(result, small);

        to_size(&mut large, "dispatch", None, 0);
        assert!(size(&large) <= MOST_BYTES && large["id"] == "a" && large["cut"].is_string());
    }
}
