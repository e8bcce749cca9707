//! Counting what Codex has used, over a thread and those of its subagents.
//!
//! A thread's total includes a request only once the tools that it called have ended. A thread that
//! this process has started also tells of each request at once. So the greater of the two counts.

use std::collections::HashMap;

use serde_json::Value;

use crate::harness::json::{count, text};
use crate::harness::{Event, UsageTotals};

#[derive(Default)]
pub struct Meter(HashMap<String, Thread>);

#[derive(Default)]
struct Thread {
    /// Its total before this process.
    earlier: UsageTotals,
    total: UsageTotals,
    requests: UsageTotals,
}

impl Meter {
    pub fn read_request(&mut self, params: &Value) -> Event {
        self.thread(params).requests += tokens(&params["usage"]);
        self.used()
    }

    /// A thread that is resumed tells its total `between_turns`.
    pub fn read_total(&mut self, params: &Value, between_turns: bool) -> Option<Event> {
        let (thread, total) = (self.thread(params), tokens(&params["tokenUsage"]["total"]));
        if between_turns && thread.total == UsageTotals::default() {
            (thread.earlier, thread.total) = (total, total);
            return None;
        }
        thread.total = total;
        Some(self.used())
    }

    fn thread(&mut self, params: &Value) -> &mut Thread {
        self.0.entry(text(&params["threadId"]).into()).or_default()
    }

    fn used(&self) -> Event {
        let mut used = UsageTotals::default();
        for Thread { earlier, total, requests } in self.0.values() {
            used += total.combine(*earlier, u64::saturating_sub).combine(*requests, u64::max);
        }
        Event::Used(used)
    }
}

/// Codex counts cached tokens among the input.
fn tokens(usage: &Value) -> UsageTotals {
    let [input, output, cache_read, cache_write] =
        ["inputTokens", "outputTokens", "cachedInputTokens", "cacheWriteInputTokens"]
            .map(|key| count(&usage[key]));
    let input = input.saturating_sub(cache_read).saturating_sub(cache_write);
    UsageTotals { input, output, cache_read, cache_write, cost_usd: None }
}
