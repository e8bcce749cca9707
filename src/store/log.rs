//! A task's log: what its soldier said and did, as text for a person.
//!
//! It is two files. When the newer is full it replaces the older, so the two hold at most 64 MiB.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::excerpt;
use crate::progress::Progress;
use crate::store::RunDir;
use crate::store::atomic::{self, if_present};

const HALF: u64 = 32 << 20;

#[derive(Clone)]
pub struct Log {
    whole: Halves,
    /// Without any output.
    brief: Halves,
}

#[derive(Clone)]
struct Halves {
    newer: PathBuf,
    older: PathBuf,
}

/// One of the two forms in which a log is kept.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Form {
    Whole,
    Brief,
}

/// A place in one form of a log, which stays true when the halves change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    inode: u64,
    offset: u64,
}

impl Log {
    pub fn of(run: &RunDir) -> Self {
        Self {
            whole: Halves { newer: run.log(), older: run.older_log() },
            brief: Halves { newer: run.brief_log(), older: run.older_brief_log() },
        }
    }

    /// Adds a program's output.
    pub fn append(&self, bytes: &[u8]) {
        self.whole.append(bytes);
    }

    /// The newer half, for a child to write to.
    pub fn file(&self) -> Result<File> {
        self.whole.file()
    }

    /// Adds a line from `vx` itself, with the time.
    pub fn note(&self, what: &str) {
        let line = format!("── {} {what}\n", ZonedDateTime::now().strftime("%H:%M:%S"));
        self.whole.append(line.as_bytes());
        self.brief.append(line.as_bytes());
    }

    /// What the soldier was told.
    pub fn told(&self, text: &str) {
        self.whole.entry("> ", &excerpt::start(text, 2000));
        self.brief.entry("> ", &excerpt::start(text, 300));
    }

    pub fn said(&self, text: &str) {
        self.whole.entry("", text);
        self.brief.entry("", text);
    }

    pub fn called(&self, action: &str) {
        self.whole.entry("$ ", &excerpt::start(action, 2000));
        self.brief.entry("$ ", &excerpt::start(&action.replace('\n', " "), 100));
    }

    /// What a tool has answered.
    pub fn saw(&self, result: &str) {
        self.whole.entry("  ", &excerpt::end(result, 2000));
    }

    /// When the soldier was last heard from.
    pub fn last_activity(&self) -> Option<Timestamp> {
        fs::metadata(&self.whole.newer).ok()?.modified().ok()?.try_into().ok()
    }

    /// Its last whole lines, of at most `most` bytes.
    pub fn last_bytes(&self, most: usize) -> Result<String> {
        let Some(mut file) = if_present(File::open(&self.whole.newer))? else {
            return Ok(String::new());
        };
        let start = file.metadata()?.len().saturating_sub(most as u64);
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.take(most as u64).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text
            .split_once('\n')
            .filter(|_| start > 0)
            .map_or(&*text, |(_, whole)| whole)
            .to_owned())
    }

    /// Up to `most` of the bytes after `position`, which is moved past them.
    pub fn read_on(&self, form: Form, position: &mut Position, most: u64) -> Result<Vec<u8>> {
        let Halves { newer, older } = self.halves(form);
        let mut halves = Vec::new();
        // The newer first, so that a change of halves in between hides neither.
        for path in [newer, older] {
            if let Some(file) = if_present(File::open(path))? {
                halves.insert(0, (file.metadata()?.ino(), file));
            }
        }
        let start = halves.iter().position(|(inode, _)| *inode == position.inode).unwrap_or(0);
        let mut bytes = Vec::new();
        for (inode, mut file) in halves.into_iter().skip(start) {
            let offset = if inode == position.inode { position.offset } else { 0 };
            file.seek(SeekFrom::Start(offset))?;
            if let length @ 1.. = file.take(most).read_to_end(&mut bytes)? {
                *position = Position { inode, offset: offset + length as u64 };
                break;
            }
        }
        Ok(bytes)
    }

    /// Adds what was [read](Self::read_on) from another log.
    pub fn add_copy(&self, form: Form, bytes: &[u8]) -> Result<()> {
        self.halves(form).try_append(bytes)
    }

    pub fn end(&self, form: Form) -> Position {
        let newer = fs::metadata(&self.halves(form).newer);
        newer.map(|file| Position { inode: file.ino(), offset: file.len() }).unwrap_or_default()
    }

    pub fn clear(&self) -> Result<()> {
        let mut files =
            [&self.whole, &self.brief].into_iter().flat_map(|it| [&it.newer, &it.older]);
        files.try_for_each(|file| atomic::remove(file))
    }

    fn halves(&self, form: Form) -> &Halves {
        match form {
            Form::Whole => &self.whole,
            Form::Brief => &self.brief,
        }
    }

    pub fn reader(&self) -> Result<Reader> {
        self.whole.reader()
    }

    /// A task of the first release has only the whole log.
    pub fn brief_reader(&self) -> Result<Reader> {
        let has_only_whole = !self.brief.newer.exists()
            && fs::metadata(&self.whole.newer).is_ok_and(|it| it.len() > 0);
        if has_only_whole { self.reader() } else { self.brief.reader() }
    }
}

