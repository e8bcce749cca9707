//! What a task's soldiers have used.

use serde::{Deserialize, Serialize};

use crate::harness::UsageTotals;
use crate::store::Unknown;
use crate::task::Task;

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
}

impl Task {
    pub(in crate::task) fn add_usage(&mut self, more: UsageTotals) {
        let usage = self.usage.get_or_insert_default();
        usage.input_tokens = usage.input_tokens.saturating_add(more.input);
        usage.output_tokens = usage.output_tokens.saturating_add(more.output);
        usage.cache_read_tokens = usage.cache_read_tokens.saturating_add(more.cache_read);
        usage.cache_write_tokens = usage.cache_write_tokens.saturating_add(more.cache_write);
        if let Some(cost) = more.cost_usd {
            *usage.cost_usd.get_or_insert_default() += cost;
        }
    }

    /// Adds what the conversation's running `total` has grown by.
    pub(in crate::task) fn count_usage(&mut self, total: UsageTotals) {
        // A total that has fallen was begun again, after a kill that lost it.
        fn growth<T: PartialOrd + std::ops::Sub<Output = T>>(total: T, counted: T) -> T {
            if total >= counted { total - counted } else { total }
        }
        let counted = std::mem::replace(&mut self.internal.counted, total);
        self.add_usage(UsageTotals {
            input: growth(total.input, counted.input),
            output: growth(total.output, counted.output),
            cache_read: growth(total.cache_read, counted.cache_read),
            cache_write: growth(total.cache_write, counted.cache_write),
            cost_usd: total.cost_usd.map(|cost| growth(cost, counted.cost_usd.unwrap_or_default())),
        });
    }
}
