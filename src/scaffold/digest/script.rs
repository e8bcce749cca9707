//! TypeScript without its formatting, as far as the scripts that vx ships need it.

use std::iter;

use super::{is_in_word, single_spaced, take, word_or_sign};

const QUOTES: [char; 2] = ['"', '\''];

pub fn unformatted(mut text: &str) -> String {
    let mut tokens = Vec::new();
    for token in iter::from_fn(|| take(&mut text, token_length)).filter(|token| *token != ";") {
        tokens.push(token);
        drop_optional(&mut tokens);
    }
    let imports = tokens.windows(2).rposition(|it| it[0] == "from" && it[1].starts_with(QUOTES));
    let mut tokens: Vec<_> = tokens.into_iter().map(spelling).collect();
    // Formatters sort the imports, and the names within each.
    tokens[..imports.map_or(0, |from| from + 2)].sort();
    tokens.join("\n")
}

/// A comment or a string is one token, so that nothing in it is taken for code.
fn token_length(text: &str) -> usize {
    let through = |end: &str| text.find(end).map_or(text.len(), |at| at + end.len());
    match text.as_bytes() {
        [b'/', b'/', ..] => through("\n"),
        [b'/', b'*', ..] => through("*/"),
        [quote @ (b'"' | b'\'' | b'`'), rest @ ..] => {
            let mut is_escaped = false;
            let end = rest.iter().position(|byte| {
                let is_end = byte == quote && !is_escaped;
                is_escaped = *byte == b'\\' && !is_escaped;
                is_end
            });
            end.map_or(text.len(), |end| end + 2)
        }
        _ => word_or_sign(text),
    }
}

/// Drops the punctuation that the last token shows to be a matter of style.
fn drop_optional(tokens: &mut Vec<&str>) {
    let (length, plain) = match tokens[..] {
        [.., ",", close @ (")" | "]" | "}" | ">")] => (2, vec![close]),
        [.., before @ (":" | "="), "|"] => (2, vec![before]),
        [.., "(", parameter, ")", "=", ">"] => (5, vec![parameter, "=", ">"]),
        [.., "{" | ",", key, ":"] if key.trim_matches(QUOTES).chars().all(is_in_word) => {
            (2, vec![key.trim_matches(QUOTES), ":"])
        }
        [ref before @ .., ")", "?", next] if !matches!(next, "." | "?") => {
            let Some(condition) = last_group(before) else { return };
            (condition.len() + 4, [condition, &["?", next]].concat())
        }
        _ => return,
    };
    tokens.splice(tokens.len() - length.., plain);
}

/// What follows the parenthesis that is still open, if that begins an argument.
fn last_group<'all, 'text>(tokens: &'all [&'text str]) -> Option<&'all [&'text str]> {
    let mut depth = 1;
    let open = tokens.iter().rposition(|token| {
        depth += i32::from(*token == ")") - i32::from(*token == "(");
        depth == 0
    })?;
    matches!(tokens[..open], [.., "(" | ","]).then(|| &tokens[open + 1..])
}

/// One way to write a token that can be written in several.
fn spelling(token: &str) -> String {
    if let Some(string) = token.strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(QUOTES)) {
        format!("\"{}\"", string.replace("\\'", "'").replace("\\\"", "\""))
    } else if token.starts_with('/') {
        single_spaced(token)
    } else {
        token.to_owned()
    }
}
