//! The messages that a soldier's process has been given and has not shown that it heard.
//!
//! A message is first *sent*, then *taken* into the conversation, and *heard* once the model has
//! answered after that. Only then do its orders leave the record, so a crash loses none.

use std::mem;
use std::time::Duration;

use crate::harness::Urgency;
use crate::os::watch::Deadline;
use crate::task::Order;

/// How long a harness has to end its tool and take an urgent message.
const TIME_TO_INTERRUPT: Duration = Duration::from_secs(15);

/// How long an idle one has to take any.
const TIME_TO_TAKE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct UnheardMessages {
    sent: Vec<Sent>,
    taken: Vec<Order>,
    /// Set while the harness is idle, or has an urgent message to take.
    deadline: Option<Deadline>,
}

struct Sent {
    orders: Vec<Order>,
    /// It is known again by this, since a harness may trim or wrap the rest.
    first_line: String,
    urgency: Urgency,
}

impl UnheardMessages {
    /// For a process that is started on these orders.
    pub fn opening_with(orders: Vec<Order>) -> Self {
        Self { taken: orders, ..Self::default() }
    }

    pub fn note_sent(&mut self, orders: Vec<Order>, text: &str, urgency: Urgency) {
        let first_line = text.lines().next().unwrap_or_default().trim().to_owned();
        self.sent.push(Sent { orders, first_line, urgency });
        if urgency == Urgency::Now {
            self.expect_taking();
        }
    }

    /// `text` has joined the conversation. It may be several messages, or one of the general's.
    pub fn note_taken(&mut self, text: &str) {
        let taken = self.sent.extract_if(.., |sent| text.contains(&sent.first_line));
        self.taken.extend(taken.flat_map(|sent| sent.orders));
        self.note_busy();
    }

    /// The model has answered, so these have been heard.
    pub fn take_heard(&mut self) -> Vec<Order> {
        mem::take(&mut self.taken)
    }

    pub fn orders(&self) -> impl Iterator<Item = &Order> {
        self.taken.iter().chain(self.sent.iter().flat_map(|sent| &sent.orders))
    }

    pub fn has_untaken(&self) -> bool {
        !self.sent.is_empty()
    }

    pub fn is_interrupting(&self) -> bool {
        self.sent.iter().any(|sent| sent.urgency == Urgency::Now)
    }

    /// The harness has nothing else to do.
    pub fn expect_taking(&mut self) {
        let patience = if self.is_interrupting() { TIME_TO_INTERRUPT } else { TIME_TO_TAKE };
        self.deadline = self.has_untaken().then(|| Deadline::after(Some(patience)));
    }

    /// The harness is at work, so only an urgent message is still due.
    pub fn note_busy(&mut self) {
        if !self.is_interrupting() {
            self.deadline = None;
        }
    }

    pub fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline.left().is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(amendment: usize) -> Order {
        Order::FollowUp { amendment }
    }

    #[test]
    fn only_what_has_joined_the_conversation_is_heard() {
        let mut unheard = UnheardMessages::opening_with(vec![Order::Brief]);
        for (number, urgency) in
            [Urgency::NextRequest, Urgency::NextRequest, Urgency::Now].into_iter().enumerate()
        {
            unheard.note_sent(vec![order(number)], &format!("message {number}:\n\nStop."), urgency);
        }
        unheard.note_taken("Stop.");
        assert_eq!(unheard.take_heard(), [Order::Brief]);

        unheard.note_taken("<wrapped>message 0:\n\nStop.\nmessage 2:</wrapped>");
        assert_eq!(unheard.take_heard(), [order(0), order(2)]);
        assert!(unheard.has_untaken() && !unheard.is_interrupting());
    }
}
