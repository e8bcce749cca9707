//! What a harness's process has used.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UsageTotals {
    /// Without what was read from the cache or written to it.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cost_usd: Option<f64>,
}

impl UsageTotals {
    /// A part of this sum, which was `before`, is `now`.
    pub fn replace(&mut self, before: Self, now: Self) {
        *self = self.combine(now, u64::saturating_add).combine(before, u64::saturating_sub);
        if let Some(cost) = now.cost_usd {
            let sum = self.cost_usd.get_or_insert_default();
            *sum = *sum - before.cost_usd.unwrap_or_default() + cost;
        }
    }

    /// The tokens of both, kind by kind. The cost stays.
    pub(super) fn combine(self, other: Self, how: fn(u64, u64) -> u64) -> Self {
        Self {
            input: how(self.input, other.input),
            output: how(self.output, other.output),
            cache_read: how(self.cache_read, other.cache_read),
            cache_write: how(self.cache_write, other.cache_write),
            cost_usd: self.cost_usd,
        }
    }
}

impl AddAssign for UsageTotals {
    fn add_assign(&mut self, more: Self) {
        *self = self.combine(more, u64::saturating_add);
        if let Some(cost) = more.cost_usd {
            *self.cost_usd.get_or_insert_default() += cost;
        }
    }
}

/// What a harness tells of its usage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metering {
    /// Tokens and their cost, request by request.
    Cost,
    Tokens,
    TokensAfterTurn,
    /// It uses no model.
    Free,
    Unknown,
}
