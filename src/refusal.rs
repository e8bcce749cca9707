//! An error that knows the command that fixes it.

use std::io;

use derive_more::{Display, Error};

use crate::progress::Cancelled;

/// What went wrong, and what to do about it. It travels inside an [`anyhow::Error`], either as the
/// error itself or as context around a cause.
#[derive(Debug, Display, Error)]
#[display("{what}")]
pub struct Refusal {
    what: String,
    hints: Vec<String>,
    kind: ErrorKind,
}

/// Why an operation did not go through, for a front end that must tell the cases apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// It cannot be done as things stand, and the error says what would change that.
    Refused,
    /// What it names does not exist.
    NotFound,
    /// This caller may not ask for it.
    Forbidden,
    Cancelled,
    /// Something unforeseen went wrong.
    Failed,
}

impl ErrorKind {
    pub fn of(error: &anyhow::Error) -> Self {
        if error.is::<Cancelled>() {
            return Self::Cancelled;
        }
        error.downcast_ref::<Refusal>().map_or(Self::Failed, |refusal| refusal.kind)
    }
}

impl Refusal {
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), hints: Vec::new(), kind: ErrorKind::Refused }
    }

    pub fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Adds a way out, which is printed as a hint.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// The ways out of `error`, if it has any. Any write can meet a fault of the disk, so that one's
    /// is added here.
    pub fn hints_of(error: &anyhow::Error) -> Vec<String> {
        let own = error.downcast_ref::<Self>().into_iter().flat_map(|refusal| &refusal.hints);
        DiskFault::behind(error)
            .map(|fault| fault.hint().into())
            .into_iter()
            .chain(own.cloned())
            .collect()
    }
}

/// What git or another local tool said of its own failure, which is all that it passes on.
#[derive(Debug, Display, Error)]
pub struct ToolMessage(#[error(not(source))] pub String);

/// Why nothing can be written until somebody has seen to the disk.
#[derive(Clone, Copy, Debug, Display, Error)]
pub enum DiskFault {
    #[display("No space left on device")]
    Full,
    #[display("Read-only file system")]
    ReadOnly,
}

impl DiskFault {
    /// The fault that caused `error`. Text that only passes through `vx`, such as a reviewer's or a
    /// forge's, is never taken for one.
    pub fn behind(error: &anyhow::Error) -> Option<Self> {
        error.chain().find_map(|cause| {
            if let Some(ToolMessage(said)) = cause.downcast_ref() {
                return said.lines().find_map(Self::named_in);
            }
            match cause.downcast_ref().map(io::Error::kind) {
                Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => Some(Self::Full),
                Some(io::ErrorKind::ReadOnlyFilesystem) => Some(Self::ReadOnly),
                _ => cause.downcast_ref().copied(),
            }
        })
    }

    fn named_in(line: &str) -> Option<Self> {
        let says = |signs: &[&str]| {
            !line.contains("remote: ") && signs.iter().any(|sign| line.contains(sign))
        };
        let system =
            [": No space left on device", ": Disk quota exceeded", ": Disc quota exceeded"];
        // Of a write that fails once its file is open, git often gives no cause.
        let git = [
            "Out of diskspace",
            "nable to write file",
            "nable to write new index",
            "couldn't write '",
        ];
        let is_full = says(&system)
            || (says(&git) && !says(&[": No such file", ": Permission denied"]))
            || (says(&["unable to create directory for"]) && says(&[": No such file"]));
        says(&[": Read-only file system"])
            .then_some(Self::ReadOnly)
            .or(is_full.then_some(Self::Full))
    }

    fn hint(self) -> &'static str {
        match self {
            Self::Full => "no work is lost: make room on that disk, and try again",
            Self::ReadOnly => "no work is lost: make that disk writable, and try again",
        }
    }
}

/// A [`Refusal`] from a format string.
macro_rules! refusal {
    ($($format:tt)*) => { $crate::refusal::Refusal::new(format!($($format)*)) };
}
pub(crate) use refusal;
