//! A question in a soldier's last message.

use std::iter;

use crate::excerpt;

const MARKER: &str = "needs-decision";
const MOST_OPTIONS: usize = 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
}

impl Question {
    /// The last `needs-decision:` line, with the list under it. Markdown around it is ignored,
    /// since models often add some.
    pub fn find(message: &str) -> Option<Self> {
        let lines: Vec<_> = message.lines().filter(|line| !line.trim().is_empty()).collect();
        let (at, text) = lines
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, line)| Some((at, marked(line, MARKER)?)))?;
        let mut below = lines[at + 1..].iter().copied().peekable();
        let text = Some(text).filter(|text| !text.is_empty());
        let text = text.or_else(|| below.next_if(|line| list_item(line).is_none()));
        let options = iter::from_fn(|| {
            let first = below.next()?;
            // What is indented under an option belongs to it, even a list.
            let rest = iter::from_fn(|| below.next_if(|line| indent(line) > indent(first) + 1));
            let lines: Vec<_> = iter::once(list_item(first)?).chain(rest.map(str::trim)).collect();
            Some(excerpt::start(&lines.join(" "), 500))
        });
        Some(Self {
            text: excerpt::start(text.unwrap_or("Which one?"), 2000),
            options: options.take(MOST_OPTIONS).collect(),
        })
    }
}

/// What follows `name:` on a line that begins with it. Emphasis around the name may close before the
/// colon, after it, or at the end of the line.
pub(in crate::task) fn marked<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let is_emphasis = |c: &char| matches!(c, '*' | '_' | '`');
    let bare = line.trim_start_matches(|c| {
        is_emphasis(&c) || c.is_whitespace() || matches!(c, '#' | '\u{feff}')
    });
    let (_, rest) =
        bare.split_at_checked(name.len()).filter(|(word, _)| word.eq_ignore_ascii_case(name))?;
    let close: String =
        line[..line.len() - bare.len()].chars().rev().take_while(is_emphasis).collect();
    let closed = rest.strip_prefix(&close).and_then(|rest| rest.strip_prefix(':'));
    let text = closed.or_else(|| {
        let rest = rest.strip_prefix(':')?.trim_end();
        rest.strip_prefix(&close).or(rest.strip_suffix(&close)).or(Some(rest))
    });
    text.map(str::trim)
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

fn list_item(line: &str) -> Option<&str> {
    let (bullet, item) = line.trim().split_once([' ', '\t'])?;
    let is_number =
        bullet.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
    (is_number || matches!(bullet, "-" | "*" | "+" | "•")).then(|| item.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_found_however_the_model_dresses_it() {
        let expected =
            Question { text: "Use `a`?".into(), options: vec!["yes".into(), "no, b".into()] };
        for message in [
            "Done so far.\nneeds-decision: Use `a`?\n- yes\n- no, b",
            "needs-decision: Use `a`?\r\n\r\n- yes\r\n- no, b\r\n\r\nThanks.\r\n- not an option",
            "**needs-decision:** Use `a`?\n1. yes\n2. no, b",
            "**needs-decision**: Use `a`?\n+ yes\n-\tno, b",
            "**`needs-decision:`** Use `a`?\n- yes\n- no,\n  b",
            "## **Needs-Decision: Use `a`?**\n  * yes\n  * no, b",
            "```\nneeds-decision:\nUse `a`?\n- yes\n- no, b\n```",
            "needs-decision: an earlier one\nneeds-decision: Use `a`?\n- yes\n- no, b",
        ] {
            assert_eq!(Question::find(message).as_ref(), Some(&expected), "{message}");
        }
    }

    #[test]
    fn a_list_under_an_option_does_not_shift_the_numbers() {
        let question =
            Question::find("needs-decision: Which?\n1. keep\n   - safe\n2. drop").unwrap();
        assert_eq!(question.options, ["keep - safe", "drop"]);
    }

    #[test]
    fn a_mention_of_the_marker_is_no_question() {
        for message in [
            "",
            "I saw no need for needs-decision: here",
            "> needs-decision: quoted",
            "ñññññññññññ",
        ] {
            assert_eq!(Question::find(message), None, "{message}");
        }
    }
}
