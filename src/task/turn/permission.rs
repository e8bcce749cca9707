//! The answers that a request for a permission takes.

use std::str::FromStr;

use anyhow::{Error, Result, bail};

use crate::refusal::refusal;

pub const OPTIONS: [&str; 3] = ["allow", "deny", "always"];

#[derive(Debug, PartialEq, Eq)]
pub enum Permission {
    Allow,
    /// And the same request for the rest of the task.
    Always,
    Deny {
        reason: String,
    },
}

impl FromStr for Permission {
    type Err = Error;

    /// An answer that is not plainly one of the three is refused.
    fn from_str(answer: &str) -> Result<Self> {
        let (word, rest) = answer.trim().split_once([':', ',', ' ']).unwrap_or((answer.trim(), ""));
        Ok(match (word.to_lowercase().as_str(), rest.trim()) {
            ("allow" | "yes", "") => Self::Allow,
            ("always", "") => Self::Always,
            ("deny" | "no", reason) => Self::Deny { reason: reason.into() },
            _ => bail!(
                refusal!("{answer:?} does not answer a permission request")
                    .hint("say `allow`, `always`, `deny`, or `deny: <the reason>`")
            ),
        })
    }
}
