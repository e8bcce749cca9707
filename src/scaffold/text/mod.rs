//! Editing a user's text so that no byte outside the edit moves.

mod json;
mod markdown;

use std::ops::Range;

use anyhow::{Result, ensure};

pub use json::Json;
pub use markdown::Code;

use crate::refusal::refusal;

const BOM: &[u8] = b"\xef\xbb\xbf";

/// A file in UTF-8 or any other encoding that leaves ASCII as it is.
#[derive(Clone)]
pub struct Source {
    has_bom: bool,
    bytes: Vec<u8>,
    /// The same with a `?` for each byte that is not ASCII. Any parser can read it, and its offsets
    /// are those of the bytes.
    ascii: String,
}

/// A line of a [`Source`].
#[derive(Clone, Debug)]
pub struct Line<'source> {
    /// Without its line end.
    pub text: &'source str,
    /// With its line end.
    pub span: Range<usize>,
}

impl Source {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let has_bom = bytes.starts_with(BOM);
        let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
        let source = Self { has_bom, bytes: bytes.into(), ascii: mask(bytes) };
        let not_text = |cause| refusal!("{cause}").hint("save it as UTF-8, then run this again");
        ensure!(encoding_rs::Encoding::for_bom(bytes).is_none(), not_text("it is UTF-16".into()));
        if let Some(line) = source.ascii.find('\0').map(|at| source.line_number(at)) {
            return Err(not_text(format!("line {line} has a NUL byte, as UTF-16 does")).into());
        }
        Ok(source)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [if self.has_bom { BOM } else { b"" }, &self.bytes].concat()
    }

    pub fn ascii(&self) -> &str {
        &self.ascii
    }

    /// The real bytes of a range.
    pub fn slice(&self, span: Range<usize>) -> &[u8] {
        &self.bytes[span]
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.ascii.split_inclusive('\n').scan(0, |start, line| {
            let span = *start..*start + line.len();
            *start = span.end;
            Some(Line { text: line.lines().next().unwrap_or_default(), span })
        })
    }

    /// The line that reads `text`, but for the space around it.
    pub fn find_line(&self, text: &str) -> Option<Range<usize>> {
        self.lines().filter(|line| line.text.trim() == text).last().map(|line| line.span)
    }

    pub fn line_number(&self, offset: usize) -> usize {
        self.ascii[..offset].matches('\n').count() + 1
    }

    /// The line end of the first line.
    pub fn line_end(&self) -> &'static str {
        let first = self.ascii.split_inclusive('\n').next().unwrap_or_default();
        if first.ends_with("\r\n") { "\r\n" } else { "\n" }
    }

    /// Replaces a range with `text`, whose line ends become the file's own.
    pub fn splice(&mut self, span: Range<usize>, text: &str) {
        let text = text.replace('\n', self.line_end());
        self.ascii.replace_range(span.clone(), &mask(text.as_bytes()));
        self.bytes.splice(span, text.into_bytes());
    }

    /// Adds lines at the end, after a blank one. A file that had no last line end has none after.
    pub fn append(&mut self, lines: &str) {
        let text = match self.ascii.chars().last() {
            None => format!("{lines}\n"),
            Some('\n') => format!("\n{lines}\n"),
            Some(_) => format!("\n\n{lines}"),
        };
        self.splice(self.ascii.len()..self.ascii.len(), &text);
    }

    /// Takes whole lines out. It is the exact reverse of [`append`](Self::append).
    pub fn cut(&mut self, span: Range<usize>) {
        let (mut before, after) = (&self.ascii[..span.start], &self.ascii[span.end..]);
        let previous = before.split_inclusive('\n').next_back().unwrap_or_default();
        let line_end = if previous.ends_with("\r\n") { "\r\n" } else { "\n" };
        // The blank line above stays if it is all that parts the text around.
        if previous == line_end && after.lines().next().is_none_or(str::is_empty) {
            before = &before[..before.len() - line_end.len()];
        }
        if !self.ascii[span.clone()].ends_with('\n') {
            before = before.strip_suffix(line_end).unwrap_or(before);
        }
        self.splice(before.len()..span.end, "");
    }
}

fn mask(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { '?' }).collect()
}

/// `bytes` with every CRLF as a line feed, which is how texts are compared and hashed.
pub fn with_line_feeds(bytes: &[u8]) -> Vec<u8> {
    let is_kept = |&(at, _): &(usize, &u8)| !bytes[at..].starts_with(b"\r\n");
    bytes.iter().enumerate().filter(is_kept).map(|(_, &byte)| byte).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_appended_follows_the_file_and_can_be_cut_out() {
        for (before, after) in [
            ("", "x\n"),
            ("\u{feff}", "\u{feff}x\n"),
            ("\n", "\n\nx\n"),
            ("a", "a\n\nx"),
            ("a\r", "a\r\n\nx"),
            ("é\r\nb", "é\r\nb\r\n\r\nx"),
            ("a\r\n", "a\r\n\r\nx\r\n"),
        ] {
            let mut source = Source::new(before.as_bytes()).unwrap();
            source.append("x");
            assert_eq!(source.to_bytes(), after.as_bytes());
            source.cut(source.find_line("x").unwrap());
            assert_eq!(source.to_bytes(), before.as_bytes());
        }
    }
}