impl Halves {
    /// A log that cannot be written must not stop the work that it tells of.
    fn append(&self, bytes: &[u8]) {
        let _ = self.try_append(bytes);
    }

    fn try_append(&self, bytes: &[u8]) -> Result<()> {
        match if_present(fs::metadata(&self.newer))? {
            Some(file) if file.len() + bytes.len() as u64 > HALF => {
                fs::rename(&self.newer, &self.older)?
            }
            Some(_) => {}
            None => atomic::make_parent(&self.newer)?,
        }
        Ok(self.file()?.write_all(bytes)?)
    }

    fn file(&self) -> Result<File> {
        let mut options = OpenOptions::new();
        options.create(true).append(true).open(&self.newer).context("cannot write the log")
    }

    /// Adds `text` with `first` before its first line, and as many spaces before the others.
    fn entry(&self, first: &str, text: &str) {
        if !text.trim().is_empty() {
            let indent = format!("\n{}", " ".repeat(first.chars().count()));
            self.append(format!("{first}{}\n", text.trim().replace('\n', &indent)).as_bytes());
        }
    }

    fn reader(&self) -> Result<Reader> {
        let older = if_present(File::open(&self.older)).context("cannot read the log")?;
        Ok(Reader { newer: self.newer.clone(), file: older })
    }
}

impl Progress for Log {
    fn step(&self, what: &str) {
        self.note(what);
    }

    /// The sentinel watches the log for silence, so that is left unbroken.
    fn fell_silent(&self) {}

    fn warn(&self, warning: &str) {
        self.note(&format!("warning: {warning}"));
    }
}

/// Reads a log from its start. After its end, a later read gives what has been added since.
pub struct Reader {
    newer: PathBuf,
    file: Option<File>,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // Opened first, so that nothing is added to our file between its end and the change.
            let newest = if_present(File::open(&self.newer))?;
            if let Some(length @ 1..) =
                self.file.as_mut().map(|file| file.read(buffer)).transpose()?
            {
                return Ok(length);
            }
            let inode = |file: &Option<File>| Some(file.as_ref()?.metadata().ok()?.ino());
            if newest.is_none() || inode(&newest) == inode(&self.file) {
                return Ok(0);
            }
            self.file = newest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_follows_the_log_from_one_half_into_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::of(&RunDir::at(folder.path()));
        let mut reader = log.reader().unwrap();
        let mut skip = || io::copy(&mut reader, &mut io::sink()).unwrap();
        assert_eq!(skip(), 0);

        log.append(b"first");
        assert_eq!(skip(), 5);
        File::options().write(true).open(&log.whole.newer).unwrap().set_len(HALF).unwrap();
        log.append(b"second");

        assert_eq!(skip(), HALF - 5 + 6);
        assert_eq!(fs::read(&log.whole.newer).unwrap(), b"second");
    }

    #[test]
    fn a_position_outlasts_a_change_of_halves() {
        let folder = tempfile::tempdir().unwrap();
        let (log, mut position) = (Log::of(&RunDir::at(folder.path())), Position::default());
        let mut read = || log.read_on(Form::Whole, &mut position, 4).unwrap();
        log.append(b"first");
        assert_eq!(read(), b"firs");

        fs::rename(&log.whole.newer, &log.whole.older).unwrap();
        log.append(b"two");

        assert_eq!([read(), read(), read()], [&b"t"[..], b"two", b""]);
    }
}
