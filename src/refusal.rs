//! An error that knows the command that mends it.

use derive_more::{Display, Error};

/// What went wrong, and what to do about it. It travels inside an [`anyhow::Error`], either as the
/// error itself or as context around a cause.
#[derive(Debug, Display, Error)]
#[display("{what}")]
pub struct Refusal {
    what: String,
    mends: Vec<String>,
}

impl Refusal {
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), mends: Vec::new() }
    }

    /// Adds a way out, which is printed as a hint.
    pub fn mend(mut self, mend: impl Into<String>) -> Self {
        self.mends.push(mend.into());
        self
    }

    /// The ways out of `error`, if it has any. Any write can meet a fault of the disk, so that one's
    /// is added here.
    pub fn mends_of(error: &anyhow::Error) -> Vec<String> {
        let own = error.downcast_ref::<Self>().into_iter().flat_map(|refusal| &refusal.mends);
        DiskFault::behind(error)
            .map(|fault| fault.mend().into())
            .into_iter()
            .chain(own.cloned())
            .collect()
    }
}

/// Why nothing can be written until somebody has seen to the disk.
#[derive(Clone, Copy, Debug, Display, Error)]
pub enum DiskFault {
    #[display("No space left on device")]
    Full,
    #[display("Read-only file system")]
    ReadOnly,
}

impl DiskFault {
    /// It goes by the words, which are all that git passes on.
    pub fn behind(error: &anyhow::Error) -> Option<Self> {
        let said = format!("{error:#}").to_lowercase();
        let mentions = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        if mentions(&["read-only file system"]) {
            return Some(Self::ReadOnly);
        }
        // Of a write that fails once its file is open, git often gives no cause.
        let git = [
            "out of diskspace",
            "unable to write file",
            "unable to write new index",
            "couldn't write '",
        ];
        (mentions(&["no space left", "quota exceeded"]) || mentions(&git)).then_some(Self::Full)
    }

    fn mend(self) -> &'static str {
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
