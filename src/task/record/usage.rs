//! What a task's soldiers have used.

use serde::{Deserialize, Serialize};

use crate::harness::UsageTotals;
use crate::store::Unknown;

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

    pub(super) fn add(&mut self, more: UsageTotals) {
        self.input_tokens = self.input_tokens.saturating_add(more.input);
        self.output_tokens = self.output_tokens.saturating_add(more.output);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write);
        if let Some(cost) = more.cost_usd {
            *self.cost_usd.get_or_insert_default() += cost;
        }
    }
}

/// How much a running total has grown by. One that has fallen was begun again, after a kill that lost it.
pub(super) fn growth(before: UsageTotals, now: UsageTotals) -> UsageTotals {
    fn since<T: PartialOrd + std::ops::Sub<Output = T>>(before: T, now: T) -> T {
        if now >= before { now - before } else { now }
    }
    UsageTotals {
        input: since(before.input, now.input),
        output: since(before.output, now.output),
        cache_read: since(before.cache_read, now.cache_read),
        cache_write: since(before.cache_write, now.cache_write),
        cost_usd: now.cost_usd.map(|cost| since(before.cost_usd.unwrap_or_default(), cost)),
    }
}
