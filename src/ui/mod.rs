//! The terminal. Results go to stdout; progress, warnings and hints go to stderr.
//!
//! All that is printed passes through [`Text`], which is where control characters are escaped, so
//! a soldier's words or a file's name can never drive the terminal.

mod diff;
mod progress;
mod prompt;
mod screen;
mod table;
mod text;
mod wrap;

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Error, Result};
use serde::Serialize;

pub use progress::{ProgressLog, Spinner};
pub use prompt::Prompt;
pub use screen::Screen;
pub use table::Table;
pub use text::{Text, Tone};
pub use wrap::wrap_indented;

use crate::refusal::Refusal;
use crate::store::document::Versioned;

/// The version of every `--json` document.
pub const JSON_VERSION: u32 = 1;

pub struct Ui {
    quiet: bool,
}

impl Ui {
    pub fn new(quiet: bool) -> Self {
        Self { quiet }
    }

    /// Prints a line of the command's result.
    pub fn print(&self, text: impl Into<Text>) -> Result<()> {
        self.stream(text.into() + "\n")
    }

    /// Prints a piece of a result that comes bit by bit, with no line end of its own.
    pub fn stream(&self, text: impl Into<Text>) -> Result<()> {
        self.write(text.into().render(console::colors_enabled()).as_bytes())
    }

    /// Prints the command's result as one JSON document. `value` must be an object.
    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        let mut json = serde_json::to_string_pretty(&document(value)?)? + "\n";
        let controls: BTreeSet<_> = json.chars().filter(|&c| text::is_high_control(c)).collect();
        for control in controls {
            json = json.replace(control, &format!("\\u{:04x}", u32::from(control)));
        }
        self.write(json.as_bytes())
    }

    /// Prints data, such as a patch or a path: byte for byte to a program, escaped to a terminal.
    pub fn data(&self, bytes: &[u8]) -> Result<()> {
        if console::user_attended() {
            self.write(Text::from(&*String::from_utf8_lossy(bytes)).render(false).as_bytes())
        } else {
            self.write(bytes)
        }
    }

    #[expect(clippy::unused_self, reason = "whoever prints must have been given the Ui")]
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
            written => Ok(written.map_err(|error| Error::new(error).context("cannot print"))?),
        }
    }

    /// Says on stderr what is going on, unless `--quiet` was given.
    pub fn say(&self, text: impl Into<Text>) {
        if !self.quiet {
            let _ = self.alert(text);
        }
    }

    /// Writes to stderr whatever the flags, and tells whether that worked.
    #[expect(clippy::unused_self, reason = "whoever prints must have been given the Ui")]
    pub fn alert(&self, text: impl Into<Text>) -> io::Result<()> {
        let line = format!("{}\n", text.into().render(console::colors_enabled_stderr()));
        io::stderr().write_all(line.as_bytes())
    }

    pub fn hint(&self, hint: impl Into<Text>) {
        self.say(Tone::Note.paint("hint: ") + hint);
    }

    pub fn warn(&self, warning: impl Into<Text>) {
        let _ = self.alert(Tone::Attention.paint("warning: ") + warning);
    }

    /// Reports an error that the command went on from.
    pub fn warn_of(&self, error: &Error) {
        self.report(Tone::Attention.paint("warning: "), error);
    }

    pub fn error(&self, error: &Error) {
        self.report(Tone::Bad.paint("error: "), error);
    }

    fn report(&self, label: Text, error: &Error) {
        let _ = self.alert(label + format!("{error:#}"));
        for hint in Refusal::hints_of(error) {
            let _ = self.alert(Tone::Note.paint("hint: ") + hint);
        }
    }

    /// Shows an operation's progress until it is dropped.
    pub fn spinner(&self) -> Spinner<'_> {
        Spinner::new(self)
    }

    pub fn progress_log(&self) -> ProgressLog<'_> {
        ProgressLog(self)
    }

    pub fn screen(&self) -> Screen<'_> {
        Screen { ui: self, shown: String::new() }
    }
}

/// A result as programs get it. Through a map, so that its own `schema_version` does not appear twice.
pub fn document(value: &impl Serialize) -> Result<serde_json::Value> {
    Ok(serde_json::to_value(Versioned { schema_version: JSON_VERSION, body: value })?)
}

/// The terminal's width, if stdout is one.
fn terminal_width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| columns.into())
}

/// The reader of stdout has gone, as `head` does. That ends the command, and is no failure.
#[derive(Debug, derive_more::Display, derive_more::Error)]
#[display("stdout was closed")]
pub struct ClosedPipe;
