//! Keeping text that is not ours from passing for a line of a notice.

/// Text that is not ours, under a heading that says so.
pub fn quoted(heading: &str, texts: &[String]) -> Vec<String> {
    let heading = texts.first().map(|_| heading.to_owned());
    let lines = texts.iter().flat_map(|text| text.split(['\n', '\u{2028}', '\u{2029}']));
    heading.into_iter().chain(lines.map(|line| format!("> {line}"))).collect()
}

/// A reason can hold a soldier's text, which must not start a line of its own.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
