//! An error that knows the command that mends it.

use std::fmt;

/// What went wrong, and what to do about it. It travels inside an [`anyhow::Error`], either as the
/// error itself or as context around a cause.
#[derive(Debug)]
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

    /// The ways out of `error`, if it has any.
    pub fn mends_of(error: &anyhow::Error) -> &[String] {
        error.downcast_ref::<Self>().map_or(&[], |refusal| &refusal.mends)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)
    }
}

impl std::error::Error for Refusal {}

/// A [`Refusal`] from a format string.
macro_rules! refusal {
    ($($format:tt)*) => { $crate::refusal::Refusal::new(format!($($format)*)) };
}
pub(crate) use refusal;
