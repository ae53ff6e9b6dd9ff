//! One order of messages, over a reliable stream and unreliable datagrams together.
//!
//! Every message is numbered, and is handed on once and in its turn, whichever way it came. So no
//! datagram, however late, can undo what followed it. What datagrams save is the wait: each repeats
//! the last few messages, so a loss is made good by the next one rather than after a round trip. What
//! is still unacknowledged after that goes on the stream.
//!
//! Most links lose nothing, and repeats would double what they cost a server. So a server's end repeats
//! only after a loss, and an end that sees no repeats is slow to acknowledge.

mod inbound;
mod outbound;
mod send_mode;
mod wire;

use std::time::Duration;

use zonecast_protocol::close::Close;

use self::inbound::Inbound;
use self::outbound::Outbound;
pub use self::send_mode::SendMode;
pub use self::wire::ChannelItem;
use self::wire::{Datagram, malformed};

/// A datagram goes at least this often, as a sign of life, and to keep a router's mapping open.
const KEEP_ALIVE: Duration = Duration::from_secs(2);
/// Inputs come far apart, so a client repeats one soon rather than wait for the next.
pub const CLIENT_FOLLOW_UP: Duration = Duration::from_millis(12);

/// One end of a channel. Time is measured from its making. After any call, take its datagrams and
/// its stream, and do so again at [`ReliableChannel::wake_at`].
pub struct ReliableChannel {
    inbound: Inbound,
    outbound: Outbound,
    keep_alive_at: Duration,
}

impl ReliableChannel {
    /// One that accepts messages of up to `message_bytes`.
    pub fn new(message_bytes: usize, follow_up_after: Duration) -> ReliableChannel {
        let (inbound, outbound) = (Inbound::new(message_bytes), Outbound::default());
        let mut channel = ReliableChannel { inbound, outbound, keep_alive_at: KEEP_ALIVE };
        channel.follow_up_after(follow_up_after);
        channel.outbound.repeats_until = Duration::MAX;
        channel
    }

    /// Makes it send each message once, except for a while after each loss.
    pub fn repeating_only_after_loss(mut self) -> ReliableChannel {
        self.outbound.repeats_until = Duration::ZERO;
        self
    }

    /// Tells it that a packet has been lost. By itself it learns only of losses that no repeat has hidden.
    pub fn note_loss(&mut self, now: Duration) {
        self.outbound.note_loss(now);
    }

    /// Sets how long a message waits for the next to repeat it, before a datagram is sent for that.
    pub fn follow_up_after(&mut self, wait: Duration) {
        self.outbound.follow_up_after = wait;
    }

    /// Queues a message, or the close.
    pub fn send(&mut self, item: ChannelItem, send_mode: SendMode, now: Duration) {
        self.outbound.push(item, send_mode, now);
    }

    /// Takes a datagram. The error is what to close with.
    pub fn receive_datagram(&mut self, bytes: &[u8], now: Duration) -> Result<(), Close> {
        let Datagram { ack, first, messages } = Datagram::decode(bytes).map_err(malformed)?;
        self.outbound.acknowledge(ack, now)?;
        self.inbound.receive_copies(first, &messages, now)
    }

    /// Takes the stream's next bytes, likewise.
    pub fn receive_stream(&mut self, bytes: &[u8], now: Duration) -> Result<(), Close> {
        self.inbound.receive_stream(bytes, now)
    }

    /// The next thing that has arrived.
    pub fn take(&mut self) -> Option<ChannelItem> {
        self.inbound.ready.pop_front()
    }

    /// The next datagram to send.
    pub fn take_datagram(&mut self, now: Duration) -> Option<Vec<u8>> {
        let range = self.outbound.due(now).or((self.ack_at() <= now).then_some(0..0))?;
        self.keep_alive_at = now + KEEP_ALIVE;
        Some(self.outbound.encode(range, self.inbound.ack(now)))
    }

    /// What to write to the stream, which may be nothing.
    pub fn take_stream(&mut self, now: Duration) -> Vec<u8> {
        self.outbound.stream_overdue(now);
        std::mem::take(&mut self.outbound.stream)
    }

    fn ack_at(&self) -> Duration {
        self.inbound.ack_due.map_or(self.keep_alive_at, |due| due.min(self.keep_alive_at))
    }

    /// When it next has something to send, if nothing happens before.
    pub fn wake_at(&self) -> Duration {
        self.outbound.wake_at().into_iter().fold(self.ack_at(), Duration::min)
    }

    /// Smoothed, once there has been one.
    pub fn round_trip(&self) -> Option<Duration> {
        self.outbound.round_trip
    }

    /// How much it has sent beyond each message's first sending.
    pub fn repeated_bytes(&self) -> u64 {
        self.outbound.repeated_bytes
    }
}
