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

/// The arguments of a `git` or a `vx` that are neither options nor values of its `-C` and `-c`. The
/// first is the subcommand.
pub fn operands<'a, Word: AsRef<OsStr> + ?Sized + 'a>(
    args: impl IntoIterator<Item = &'a Word>,
) -> impl Iterator<Item = &'a OsStr> {
    let mut args = args.into_iter().map(AsRef::as_ref);
    std::iter::from_fn(move || {
        loop {
            match args.next()? {
                arg if ["-C", "-c", "--git-dir", "--work-tree"].iter().any(|it| arg == *it) => {
                    args.next();
                }
                arg if arg.as_encoded_bytes().starts_with(b"-") => {}
                arg => return Some(arg),
            }
        }
    })
}
