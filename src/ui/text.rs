//! Coloured text, in which any escape sequence from outside is made harmless.

use std::ops::{Add, AddAssign};

use console::Style;

/// What a piece of text means, and so how it looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Note,
    Good,
    Attention,
    Bad,
}

impl Tone {
    pub fn paint(self, text: impl Into<String>) -> Text {
        Text(vec![(self, text.into())])
    }

    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Note => style.cyan(),
            Self::Good => style.green(),
            Self::Attention => style.yellow(),
            Self::Bad => style.red(),
        }
    }
}

/// Pieces of text, each in one tone. Join them with `+`.
#[derive(Clone, Debug, Default)]
pub struct Text(Vec<(Tone, String)>);

impl Text {
    pub(super) fn render(&self, colour: bool) -> String {
        let paint = |(tone, text): &(Tone, String)| {
            tone.style().force_styling(colour).apply_to(escape_controls(text)).to_string()
        };
        self.0.iter().map(paint).collect()
    }

    pub(super) fn width(&self) -> usize {
        console::measure_text_width(&self.render(false))
    }

    /// The text on one line, cut to at most `width` columns.
    pub(super) fn clip(&self, mut width: usize) -> Self {
        let mut clipped = Self::default();
        for (tone, text) in &self.0 {
            if width == 0 {
                break;
            }
            let line = escape_controls(text).replace(['\n', '\t'], " ");
            let piece = console::truncate_str(&line, width, "…");
            width = width.saturating_sub(console::measure_text_width(&piece));
            clipped += tone.paint(piece);
        }
        clipped
    }
}

/// Replaces control characters with visible symbols. Line ends and tabs stay.
fn escape_controls(text: &str) -> String {
    let picture = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        c if is_high_control(c) => '\u{fffd}',
        c => c,
    };
    text.replace("\r\n", "\n").chars().map(picture).collect()
}

/// The controls that JSON allows in a string, and the marks that reorder the text around them.
pub(super) fn is_high_control(c: char) -> bool {
    matches!(c, '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl<S: Into<String>> From<S> for Text {
    fn from(text: S) -> Self {
        Tone::Plain.paint(text)
    }
}

impl<T: Into<Text>> AddAssign<T> for Text {
    fn add_assign(&mut self, more: T) {
        self.0.extend(more.into().0);
    }
}

impl<T: Into<Text>> Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self += more;
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_colours_reach_the_terminal() {
        let text = Tone::Bad.paint("a\x1b]0;title\x07") + "b\rc\u{9b}2J\r\n";
        assert_eq!(text.render(true), "\x1b[31ma␛]0;title␇\x1b[0mb␍c\u{fffd}2J\n");
    }
}
