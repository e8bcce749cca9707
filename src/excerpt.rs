//! Pieces of a text that may be of any length.

/// At most about `limit` bytes from the start.
pub fn start(text: &str, limit: usize) -> String {
    let text = text.trim();
    match text.split_at(text.floor_char_boundary(limit)) {
        (all, "") => all.to_owned(),
        (start, _) => format!("{start}…"),
    }
}

/// At most about `limit` bytes from the end.
pub fn end(text: &str, limit: usize) -> String {
    let text = text.trim();
    match text.split_at(text.ceil_char_boundary(text.len().saturating_sub(limit))) {
        ("", all) => all.to_owned(),
        (_, end) => format!("…{end}"),
    }
}

/// Each line behind `> `, so that none of somebody else's text can pass for ours.
pub fn quoted(text: &str) -> String {
    let text = console::strip_ansi_codes(text.trim()).replace("\r\n", "\n").replace('\0', "");
    let lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']).map(|line| format!("> {line}"));
    lines.collect::<Vec<_>>().join("\n")
}

/// The end of a stream.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    const KEPT: usize = 64 << 10;

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(Self::KEPT));
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    pub fn last_line(&self) -> Option<String> {
        let text = console::strip_ansi_codes(&self.text()).into_owned();
        text.lines().rfind(|line| !line.trim().is_empty()).map(|line| start(line, 300))
    }
}

impl std::io::Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_never_splits_a_character() {
        assert_eq!([start("añb", 2), start("añb", 4)], ["a…", "añb"]);
        assert_eq!([end("añb", 2), end("añb\n", 4)], ["…b", "añb"]);
    }
}
