//! The hunks of a unified diff, in colour.

use super::{Text, Tone};

impl Text {
    pub fn from_hunks(hunks: &[u8]) -> Self {
        let mut text = Self::default();
        for (at, line) in String::from_utf8_lossy(hunks).lines().enumerate() {
            let tone = match line.chars().next() {
                Some('+') => Tone::Good,
                Some('-') => Tone::Bad,
                Some('@') => Tone::Note,
                Some('\\') => Tone::Faint,
                _ => Tone::Plain,
            };
            text += Self::from(if at == 0 { "" } else { "\n" }) + tone.paint(line);
        }
        text
    }
}
