//! Words beside a label, in as many lines as the terminal needs.

use textwrap::{Options, WordSplitter};

use super::{Text, Tone, room};

/// With less room than this, lines of the terminal's whole width read better.
const NARROWEST: usize = 20;

/// `words` with all but their first line indented. No word is cut, so that a path can be copied.
pub fn hanging(words: &str, indent: usize) -> String {
    let width = room().map(|room| room.saturating_sub(indent)).filter(|&width| width >= NARROWEST);
    let options = Options::new(width.unwrap_or(usize::MAX));
    let options = options.break_words(false).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(words, options).join(&format!("\n{:indent$}", ""))
}

impl Text {
    /// This label, and beside it `words`, [`hanging`].
    pub fn beside(self, tone: Tone, words: &str) -> Self {
        let indent = self.width();
        self + tone.paint(hanging(words, indent))
    }
}
