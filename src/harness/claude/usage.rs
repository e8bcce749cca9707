//! Counting what Claude Code has used.
//!
//! Its stream or transcript has the soldier's own requests. Our plugin reports those and a subagent's,
//! but may load late or lose its first report. So the two are summed apart, and the greater sum counts.

use std::mem;

use serde_json::Value;

use crate::harness::json::{count, text};
use crate::harness::{Event, UsageTotals};

#[derive(Default)]
pub struct Meter {
    /// Whether our plugin has said that it runs.
    pub has_plugin: bool,
    by_plugin: UsageTotals,
    /// This and the next are summed from the stream or the transcript.
    earlier_turns: UsageTotals,
    present_turn: UsageTotals,
    cost: Option<f64>,
    /// Where Claude Code's running total began. It goes on from an earlier process's, or not.
    earlier_cost: Option<f64>,
}

impl Meter {
    pub fn new(is_resumed: bool) -> Self {
        Self { earlier_cost: (!is_resumed).then_some(0.0), ..Self::default() }
    }

    /// An event of our plugin.
    pub fn read(&mut self, event: &Value) -> Option<Event> {
        match text(&event["vexillum"]) {
            "start" => {
                self.has_plugin = true;
                self.begin_cost_at(&event["cost"]);
                None
            }
            "request" => {
                self.by_plugin += tokens(&event["usage"]);
                Some(self.note_cost(&event["cost"]))
            }
            "end" => Some(self.note_cost(&event["cost"])),
            _ => None,
        }
    }

    pub fn begin_cost_at(&mut self, total: &Value) {
        self.earlier_cost = self.earlier_cost.or(total.as_f64());
    }

    /// One request from the stream or the transcript. With a plugin there is no event yet, since its
    /// report of the same request follows and has the cost.
    pub fn add_request(&mut self, usage: UsageTotals) -> Option<Event> {
        self.present_turn += usage;
        (!self.has_plugin).then(|| self.used())
    }

    /// A turn's own sum, and the running total of the cost.
    pub fn end_turn(&mut self, usage: &Value, cost: &Value) -> Event {
        self.earlier_turns += mem::take(&mut self.present_turn).combine(tokens(usage), u64::max);
        self.note_cost(cost)
    }

    fn note_cost(&mut self, total: &Value) -> Event {
        if let Some(total) = total.as_f64() {
            let (earlier, counted) =
                (self.earlier_cost.get_or_insert(total), self.cost.unwrap_or_default());
            // `/clear` starts the total anew.
            if total - *earlier < counted - f64::from(f32::EPSILON) {
                *earlier = -counted;
            }
            self.cost = Some(total - *earlier);
        }
        self.used()
    }

    fn used(&self) -> Event {
        let own = self.earlier_turns.combine(self.present_turn, u64::saturating_add);
        Event::Used(UsageTotals { cost_usd: self.cost, ..own.combine(self.by_plugin, u64::max) })
    }
}

pub fn tokens(usage: &Value) -> UsageTotals {
    UsageTotals {
        input: count(&usage["input_tokens"]),
        output: count(&usage["output_tokens"]),
        cache_read: count(&usage["cache_read_input_tokens"]),
        cache_write: count(&usage["cache_creation_input_tokens"]),
        cost_usd: None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_counts_once_whenever_the_plugin_starts_and_stops() {
        // s: the plugin starts. p: it reports a request. o: the stream shows one.
        for heard in ["sopop", "opop", "ospop", "osop", "sopo", "oo", "spop"] {
            let (mut meter, usage) = (Meter::new(false), json!({ "output_tokens": 10 }));
            for letter in heard.chars() {
                match letter {
                    's' => meter.read(&json!({ "vexillum": "start" })),
                    'p' => meter.read(&json!({ "vexillum": "request", "usage": usage })),
                    _ => meter.add_request(tokens(&usage)),
                };
            }

            let used = UsageTotals { output: 20, cost_usd: Some(0.5), ..UsageTotals::default() };
            assert_eq!(meter.end_turn(&usage, &json!(0.5)), Event::Used(used), "{heard}");
        }
    }
}
