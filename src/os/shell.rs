//! Text that a shell must take as one word.

use std::ffi::OsStr;

/// Quotes `word` for `sh`, so that a suggested command can be pasted as it stands.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let quoted = shlex::Quoter::new().allow_nul(true).quote(&word);
    quoted.expect("only a NUL is refused, and it is allowed").into_owned()
}

/// A command as one line of `sh`.
pub fn line(words: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
