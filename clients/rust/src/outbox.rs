//! The messages waiting for the transport, and how many more the server's rate limit allows.

use std::collections::VecDeque;
use std::time::Duration;

/// The server allows 100 messages a second.
const MESSAGE_COST: Duration = Duration::from_millis(10);
/// The server allows bursts of 1,000. The rest is kept for inputs, and for a network that bunches.
const BURST_MESSAGES: u32 = 500;
/// A transport that has not taken this many is as good as lost.
const CAPACITY: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Outbox {
    messages: VecDeque<Vec<u8>>,
    now: Duration,
    /// When everything sent so far will have been paid for, at the allowed rate.
    paid_at: Duration,
}

impl Outbox {
    pub fn set_time(&mut self, now: Duration) {
        self.now = self.now.max(now);
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    /// Whether a message that could wait may go now.
    pub fn has_allowance(&self) -> bool {
        !self.is_full() && self.paid_at < self.now + MESSAGE_COST * BURST_MESSAGES
    }

    pub fn is_full(&self) -> bool {
        self.messages.len() >= CAPACITY
    }

    /// Queues a message, or drops it when full. A call is only pushed when there is allowance.
    pub fn push(&mut self, message: Vec<u8>) {
        if !self.is_full() {
            self.paid_at = self.paid_at.max(self.now) + MESSAGE_COST;
            self.messages.push_back(message);
        }
    }

    pub fn pop(&mut self) -> Option<Vec<u8>> {
        self.messages.pop_front()
    }

    pub fn clear(&mut self) {
        self.messages.clear();
    }
}
