//! A digest of a text that no formatter changes, and that any other edit does.
//!
//! Digests are stored in projects, so a text must keep the digest that it has.

mod markdown;
mod released;
mod script;

use std::path::Path;

use serde_json::Value;

pub use released::of_v0_1;

use crate::store::short_hash;

#[derive(Clone, Copy)]
pub enum Syntax {
    Markdown,
    Html,
    Script,
    Json,
    Other,
}

impl Syntax {
    pub fn of(path: &Path) -> Self {
        Self::named(&path.extension().unwrap_or_default().to_string_lossy())
    }

    /// By a file's extension, or a code fence's language.
    fn named(name: &str) -> Self {
        match name {
            "md" => Self::Markdown,
            "html" => Self::Html,
            "js" | "ts" => Self::Script,
            "json" => Self::Json,
            _ => Self::Other,
        }
    }

    pub fn digest(self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        let text = text.trim_start_matches('\u{feff}');
        short_hash(match self {
            Self::Markdown => markdown::unformatted(text),
            Self::Html => unformatted_html(text),
            Self::Script => script::unformatted(text),
            Self::Json => unformatted_json(text).unwrap_or_else(|| text.to_owned()),
            Self::Other => text.to_owned(),
        })
    }
}

/// Without the white space, and the two ends that HTML leaves optional and formatters write out.
fn unformatted_html(mut text: &str) -> String {
    let tokens: Vec<_> = std::iter::from_fn(|| take(&mut text, word_or_sign)).collect();
    tokens.join(" ").replace(" / >", " >").trim_end_matches(" < / html >").to_owned()
}

fn unformatted_json(text: &str) -> Option<String> {
    let mut value: Value = serde_json::from_str(text).ok()?;
    value.sort_all_objects();
    Some(value.to_string())
}

/// Takes the next token off `text`, past any white space. `length` says where it ends.
fn take<'text>(text: &mut &'text str, length: fn(&str) -> usize) -> Option<&'text str> {
    let rest = text.trim_start();
    let token;
    (token, *text) = rest.split_at(length(rest));
    (!token.is_empty()).then_some(token)
}

/// The length of the word that `text` begins with, or else of its first character.
fn word_or_sign(text: &str) -> usize {
    let word = text.len() - text.trim_start_matches(is_in_word).len();
    word.max(text.chars().next().map_or(0, char::len_utf8))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::Syntax::{self, Html, Json, Markdown, Other, Script};

    fn are_alike((syntax, one, other): (Syntax, &str, &str)) -> bool {
        syntax.digest(one.as_bytes()) == syntax.digest(other.as_bytes())
    }

    #[test]
    fn formatting_does_not_count() {
        for case in [
            (Markdown, "* *a* b\n", "\u{feff}- _a_\r\n  b"),
            (Markdown, "|a|\n|-|\n|b|", "| a   |\n| --- |\n| b   |"),
            (Markdown, "---\na: b c\n---\n", "---\na:\n  b\n  c\n---\n"),
            (Markdown, "```html\n<p>a<br></p>\n```", "~~~html\n<p>\n\ta<br />\n</p>\n~~~"),
            (Html, "<html><b>a</b>", "<html>\n<b\n>a</b\n>\n</html>"),
            (Script, "f((a) => [\"it's\", 1]);", "f(a => ['it\\'s', 1,],)"),
            (Script, "let a: B | C = { d: 1 }", "let a:\n| B\n| C = { 'd': 1 }"),
            (
                Script,
                "import a from 'a'; import b from 'b'",
                "import b from 'b'\nimport a from 'a'",
            ),
            (Script, "f(g(a) ? b : c)", "f((g(a)) ? b : c)"),
            (Json, r#"{"a":1,"b":[]}"#, "{\n\t\"b\": [],\n\t\"a\": 1\n}"),
        ] {
            assert!(are_alike(case), "{}", case.1);
        }
    }

    #[test]
    fn anything_else_does() {
        for case in [
            (Markdown, "any one", "anyone"),
            (Markdown, "a\nb", "a\n\nb"),
            (Markdown, "- a\n- b", "- a\n  - b"),
            (Markdown, "a", "a\n\n<!-- mine -->"),
            (Markdown, "a", "a\n\n[mine]: https://example.com"),
            (Markdown, "```sh\na\nb\n```", "```sh\na b\n```"),
            (Html, "<p>a, b</p>", "<p>a b</p>"),
            (Script, "(a || b) && c", "a || b && c"),
            (Script, "f('a;')", "f('a')"),
            (Script, "a ? 'b' : c", "a ? b : c"),
            (Script, "// a\nb()", "// a b()"),
            (Script, "'é", "'é\\"),
            (Json, "{}", "{} // mine"),
            (Other, "a b", "a  b"),
        ] {
            assert!(!are_alike(case), "{}", case.2);
        }
    }
}
