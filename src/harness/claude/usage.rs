//! Counting what Claude Code has used.

use serde_json::Value;

use crate::harness::json::{count, text};
use crate::harness::{Event, UsageTotals};

#[derive(Default)]
pub struct Meter {
    /// Whether our plugin runs. It tells of every request, a subagent's too, so nothing else counts.
    pub has_plugin: bool,
    settled: UsageTotals,
    /// The tokens of the present turn, as far as they are known.
    open: UsageTotals,
    /// Where Claude Code's running total began. It goes on from an earlier process's, or not.
    earlier_cost: Option<f64>,
}

impl Meter {
    /// An event of our plugin.
    pub fn read(&mut self, event: &Value) -> Option<Event> {
        match text(&event["vexillum"]) {
            "start" => {
                self.has_plugin = true;
                self.begin_cost_at(&event["cost"]);
                None
            }
            "request" => {
                self.settled += tokens(&event["usage"]);
                Some(self.note_cost(&event["cost"]))
            }
            "end" => Some(self.note_cost(&event["cost"])),
            _ => None,
        }
    }

    pub fn begin_cost_at(&mut self, total: &Value) {
        self.earlier_cost = self.earlier_cost.or(total.as_f64());
    }

    /// One request, where there is no plugin.
    pub fn add_request(&mut self, usage: UsageTotals) -> Option<Event> {
        (!self.has_plugin).then(|| {
            self.open += usage;
            self.used()
        })
    }

    /// A turn's own sum, and the running total of the cost.
    pub fn end_turn(&mut self, usage: &Value, cost: &Value) -> Event {
        if !self.has_plugin {
            self.settled += std::mem::take(&mut self.open).combine(tokens(usage), u64::max);
        }
        self.note_cost(cost)
    }

    fn note_cost(&mut self, total: &Value) -> Event {
        if let Some(total) = total.as_f64() {
            let (earlier, counted) =
                (self.earlier_cost.get_or_insert(total), self.settled.cost_usd);
            // `/clear` starts the total anew.
            if total - *earlier < counted.unwrap_or_default() - f64::from(f32::EPSILON) {
                *earlier = -counted.unwrap_or_default();
            }
            self.settled.cost_usd = Some(total - *earlier);
        }
        self.used()
    }

    fn used(&self) -> Event {
        Event::Used(self.settled.combine(self.open, u64::saturating_add))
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
