//! A question in a soldier's last message.

use super::excerpt;

const MARKER: &str = "needs-decision:";
const MOST_OPTIONS: usize = 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
}

impl Question {
    /// The last `needs-decision:` line, with the list under it. Models dress such a line up in
    /// Markdown, which is looked through.
    pub fn find(message: &str) -> Option<Self> {
        let lines: Vec<_> =
            message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let (at, text) = lines
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, line)| Some((at, marked(line, MARKER)?)))?;
        let mut below = lines[at + 1..].iter().copied().peekable();
        let text = Some(text).filter(|text| !text.is_empty());
        let text = text.or_else(|| below.next_if(|line| list_item(line).is_none()));
        let options = below.map_while(list_item).take(MOST_OPTIONS);
        Some(Self {
            text: excerpt::start(text.unwrap_or("Which one?"), 2000),
            options: options.map(|option| excerpt::start(option, 500)).collect(),
        })
    }
}

/// What follows `marker` on a line that begins with it.
pub(super) fn marked<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    let bare = line.trim_start_matches(['*', '_', '`', '#', ' ', '\t', '\u{feff}']);
    let (word, rest) = bare.split_at_checked(marker.len())?;
    let emphasis = line[..line.len() - bare.len()].trim_start_matches(['#', ' ', '\t', '\u{feff}']);
    let rest = rest.trim_end();
    let rest = rest
        .strip_prefix(emphasis)
        .filter(|_| !emphasis.is_empty())
        .or(rest.strip_suffix(emphasis))
        .unwrap_or(rest);
    word.eq_ignore_ascii_case(marker).then(|| rest.trim())
}

fn list_item(line: &str) -> Option<&str> {
    let (bullet, item) = line.split_once(' ')?;
    let is_number =
        bullet.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
    (is_number || matches!(bullet, "-" | "*" | "•")).then(|| item.trim())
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
            "## **Needs-Decision: Use `a`?**\n  * yes\n  * no, b",
            "```\nneeds-decision:\nUse `a`?\n- yes\n- no, b\n```",
            "needs-decision: an earlier one\nneeds-decision: Use `a`?\n- yes\n- no, b",
        ] {
            assert_eq!(Question::find(message).as_ref(), Some(&expected), "{message}");
        }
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
