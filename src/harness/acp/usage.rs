//! Counting what an agent has used, which each tells in a way of its own.

use serde_json::Value;

use super::dialect::Dialect;
use crate::harness::json::count;
use crate::harness::{Event, UsageTotals};

pub struct Meter {
    dialect: Dialect,
    settled: UsageTotals,
    /// The tokens of the open prompt, as far as only their sum is known. They count as input.
    unsplit: u64,
    /// What the conversation had cost before this process, once that is known.
    earlier_cost: Option<f64>,
}

impl Meter {
    pub fn new(dialect: Dialect, earlier_cost: Option<f64>) -> Self {
        Self { dialect, settled: UsageTotals::default(), unsplit: 0, earlier_cost }
    }

    /// An update that came before the first prompt.
    pub fn read_history(&mut self, update: &Value) {
        self.earlier_cost = cost(update).or(self.earlier_cost);
    }

    pub fn read_update(&mut self, update: &Value) -> Option<Event> {
        let of_request = &update["_meta"]["usage"];
        match self.dialect {
            Dialect::Opencode => return None,
            Dialect::Qwen if of_request.is_object() => self.settled += tokens(of_request),
            Dialect::Gemini if update["sessionUpdate"] == "usage_update" => {
                self.unsplit = self.unsplit.saturating_add(count(&update["used"]));
            }
            _ => {
                let cost = cost(update)?;
                // A total that has fallen was begun again.
                self.earlier_cost.take_if(|earlier| cost < *earlier);
                self.settled.cost_usd = Some(cost - self.earlier_cost.unwrap_or_default());
            }
        }
        Some(self.used())
    }

    /// The result of a prompt. One that was cancelled may have no count.
    pub fn read_result(&mut self, result: &Value) -> Option<Event> {
        let usage = Some(&result["usage"]).filter(|usage| usage.is_object()).map(tokens);
        let unsplit = UsageTotals { input: self.unsplit, ..UsageTotals::default() };
        match self.dialect {
            Dialect::Opencode | Dialect::Qwen => return None,
            Dialect::Copilot => self.settled = self.settled.combine(usage?, u64::max),
            Dialect::Gemini => self.settled += usage.unwrap_or(unsplit),
            Dialect::Standard => self.settled += usage?,
        }
        self.unsplit = 0;
        Some(self.used())
    }

    fn used(&self) -> Event {
        let input = self.settled.input.saturating_add(self.unsplit);
        Event::Used(UsageTotals { input, ..self.settled })
    }
}

/// Some agents count cached tokens among the input and some beside it, which only the total shows.
fn tokens(usage: &Value) -> UsageTotals {
    let [input, output, cache_read, cache_write] =
        ["inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens"]
            .map(|key| count(&usage[key]));
    let cached = cache_read.saturating_add(cache_write);
    let is_beside =
        input.saturating_add(output).saturating_add(cached) <= count(&usage["totalTokens"]);
    let input = if is_beside { input } else { input.saturating_sub(cached) };
    UsageTotals { input, output, cache_read, cache_write, cost_usd: None }
}

/// Of the whole conversation.
fn cost(update: &Value) -> Option<f64> {
    update["cost"]["amount"].as_f64().filter(|_| update["cost"]["currency"] == "USD")
}
