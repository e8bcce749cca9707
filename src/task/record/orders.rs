//! What a soldier has yet to be told.
//!
//! The queue lives in the record, so that a message and the status that it brings are one write. An
//! order leaves it only once the harness has shown that it heard.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::store::Unknown;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "kebab-case")]
pub enum Order {
    /// The prompt, with the amendments that are not queued behind it.
    Brief,
    FollowUp {
        amendment: usize,
    },
    Answer {
        text: String,
    },
    Resume,
    PauseOver,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    queue: VecDeque<Order>,
    /// The last brief or follow-up that was heard, which a `shell` soldier runs again.
    last: Order,
    /// Whether the turn of the last order that was heard has yet to reach its end.
    unfinished: bool,
    /// The `--fix` request that was open when the conversation was lost, and so joins the new brief.
    #[serde(rename = "open_mend")]
    pub open_fix_request: Option<usize>,
    /// The camp that the conversation knows as its own.
    pub camp: Option<PathBuf>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Default for Orders {
    fn default() -> Self {
        Self {
            queue: [Order::Brief].into(),
            last: Order::Brief,
            unfinished: false,
            open_fix_request: None,
            camp: None,
            unknown: Unknown::new(),
        }
    }
}

impl Orders {
    pub fn next(&self) -> Option<&Order> {
        self.queue.front()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Order> {
        self.queue.iter()
    }

    pub fn last(&self) -> &Order {
        &self.last
    }

    pub fn holds(&self, order: &Order) -> bool {
        self.queue.contains(order)
    }

    /// Whether the soldier has yet to finish a turn on this amendment.
    pub fn is_open(&self, amendment: usize) -> bool {
        let order = Order::FollowUp { amendment };
        self.holds(&order)
            || (self.unfinished && self.last == order)
            || self.open_fix_request == Some(amendment)
    }

    pub fn added_since(&self, earlier: &Self) -> Option<&Order> {
        self.queue.iter().find(|order| !earlier.holds(order))
    }

    pub fn follow_ups(&self) -> usize {
        self.queue.iter().filter(|order| matches!(order, Order::FollowUp { .. })).count()
    }

    pub fn add(&mut self, order: Order) {
        self.queue.push_back(order);
    }

    pub fn put_first(&mut self, order: Order) {
        self.queue.push_front(order);
    }

    /// Has the soldier go on with what it was doing, unless it never heard what that was.
    pub fn resume(&mut self) {
        if self.queue.is_empty() || (self.unfinished && self.next() != Some(&Order::Resume)) {
            self.put_first(Order::Resume);
        }
    }

    pub fn mark_heard(&mut self, order: &Order) {
        self.queue.retain(|queued| queued != order);
        self.unfinished = true;
        if matches!(order, Order::Brief | Order::FollowUp { .. }) {
            self.last = order.clone();
        }
    }

    pub fn mark_finished(&mut self) {
        self.unfinished = false;
        self.open_fix_request = None;
    }
}
