//! What a task's soldiers have used.

use std::fmt;
use std::iter::Sum;

use serde::{Deserialize, Serialize};

use crate::harness::UsageTotals;
use crate::project::Spent;
use crate::store::Unknown;
use crate::words;

/// The sum over all turns and attempts, as far as the harness tells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub cost_usd: Option<f64>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Usage {
    /// All that the model has read, from its cache or not.
    pub fn tokens_in(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_read_tokens)
            .saturating_add(self.cache_write_tokens)
    }

    pub fn spent(&self) -> Spent {
        let tokens = self.tokens_in().saturating_add(self.output_tokens);
        Spent { usd: self.cost_usd.unwrap_or_default(), tokens, ..Spent::default() }
    }

    /// In money, or else in tokens.
    pub fn cost(&self) -> String {
        self.cost_usd.map_or_else(|| format!("{} tokens", self.spent().tokens), words::dollars)
    }

    /// A part of this sum, which was `before`, is `now`.
    pub fn replace(&mut self, before: UsageTotals, now: UsageTotals) {
        let mut totals = self.totals();
        totals.replace(before, now);
        UsageTotals {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_tokens,
            cache_write: self.cache_write_tokens,
            cost_usd: self.cost_usd,
        } = totals;
    }

    pub fn totals(&self) -> UsageTotals {
        UsageTotals {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_tokens,
            cache_write: self.cache_write_tokens,
            cost_usd: self.cost_usd,
        }
    }
}

impl<'a> Sum<&'a Self> for Usage {
    fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum.replace(UsageTotals::default(), part.totals());
        }
        sum
    }
}

/// "1200 tokens in, 80 out, $0.02".
impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tokens in, {} out", self.tokens_in(), self.output_tokens)?;
        self.cost_usd.iter().try_for_each(|cost| write!(f, ", {}", words::dollars(*cost)))
    }
}
