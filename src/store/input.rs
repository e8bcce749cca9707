//! Reading what other people wrote, within the limits.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};
use serde::de::DeserializeOwned;

use super::atomic::if_present;
use crate::refusal::refusal;

/// How long a file may stay empty while an editor saves it.
const LONGEST_SAVE: Duration = Duration::from_secs(2);

/// The most that `vx` takes of one kind of input.
#[derive(Clone, Copy)]
pub struct Limit {
    mebibytes: u64,
    of: &'static str,
}

impl Limit {
    pub const MESSAGE: Self = Self { mebibytes: 1, of: "a prompt, an answer or a message" };
    pub const EVENT: Self = Self { mebibytes: 64, of: "one event of an agent" };
    pub const FILE: Self = Self { mebibytes: 16, of: "a file that vx reads" };
    pub const PACK: Self =
        Self { mebibytes: 4096, of: "what comes from a sandbox or a machine at once" };
    pub const REMOTE_MESSAGE: Self = Self { mebibytes: 64, of: "a message between two machines" };
    pub const REPLY: Self = Self { mebibytes: 32, of: "a reply of a forge" };
    pub const IMAGE: Self = Self { mebibytes: 10, of: "an attached image" };

    pub const fn bytes(self) -> u64 {
        self.mebibytes << 20
    }

    /// Refuses `what` if its `size` is past the limit.
    pub fn check(self, what: &str, size: usize) -> Result<()> {
        let Self { mebibytes, of } = self;
        ensure!(size as u64 <= self.bytes(), "{what} is over {mebibytes} MiB, the limit for {of}");
        Ok(())
    }

    /// Reads `source` to its end, but gives up as soon as it passes the limit.
    pub fn read(self, what: &str, source: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = source.take(self.bytes() + 1).read_to_end(&mut bytes);
        read.with_context(|| format!("cannot read {what}"))?;
        self.check(what, bytes.len())?;
        Ok(bytes)
    }
}

/// Refuses a prompt, an answer or a reply that is empty or too long.
pub fn require_message(what: &str, text: &str) -> Result<()> {
    Limit::MESSAGE.check(what, text.len())?;
    ensure!(!text.trim().is_empty(), "{what} is empty");
    Ok(())
}

/// The bytes of the file at `path`, if there is one.
pub fn bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let name = path.display().to_string();
    // Without the flag, a named pipe in the file's place would be waited on for ever.
    let file = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path);
    let file = if_present(file).with_context(|| format!("cannot read {name}"))?;
    file.map(|file| Limit::FILE.read(&name, file)).transpose()
}

/// Text as an editor saved it: UTF-8, unless a byte-order mark says otherwise.
pub fn decode(what: &str, bytes: &[u8]) -> Result<String> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let line = || text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
    ensure!(
        !malformed,
        refusal!("{what} is not {} text, from line {}", encoding.name(), line())
            .hint("save it as UTF-8")
    );
    Ok(text.into_owned())
}

/// As [`bytes`], but waits for an editor that has just emptied the file in order to save it. Taken as
/// blank, it would switch off a limit, the checks or the sandbox.
fn saved_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    let mut saved = bytes(path)?;
    while saved.as_ref().is_some_and(Vec::is_empty) {
        // Wait once whatever its date, since emptying a file changes that a moment later.
        thread::sleep(LONGEST_SAVE / 100);
        saved = bytes(path)?;
        if age().is_none_or(|age| age > LONGEST_SAVE) {
            break;
        }
    }
    Ok(saved)
}

/// A JSON file that the user edits. One that is absent or blank gives the default.
pub fn json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let name = path.display().to_string();
    let text = decode(&name, &saved_bytes(path)?.unwrap_or_default())?;
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    let invalid = |error: &_| refusal!("{name} is not valid").hint(json_hint(&text, error));
    let mut json = serde_json::Deserializer::from_str(&text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let refusal = invalid(error.inner());
        // A path to where the syntax broke would only mislead.
        let cause =
            if error.inner().is_data() { Error::new(error) } else { error.into_inner().into() };
        cause.context(refusal)
    })?;
    json.end().map_err(|error| {
        let refusal = invalid(&error);
        Error::new(error).context(refusal)
    })?;
    Ok(value)
}

/// What to do about `error`. `serde_json` says only what it expected, and not what it met.
pub fn json_hint(text: &str, error: &serde_json::Error) -> &'static str {
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let met = line.get(error.column().saturating_sub(1)..).and_then(|rest| rest.chars().next());
    match met.filter(|_| error.is_syntax()) {
        Some('/' | '#') => "JSON has no comments: take that one out",
        Some('\'' | '‘' | '“' | '„') => "JSON takes straight double quotes only",
        Some('\u{a0}') => "that is a no-break space: type a plain one",
        _ => "correct that line",
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_file_that_is_being_saved_is_not_taken_as_blank() {
        let file = tempfile::NamedTempFile::new().unwrap();
        thread::scope(|scope| {
            let reader = scope.spawn(|| json::<Vec<u8>>(file.path()).unwrap());
            thread::sleep(Duration::from_millis(50));
            file.as_file().write_all(b"[1]").unwrap();
            assert_eq!(reader.join().unwrap(), [1]);
        });
    }

    #[test]
    fn a_file_that_stays_empty_gives_the_default_whatever_its_date() {
        let (now, day) = (SystemTime::now(), Duration::from_hours(24));
        for date in [now - day, now, now + day] {
            let file = tempfile::NamedTempFile::new().unwrap();
            file.as_file().set_modified(date).unwrap();
            assert_eq!(json::<Option<u8>>(file.path()).unwrap(), None);
        }
    }
}
