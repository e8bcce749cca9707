//! Wrapping text to the terminal's width, beside a label.

use textwrap::{Options, WordSplitter};

use super::{Text, Tone, terminal_width};

/// With fewer columns than this left, the text is not wrapped.
const MIN_WIDTH: usize = 20;

/// Wraps `words`, indenting all but the first line. No word is split, so that a path can be copied.
pub fn wrap_indented(words: &str, indent: usize) -> String {
    let width = terminal_width()
        .map(|available| available.saturating_sub(indent))
        .filter(|&width| width >= MIN_WIDTH);
    let options = Options::new(width.unwrap_or(usize::MAX));
    let options = options.break_words(false).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(words, options).join(&format!("\n{:indent$}", ""))
}

impl Text {
    /// This label, followed by `words` wrapped with [`wrap_indented`].
    pub fn beside(self, tone: Tone, words: &str) -> Self {
        let indent = self.width();
        self + tone.paint(wrap_indented(words, indent))
    }
}
