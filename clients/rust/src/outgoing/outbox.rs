//! The queue of messages for the transport. It mirrors the server's rate limits, so that an honest
//! client is never disconnected for flooding.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_protocol::upstream::{BURST_SECONDS, ClientLimits};

const SERVER_BURST: Duration = Duration::from_secs(BURST_SECONDS as u64);
/// How much of each of the server's rates is used, since no two clocks agree.
const RATE_SHARE: f64 = 0.95;
/// How much of the server's bursts. The rest is for inputs, and for a network that bunches.
const BURST_SHARE: f64 = 1.0 / 2.0;
const COMMAND_BURST_SHARE: f64 = 5.0 / 6.0;
/// Inputs never wait for other messages, and leave them a part of a low limit.
const INPUT_RATE_SHARE: f64 = 0.75;
const INPUT_BURST_SHARE: f64 = 0.1;
/// The most that WebSocket and TLS add to a message.
const FRAMING_BYTES: usize = 32;
/// A transport that has not taken this many is as good as lost.
const CAPACITY: usize = 4096;

/// This end's count of one of the server's rates.
#[derive(Debug, Default)]
struct RateEstimate {
    seconds_each: f64,
    burst: Duration,
    /// When everything sent so far will have been paid for.
    paid_at: Duration,
}

impl RateEstimate {
    fn set(&mut self, per_second: f64, burst_share: f64) {
        self.seconds_each = 1.0 / (per_second.max(1.0) * RATE_SHARE);
        self.burst = SERVER_BURST.mul_f64(burst_share / RATE_SHARE);
    }

    fn cost(&self, count: usize) -> Duration {
        Duration::from_secs_f64(self.seconds_each * count as f64)
    }

    /// What is larger than the burst may go when nothing is owed.
    fn allows(&self, now: Duration, count: usize) -> bool {
        self.paid_at <= now || self.paid_at + self.cost(count) <= now + self.burst
    }

    fn spend(&mut self, now: Duration, count: usize) {
        self.paid_at = self.paid_at.max(now) + self.cost(count);
    }
}

#[derive(Debug, Default)]
pub(crate) struct Outbox {
    waiting: VecDeque<Vec<u8>>,
    pub now: Duration,
    pub limits: ClientLimits,
    messages: RateEstimate,
    commands: RateEstimate,
    inputs: RateEstimate,
    bytes: RateEstimate,
}

impl Outbox {
    pub fn set_time(&mut self, now: Duration) {
        self.now = self.now.max(now);
    }

    pub fn set_limits(&mut self, limits: ClientLimits) {
        let messages = f64::from(limits.messages_per_second);
        self.limits = limits;
        self.messages.set(messages, BURST_SHARE);
        self.commands.set(limits.commands_per_second.into(), COMMAND_BURST_SHARE);
        self.inputs.set(messages * INPUT_RATE_SHARE, INPUT_BURST_SHARE);
        self.bytes.set(limits.bytes_per_second as f64, BURST_SHARE);
    }

    /// Whether a command of this size may go now.
    pub fn allows_command(&self, bytes: usize) -> bool {
        !self.is_full()
            && self.messages.allows(self.now, 1)
            && self.commands.allows(self.now, 1)
            && self.bytes.allows(self.now, bytes + FRAMING_BYTES)
    }

    pub fn allows_input(&self) -> bool {
        self.inputs.allows(self.now, 1)
    }

    fn is_full(&self) -> bool {
        self.waiting.len() >= CAPACITY
    }

    /// Queues a message, or drops it when full.
    pub fn push(&mut self, message: Vec<u8>) {
        if !self.is_full() {
            self.messages.spend(self.now, 1);
            self.bytes.spend(self.now, message.len() + FRAMING_BYTES);
            self.waiting.push_back(message);
        }
    }

    pub fn push_command(&mut self, message: Vec<u8>) {
        self.commands.spend(self.now, 1);
        self.push(message);
    }

    pub fn push_input(&mut self, message: Vec<u8>) {
        self.inputs.spend(self.now, 1);
        self.push(message);
    }

    pub fn pop(&mut self) -> Option<Vec<u8>> {
        self.waiting.pop_front()
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }
}
