//! The hunks of a unified diff, in colour.

use anyhow::Result;

use super::{Text, Tone, Ui};

impl Ui {
    /// Prints a patch: byte for byte to a program, in colour to a terminal.
    pub fn patch(&self, patch: &[u8]) -> Result<()> {
        if console::user_attended() {
            self.print(Text::from_hunks(patch))
        } else {
            self.data(patch)
        }
    }
}

impl Text {
    pub fn from_hunks(hunks: &[u8]) -> Self {
        let mut text = Self::default();
        for (at, line) in String::from_utf8_lossy(hunks).lines().enumerate() {
            let tone = match line.chars().next() {
                Some('+') => Tone::Good,
                Some('-') => Tone::Bad,
                Some('d') => Tone::Strong,
                Some('@') => Tone::Note,
                Some('\\') => Tone::Faint,
                _ => Tone::Plain,
            };
            text += Self::from(if at == 0 { "" } else { "\n" }) + tone.paint(line);
        }
        text
    }
}
